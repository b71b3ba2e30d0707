"""The statistics of Agarwal et al., "Deep Reinforcement Learning at the Edge of the Statistical Precipice".

Each takes a method's ratios by task, and `weights` by task. A task's weights have a column for each trial
and rows that sum to 1: the first row is the trials as they are, and the others are resamples.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import bdtrc

from ilb.bench.store.statistics import TAIL, Interval
from ilb.numerics.arrays import Floats

RESAMPLES = 2000
# The chance that a PAC method which keeps its promise is left unranked.
FALSE_ALARM = 0.05


def stratified_weights(sizes: Sequence[int], strata: Sequence[Hashable]) -> list[Floats]:
    """Trials are resampled within each task, and alike in the tasks of a stratum, which share their draws."""
    rng, weights = np.random.default_rng(0), {}
    for stratum, size in dict.fromkeys(zip(strata, sizes, strict=True)):
        # Drawing n of n would understate the variance by a factor (n − 1)/n.
        draws, even = max(size - 1, 1), np.full(size, 1 / size)
        weights[stratum, size] = np.vstack([even, rng.multinomial(draws, even, RESAMPLES) / draws])
    return [weights[key] for key in zip(strata, sizes, strict=True)]


def interquartile_mean(ratios: Sequence[Floats], weights: Sequence[Floats]) -> Interval:
    """The mean of the middle half of all trials, with each task weighing the same."""
    values = np.concatenate(ratios)
    order = np.argsort(values)
    below = np.cumsum(np.hstack(weights)[:, order], axis=1) / len(ratios)
    middle = np.diff(np.clip(below, 0.25, 0.75), axis=1, prepend=0.25)
    return _interval(2 * middle @ values[order])


def chance_of_beating(
    ours: Sequence[Floats], theirs: Sequence[Floats], weights: Sequence[Floats]
) -> Interval:
    """That a trial of ours has a lower ratio than one of theirs, on a random task. A tie counts half."""
    chances = [
        ((weight @ (np.sign(other - own[:, None]) + 1) / 2) * weight).sum(axis=1)
        for own, other, weight in zip(ours, theirs, weights, strict=True)
    ]
    return _interval(np.mean(chances, axis=0))


def profile(ratios: Sequence[Floats], weights: Sequence[Floats], limits: Floats) -> Floats:
    """The share of trials with a ratio of at most each limit, and the ends of its interval, as three rows."""
    shares = np.hstack(weights) @ (np.concatenate(ratios)[:, None] <= limits) / len(ratios)
    return np.vstack([shares[0], np.quantile(shares[1:], [TAIL, 1 - TAIL], axis=0)])


def too_often_wrong(wrong: Sequence[int], sizes: Sequence[int], delta: float) -> list[bool]:
    """For each task, and last for all together, whether an exact test finds the rate above δ.

    δ is promised on every task, so errors must not hide in an average. Half of `FALSE_ALARM` goes to the
    last test, and the tasks share the rest.
    """
    chances = bdtrc(np.array([*wrong, sum(wrong)]) - 1, [*sizes, sum(sizes)], delta)
    return (chances < FALSE_ALARM / 2 / np.array([len(sizes)] * len(sizes) + [1])).tolist()


def _interval(values: Floats) -> Interval:
    low, high = np.quantile(values[1:], [TAIL, 1 - TAIL]).tolist()
    return Interval(float(values[0]), min(low, float(values[0])), max(high, float(values[0])))
