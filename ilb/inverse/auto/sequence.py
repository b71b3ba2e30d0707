"""Counts and patterns in the order of the pulls, whatever the learner."""

import math

import numpy as np
from numba import njit

from ilb.inverse.auto.frame import Frame
from ilb.numerics.arrays import Floats, Ints


def geometric_edges(rounds: int, ratio: float, first: int = 1) -> Ints:
    """0, then rounds spaced evenly in log t from about `first` up to `rounds`."""
    steps = max(int(math.log(max(rounds / first, 1)) / math.log(ratio)), 0)
    inner = np.minimum(rounds / ratio ** np.arange(1, steps + 1), rounds).astype(np.int64)
    return np.unique(np.concatenate(([0], inner, [rounds])))


def window_counts(frame: Frame, edges: Ints) -> Floats:
    """Each arm's pulls between each two neighbouring edges."""
    return _window_counts(frame.pulled, frame.log.ends, np.asarray(edges, dtype=np.int64), frame.size)


@njit(cache=True, nogil=True)
def _window_counts(pulled: Ints, ends: Ints, edges: Ints, size: int) -> Floats:
    counts = np.zeros((len(edges) - 1, size))
    run, now = np.searchsorted(ends, edges[0]), edges[0]
    for window in range(len(counts)):
        while now < edges[window + 1]:
            until = min(ends[run], edges[window + 1])
            counts[window, pulled[run]] += until - now
            now = until
            if now == ends[run]:
                run += 1
    return counts


def arms_at(frame: Frame, rounds: Ints) -> Ints:
    """The arms pulled in the given rounds, counted from 0."""
    return frame.pulled[np.searchsorted(frame.log.ends, rounds, side="right")]


def opening_sweep(frame: Frame) -> bool:
    """Whether the log opens by trying every arm, as a learner that ignores the features must."""
    opening = frame.pulled[: 2 * frame.size]
    # A share of random pulls delays the sweep, but chance alone would miss one arm in seven.
    return bool(len(np.unique(opening)) >= 0.98 * frame.size)


def background_rate(frame: Frame, eliminates: bool = False) -> float:
    """Each arm's pulls per round that are due to uniform exploration, from the least pulled arms late on."""
    rounds = frame.log.rounds
    span = max(rounds // (10 if eliminates else 2), 1)
    counts = window_counts(frame, np.array([rounds - span, rounds]))[0]
    floor = np.quantile(counts, 0.2)
    low = counts <= floor + 4 * math.sqrt(floor) + 3
    if floor == 0 and not eliminates and (barely := frame.totals <= 6).mean() > 0.5:
        # Among very many arms, those that the learner tried early and gave up would hide the random pulls.
        low = barely
    rate = float(counts[low].mean()) / span
    # Pulls that a learner chooses to spend on a bad arm thin out with time, and random ones do not.
    steady = rate * rounds >= 0.3 * frame.totals[low].mean()
    return rate if rate * frame.size < 0.5 and (steady or eliminates) else 0.0


def repetition(frame: Frame) -> tuple[float, float]:
    """Evidence, as a z-score, that a choice depends on the one before, and the repeats that it rests on.

    A learner that draws each choice afresh repeats an arm as often in the next round as a few rounds
    later. One that follows an index holds on to an arm, or early on avoids it.
    """
    log, edges = frame.log, geometric_edges(frame.log.rounds, 3.0, 10)
    bounds = np.searchsorted(log.ends, edges, side="right")
    evidence, tested, basis = 0.0, 0, 0.0
    for start, stop, counts in zip(bounds, bounds[1:], window_counts(frame, edges), strict=False):
        runs = np.arange(start, stop, max((stop - start) // 1500, 1) | 1)
        # The most pulled arm repeats under any learner.
        runs = runs[frame.pulled[runs] != frame.most_pulled(counts)]
        lengths = np.minimum(log.counts[runs], 12)
        rounds = np.repeat(log.ends[runs] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        rounds = rounds[rounds < log.rounds - 12]
        arms = arms_at(frame, rounds)
        near, *later = (float((arms_at(frame, rounds + lag) == arms).sum()) for lag in (1, 6, 7, 9, 12))
        far = sum(later) / len(later)
        if max(near, far) >= 3:
            # The second term forgives the slow drift of a randomised learner's probabilities.
            evidence += (near - far) ** 2 / (0.65 * (near + far) + (0.03 * far) ** 2)
            tested, basis = tested + 1, basis + far
    return (evidence - tested) / math.sqrt(2 * max(tested, 1)), basis


def swept(frame: Frame) -> int:
    """The opening runs in which a caller tried each arm once, before handing over to the learner."""
    whole = frame.size > 2 * frame.rank and len(np.unique(frame.pulled[: frame.size])) == frame.size
    return frame.size if whole else 0
