"""A test for a change of taste: a learner's last pulls are no worse than earlier ones, on any sound fit."""

from collections.abc import Callable

import numpy as np

from ilb.inverse.auto.thresholds import HOLDOUT_ERRORS, MIN_EFFECT
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats

# Told a weight for each arm, it fits the first half of the log alone. It gives the weighted sum of the arms'
# scores and that sum's standard error, both over the scores' spread.
EarlyFit = Callable[[Floats], tuple[float, float]]


def falls(log: Decisions, early: EarlyFit, features: Floats | None = None) -> bool:
    """Whether the last quarter's pulls score worse than the second quarter's, by enough to matter.

    `features` are given if the scores are linear in them.
    """
    first, half, most = (log.prefix(log.rounds * quarters // 4).totals for quarters in (1, 2, 3))
    before, after = half - first, log.totals - most
    step = before / before.sum() - after / after.sum()
    centred = None if features is None else features - features.mean(axis=0)
    reach = step if centred is None else centred @ np.linalg.lstsq(centred, step)[0]
    # By Cauchy–Schwarz no scores fall further than this, which spares most logs the fit.
    if np.sqrt(len(step)) * np.linalg.norm(reach) <= 2 * MIN_EFFECT:
        return False
    fall, error = early(step)
    return fall > max(HOLDOUT_ERRORS * error, 2 * MIN_EFFECT)
