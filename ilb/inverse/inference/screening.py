"""Logs that no learner explains, and which need no model to say so."""

import numpy as np
from scipy.special import chdtrc, pdtrc

from ilb.inverse.inference.fit import Uninformative
from ilb.inverse.types import Demonstration

LEAST_ROUNDS = 20
# Each test of uniformity wrongly rejects this share of uniform logs.
LEVEL = 1e-3
# Real "uniform" logs are a little uneven. This is the χ² per round that still counts as uniform.
UNEVENNESS = 0.01


def screen(log: Demonstration) -> None:
    """Raises `Uninformative` for one arm throughout, too few rounds, or uniform choices."""
    used = log.arms[log.totals > 0]
    if len(used) == 1:
        raise Uninformative("One arm was pulled throughout, so the log compares no two arms.")
    if (used == used[0]).all():
        raise Uninformative("All pulled arms have the same features, so the log compares no two of them.")
    if log.rounds < LEAST_ROUNDS:
        raise Uninformative(
            f"The log is too short: {log.rounds} rounds, where at least {LEAST_ROUNDS} are needed."
        )
    if _even_counts(log) and _even_features(log):
        raise Uninformative(
            "The pulls are spread as evenly as uniform choices: the learner ignores rewards, or the log is"
            " too short for it to have come to prefer any arm."
        )


def _even_counts(log: Demonstration) -> bool:
    totals, count, rounds = log.totals.astype(float), len(log.arms), float(log.rounds)
    statistic = float(((totals - rounds / count) ** 2).sum()) * count / rounds
    if statistic - count < UNEVENNESS * rounds or chdtrc(count - 1, statistic) > LEVEL:
        return True
    # With few rounds for each arm χ² is lumpy, and the pairs of equal pulls are nearer to Poisson.
    pairs = totals @ (totals - 1) / 2
    return bool(pairs == 0 or pdtrc(pairs - 1, rounds * (rounds - 1) / (2 * count)) > LEVEL)


def _even_features(log: Demonstration) -> bool:
    """With more arms than rounds, a preference shows in the mean features before it shows in any count."""
    count, rounds = len(log.arms), float(log.rounds)
    if 4 * log.d > count:
        return True
    centred = log.arms - log.arms.mean(axis=0)
    fitted, _, rank, _ = np.linalg.lstsq(centred, log.totals - rounds / count)
    statistic = float(((centred @ fitted) ** 2).sum()) * count / rounds
    return bool(statistic - rank < UNEVENNESS * rounds or chdtrc(rank, statistic) > LEVEL)
