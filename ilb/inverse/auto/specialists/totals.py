"""Logs that give only how often each arm was pulled."""

from dataclasses import replace

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import Fit, Kind, Uninformative
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.specialists.gaps import from_gaps, regress
from ilb.inverse.auto.specialists.widths import WIDTHS
from ilb.inverse.knowledge import Knowledge


def fit_totals(frame: Frame, knowledge: Knowledge) -> Fit:
    """With no order to read, take the indices of the pulled arms to have ended up level."""
    if frame.ordered:
        raise NotApplicable("the log is no table of totals")
    totals, rounds = frame.totals, np.array(frame.log.rounds)
    learner = Kind.TOTALS
    stands_out = totals.max() >= min(15 * totals[totals > 0].mean(), totals.sum() / 2)
    if not stands_out and not (frame.independent and frame.inside.all()):
        raise Uninformative(
            "Each arm was pulled in one block and none stands out, as in the first phase of an elimination"
            " learner: the log is too short, or has lost the order of its pulls."
        )
    if frame.independent or totals.all():
        widths = WIDTHS["ucb1"](rounds, frame.log.d) / np.sqrt(totals)
        gaps = widths - widths.min()
        fit = from_gaps(frame, learner, gaps, (0.15 * gaps) ** 2, 1 / totals, None, 1.0)
    else:
        inverse = np.linalg.inv(frame.gram(totals))
        widths = np.sqrt(np.einsum("ij,ij->i", frame.points @ inverse, frame.points))
        variances = np.where(totals > 0, 1 / np.maximum(totals, 1), np.inf)
        fit = regress(frame, learner, widths, variances, np.zeros(frame.size), 0.0)
        # Too few arms were pulled for the regression, so point at the mean pull.
        if not fit.scores.any() or (frame.points @ fit.scores)[frame.leader] < 0:
            fit = replace(fit, scores=totals @ frame.points - totals.sum() * frame.points.mean(axis=0))
    return replace(
        fit, ignores_features=False, checks=(), caveat="totals per arm do not show how the learner explored"
    )
