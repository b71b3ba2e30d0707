"""Alternatives: mean rewards that favour a rival policy, as near to given ones as divergence allows.

The divergence is Kullback and Leibler's, for 0/1 rewards or, given a noise level, for Gaussian ones.
A cell is a context and an action.
"""

import math

import numpy as np
from numba import njit

from ilb.numerics.allocation import Allocation
from ilb.numerics.arrays import Bools, Floats, Ints

# A root is overshot by at most this share, on the side that keeps a bound true.
_OVERSHOOT = 1e-4
# A cell without samples has this weight, so that moving its mean costs nothing.
_UNSEEN = 1e-60
# No probability or dual falls below this share of the tolerance, as one that died out could not return.
_FLOOR = 0.01


class Alternatives:
    """Rivals and anchor are rows of actions, one for each context. No rival may equal the anchor."""

    def __init__(self, rivals: Ints, anchor: Ints, mass: Floats, means: Floats, noise: float | None) -> None:
        self.mass, self.size = mass, len(rivals)
        self.variance = 0.0 if noise is None else max(noise, 1e-12) ** 2
        rival, context = np.nonzero(rivals != anchor)
        # Each disagreement has two entries: the anchor's cell, whose mean falls, and the rival's.
        actions = np.column_stack([anchor[context], rivals[rival, context]])
        self.rival, self.weights = np.repeat(rival, 2), np.repeat(mass[context], 2)
        self.cells = (context[:, None] * means.shape[1] + actions).ravel()
        self.ends = np.searchsorted(self.rival, np.arange(self.size + 1))
        # The rival's means are mirrored about ½, so that every entry moves down.
        self.means = means.ravel()[self.cells]
        self.means[1::2] = 1 - self.means[1::2]

    def sums(self, scores: Floats) -> Floats:
        """For each rival, the sum over the cells in which it and the anchor differ."""
        return self._by_rival(scores.ravel()[self.cells])

    def furthest(self, counts: Floats, divergences: Floats) -> Floats:
        """The most that each rival can gain on the anchor while Σ count · divergence is within its limit."""
        return self._by_rival(self.weights * self._moved(counts, divergences, by_gain=False)[0])

    def nearest(self, counts: Floats, gains: Floats) -> Floats:
        """The least Σ count · divergence that gives each rival its gain; infinite if none does."""
        live = self._reachable(gains)
        divergences = self._moved(counts, np.where(live, gains, 0.0), by_gain=True)[1]
        return np.where(live, self._by_rival(counts.ravel()[self.cells] * divergences), np.inf)

    def allocate(
        self, gains: Floats, design: Floats, duals: Floats, tolerance: float, steps: int
    ) -> Allocation:
        """min over designs of max over rivals of 1 / (the least divergence per round that gives its gain).

        It starts from `design` and `duals`, and stops when upper ≤ (1 + tolerance) · lower or after `steps`.
        The lower end is proved by a mixture of alternatives, from which no design diverges faster.
        """
        live = self._reachable(gains)
        best = Allocation(design, duals, 0.0, math.inf if live.any() else 0.0)
        for _ in range(steps):
            if best.upper <= (1 + tolerance) * best.lower:
                break
            design = _floored(design, _FLOOR * tolerance)
            shares = self.mass[:, None] * design
            divergences = self._moved(shares, np.where(live, gains, 0.0), by_gain=True)[1]
            rates = self._by_rival(shares.ravel()[self.cells] * divergences)
            if (upper := 1 / max(rates[live].min(), 1e-300)) < best.upper:
                best = best._replace(design=design, upper=upper)
            # For Gaussian rewards these steps are those of `allocation.allocate`, without its momentum.
            hardness = live / np.maximum(rates * upper, 1)
            duals = _floored(duals * hardness**1.5, _FLOOR * tolerance)
            mixture = duals * hardness**2
            mixed = np.bincount(self.cells, mixture[self.rival] * divergences, design.size) / mixture.sum()
            mixed = mixed.reshape(design.shape)
            lower = 1 / max(self.mass @ mixed.max(axis=1), 1e-300)
            best = best._replace(duals=duals, lower=max(best.lower, lower))
            design = design * np.sqrt(mixed)
        return best

    def _reachable(self, gains: Floats) -> Bools:
        """Whether any means give each rival this gain; those of 0/1 rewards end at 0 and 1."""
        room = self._by_rival(self.weights * self.means)
        return (room > gains * (1 + 10 * _OVERSHOOT)) | (self.variance > 0)

    def _moved(self, counts: Floats, targets: Floats, by_gain: bool) -> tuple[Floats, Floats]:
        pulls = np.maximum(counts.ravel()[self.cells], _UNSEEN)
        return _solve(self.ends, self.weights, self.means, pulls, self.variance, targets, by_gain)

    def _by_rival(self, entries: Floats) -> Floats:
        return np.bincount(self.rival, entries, self.size).astype(float)


