"""A specialist's test by its own predictions, for a log with too many features for the filter."""

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto import thresholds, validation
from ilb.inverse.auto.frame import Frame, frame_of
from ilb.inverse.auto.screening import screen
from ilb.inverse.auto.specialists.recognise import recognise
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check


def test(frame: Frame, hints: Knowledge) -> Check:
    """Under one θ, the last pulls score no worse than earlier ones on a fit to the first half alone."""
    log = frame.log
    if not frame.ordered:
        return validation.untested("the log shows how often each arm was pulled, but not in what order")
    first, half, most = (log.prefix(log.rounds * quarters // 4) for quarters in (1, 2, 3))
    try:
        screen(half)
        early = frame_of(half, frame.scales)
        fit = recognise(early, hints)
    except NotApplicable:
        return validation.untested("no learner explains the first half of the log by itself")
    before, after = half.totals - first.totals, log.totals - most.totals
    step = (before / before.sum() - after / after.sum()) @ log.arms @ early.to_theta
    fall, error = step @ fit.scores, np.sqrt(max(step @ fit.own_covariance(early.points) @ step, 0))
    spread = np.std(early.points @ fit.scores)
    moved = fall > max(thresholds.HOLDOUT_ERRORS * error, 2 * thresholds.MIN_EFFECT * spread)
    return validation.moved("in the second half" if moved else "")
