"""The arrow of time: a learner moves towards the arms that end up popular. A standing preference does not."""

from dataclasses import replace

import numpy as np

from ilb.inverse.auto import thresholds, validation
from ilb.inverse.auto.fit import Fit, passed
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import geometric_edges

# The rotations of the log that stand for chance.
ROTATIONS = 999
# The weight is constant within windows that grow by this factor.
GROWTH = 1.3


def points_forward(frame: Frame) -> bool:
    return frame.ordered and p_value(frame) <= thresholds.LEARNING_LEVEL


def marked(frame: Frame, fit: Fit) -> Fit:
    """With the check `learning` passed, if the log shows it."""
    if passed(fit.checks, "learning") or not points_forward(frame):
        return fit
    return replace(fit, checks=(*fit.checks, validation.learning(True)))


def p_value(frame: Frame) -> float:
    """The share of the log's rotations in which popularity rises with log t as steeply as in the log itself.

    A rotation keeps habits, such as repeating the last choice, and moves only the beginning.
    """
    log, totals = frame.log, frame.totals
    if not frame.independent:
        # Where arms hardly recur, the popularity of similar arms tells.
        centred = frame.points - frame.points.mean(axis=0)
        totals = totals + np.maximum(centred @ np.linalg.lstsq(centred, totals)[0] + totals.mean(), 0)
    popularity = np.log(totals[frame.pulled])
    popularity -= np.average(popularity, weights=log.counts)
    sums = np.append(0, np.cumsum(popularity * log.counts))
    edges = geometric_edges(log.rounds, GROWTH).astype(float)
    shifts = np.unique(np.floor(np.linspace(0, log.rounds, ROTATIONS + 1, endpoint=False)))
    within = np.diff(np.interp((shifts[:, None] + edges) % log.rounds, np.append(0, log.ends), sums))
    rises = within @ np.log(edges[1:] + edges[:-1])
    return float(np.mean(rises >= rises[0] - 1e-9 * np.abs(rises).max()))