def _floored(weights: Floats, share: float) -> Floats:
    """Distributions along the last axis, with this share spread evenly."""
    weights = weights + 1e-300
    return (1 - share) * weights / weights.sum(axis=-1, keepdims=True) + share / weights.shape[-1]


@njit(cache=True, nogil=True)
def _fall(mean: float, price: float, variance: float) -> tuple[float, float]:
    """The fall of a mean that maximises price · fall − divergence, and that divergence."""
    if variance > 0:
        return price * variance, price**2 * variance / 2
    if mean <= 0:
        return 0.0, 0.0
    # The root in [0, mean] of mean − x = price · x(1 − x).
    low = 2 * mean / (1 + price + math.sqrt((1 - price) ** 2 + 4 * price * (1 - mean)))
    fall = max(mean - low, 0.0)
    misses = (1 - mean) * math.log1p(fall / (1 - mean)) if mean < 1 else 0.0
    return fall, max(mean * math.log1p(fall / low) - misses, 0.0)


@njit(cache=True, nogil=True)
def _solve(
    ends: Ints, weights: Floats, means: Floats, pulls: Floats, variance: float, targets: Floats, by_gain: bool
) -> tuple[Floats, Floats]:
    """Each entry's fall and divergence, at the Lagrange multiplier that takes its rival to its target.

    The target is a gain or a total divergence. Both rise with the multiplier, nearly as its first or second
    power, so the search is by secants in the logarithms, and by halving where those fail.
    """
    falls, divergences = np.zeros(len(means)), np.zeros(len(means))
    for j in np.flatnonzero(targets > 0):
        spread = 0.0
        for i in range(ends[j], ends[j + 1]):
            spread += weights[i] ** 2 * (variance or max(means[i] * (1 - means[i]), 1e-3)) / pulls[i]
        slope = 1.0 if by_gain else 2.0
        x = math.log(slope * targets[j] * (1 + _OVERSHOOT / 2) / spread) / slope
        low, high, last_x, last_y = -np.inf, np.inf, 0.0, 0.0
        for step in range(64):
            total, multiplier = 1e-300, math.exp(x)
            for i in range(ends[j], ends[j + 1]):
                price = min(multiplier * weights[i] / pulls[i], 1e100)
                falls[i], divergences[i] = _fall(means[i], price, variance)
                total += weights[i] * falls[i] if by_gain else pulls[i] * divergences[i]
            y = math.log(total / targets[j]) - _OVERSHOOT / 2
            if abs(y) < _OVERSHOOT / 2 or x == high:
                break
            low, high = (x, high) if y < 0 else (low, x)
            slope = max((y - last_y) / (x - last_x), 1e-9) if step else slope
            last_x, last_y, x = x, y, x - min(max(y / slope, -8.0), 8.0)
            if high - low < 1e-9:
                x = high
            elif high - low < np.inf and (step > 8 or not low < x < high):
                x = (low + high) / 2
    return falls, divergences
