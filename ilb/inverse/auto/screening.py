"""Logs that no learner explains, and which need no model to say so."""

import numpy as np
from scipy.special import chdtrc, pdtrc

from ilb.inverse.auto.fit import Uninformative
from ilb.inverse.auto.thresholds import LEAST_ROUNDS, UNEVENNESS, UNIFORM_LEVEL
from ilb.inverse.types import Demonstration
from ilb.numerics.arrays import Floats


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
    choices = log.totals / _run_length(log)
    if _even_counts(choices) and _even_features(log.arms, choices):
        raise Uninformative(
            "The pulls are spread as evenly as uniform choices: the learner ignores rewards, or the log is"
            " too short for it to have come to prefer any arm."
        )


def _run_length(log: Demonstration) -> float:
    """Rounds per independent choice, for a policy that holds each choice for a while."""
    # A favourite has long runs by chance alone.
    counts = log.counts[log.pulled != np.argmax(log.totals)]
    counts = counts[:: len(counts) // 10_000 + 1].astype(float)
    if len(log.counts) < 3 * np.count_nonzero(log.totals) or np.median(counts) < 3:
        return 1.0
    # The cap keeps a learner's long runs of its best arm from passing for chance.
    return float(min(counts @ counts / counts.sum(), 4 * np.median(counts)))


def _even_counts(totals: Floats) -> bool:
    count, rounds = len(totals), float(totals.sum())
    statistic = float(((totals - rounds / count) ** 2).sum()) * count / rounds
    if statistic - count < UNEVENNESS * rounds or chdtrc(count - 1, statistic) > UNIFORM_LEVEL:
        return True
    # With few rounds for each arm χ² is lumpy, and the pairs of equal pulls are nearer to Poisson.
    pairs = totals @ (totals - 1) / 2
    return bool(pairs < 1 or pdtrc(pairs - 1, rounds * (rounds - 1) / (2 * count)) > UNIFORM_LEVEL)


def _even_features(arms: Floats, totals: Floats) -> bool:
    """With more arms than rounds, a preference shows in the mean features before it shows in any count."""
    count, rounds = len(arms), float(totals.sum())
    if 4 * arms.shape[1] > count:
        return True
    centred = arms - arms.mean(axis=0)
    fitted, _, rank, _ = np.linalg.lstsq(centred, totals - rounds / count)
    statistic = float(((centred @ fitted) ** 2).sum()) * count / rounds
    return bool(statistic - rank < UNEVENNESS * rounds or chdtrc(rank, statistic) > UNIFORM_LEVEL)
