"""A log in well-conditioned coordinates for the span of its pulled arms."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ilb.inverse.auto.thresholds import COMPARABLE
from ilb.inverse.types import Demonstration
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.numerics.leverage import last_runs

RANK_TOLERANCE = 1e-9
# Loose enough for features that were saved with six digits.
INTERCEPT_TOLERANCE = 1e-5
# Random pulls hardly ever make a run this long, so two such runs meet only where a batch ends.
DELIBERATE = 3
# A batch divides the commonest steps between such changes, and this share of at least so many of them.
COMMON_STEPS, ON_TIME, LEAST_CHANGES = 4, 0.95, 20


@dataclass(frozen=True, eq=False)
class Frame:
    """The arms that lie in the span, as `points`: θ = `to_theta` @ φ gives them rewards `points` @ φ.

    `pulled` indexes `points`. Linearly independent arms have the identity as their points. `metric` is what
    the learner's ridge adds to a Gram matrix, and serves as the squared length of θ.
    """

    log: Demonstration
    inside: Bools
    points: Floats
    pulled: Ints
    to_theta: Floats
    unspanned: Floats
    metric: Floats
    # The root of each column's ridge, in the log's units.
    scales: Floats

    @property
    def size(self) -> int:
        return self.points.shape[0]

    @property
    def rank(self) -> int:
        return self.points.shape[1]

    @property
    def independent(self) -> bool:
        return self.size == self.rank

    @cached_property
    def totals(self) -> Floats:
        return self.log.totals[self.inside].astype(float)

    @cached_property
    def tiebreak(self) -> Floats:
        """Below 1, and larger for an arm pulled later. It settles ties however the arms are numbered."""
        return (last_runs(self.size, self.pulled) + 1) / (len(self.pulled) + 1)

    @cached_property
    def leader(self) -> int:
        """The most pulled arm."""
        return self.most_pulled(self.totals)

    def most_pulled(self, counts: Floats) -> int:
        return int(np.argmax(np.where(counts == counts.max(), self.tiebreak, -1)))

    @cached_property
    def nearest_constant(self) -> Floats:
        """The φ that comes closest to adding 1 to every arm's reward."""
        ones = np.ones(self.size)
        return ones if self.independent else np.linalg.lstsq(self.points, ones)[0].astype(float)

    @cached_property
    def shift(self) -> Floats | None:
        """That φ, if it is exact: the arms have an intercept."""
        exact = np.abs(self.points @ self.nearest_constant - 1).max() < INTERCEPT_TOLERANCE
        return self.nearest_constant if exact else None

    @cached_property
    def repeats(self) -> int:
        """The common divisor of the runs' lengths: each choice stands for so many pulls."""
        counts = self.log.counts[:-1]
        later = counts[len(counts) // 2 :][:1000]
        return int(np.gcd.reduce(later)) if len(later) >= 4 else 1

    @cached_property
    def batch(self) -> int:
        """The rounds between the learner's updates. More than `repeats` if random pulls cut a batch."""
        long = self.log.counts >= DELIBERATE
        changes = self.log.ends[:-1][long[:-1] & long[1:]][-1000:]
        if self.repeats > 1 or len(changes) < LEAST_CHANGES:
            return self.repeats
        steps, times = np.unique(np.diff(changes), return_counts=True)
        between = int(np.gcd.reduce(steps[np.argsort(-times, kind="stable")[:COMMON_STEPS]]))
        return between if np.mean(changes % between == 0) > ON_TIME else 1

    @property
    def evenly_scaled(self) -> bool:
        """Whether the ridges of the columns in use are about in proportion to the usual ones."""
        ratios = (self.scales / likely_scales(self.log.arms))[np.isfinite(self.scales)]
        return bool(ratios.max() < COMPARABLE * ratios.min())

    @property
    def ordered(self) -> bool:
        """False if each arm has one run, as in a table of totals."""
        return bool(len(self.pulled) > np.count_nonzero(self.totals))

    def gram(self, counts: Floats) -> Floats:
        used = np.flatnonzero(counts)
        return self.points[used].T * counts[used] @ self.points[used]

    def estimate_covariance(self, counts: Floats) -> Floats:
        """Roughly that of a ridge estimate from these pulls, per unit of noise variance."""
        if self.independent:
            return np.diag(1 / (counts + 1))
        return np.linalg.inv(self.gram(counts) + self.metric).astype(float)

    def prior_covariance(self, scores: Floats) -> Floats:
        return np.linalg.inv(self.prior_precision(scores)).astype(float)

    def prior_precision(self, scores: Floats) -> Floats:
        """A prior that is shaped like the ridge, with room for twice the length of `scores`."""
        return self.metric * (self.rank / (4 * (scores @ self.metric @ scores)))


def likely_scales(arms: Floats) -> Floats:
    """The root of each column's ridge: 1, as most learners have, unless the units are far from that."""
    largest = np.abs(arms).max(axis=0)
    sizes = np.sqrt(np.mean((arms / np.where(largest > 0, largest, 1)) ** 2, axis=0)) * largest
    typical = largest[largest > 0]
    if typical.max() > COMPARABLE * typical.min():
        return np.where(sizes > 0, sizes * math.sqrt(len(typical)), 1.0)
    length = math.hypot(*sizes)
    return np.full(len(sizes), 1.0 if 1 / COMPARABLE < length < COMPARABLE else length)


def frame_of(log: Demonstration, scales: Floats | None = None) -> Frame:
    """Needs a pulled arm that is not zero.

    A column with an infinite scale is one that the learner ignores.
    """
    scales = likely_scales(log.arms) if scales is None else scales
    arms, used = log.arms / scales, log.totals > 0
    support = arms != 0
    if (support.sum(axis=1) == 1).all() and support.sum(axis=0).max() == 1:
        # One-hot arms can be too many for a singular value decomposition.
        inside, points = used, np.eye(int(used.sum()))
        to_scaled = np.divide(1, arms[used].T, where=support[used].T, out=np.zeros(arms[used].T.shape))
        unspanned = np.eye(log.d)[~support[used].any(axis=0) & np.isfinite(scales)]
    else:
        known = np.isfinite(scales)
        inside, points, to_known, flat = _whiten(arms[:, known], used)
        to_scaled, unspanned = np.zeros((log.d, points.shape[1])), np.zeros((len(flat), log.d))
        # Rounding in a flat direction would be blown up by a column of small units.
        to_scaled[known], unspanned[:, known] = to_known, np.where(np.abs(flat) > RANK_TOLERANCE, flat, 0)
        unspanned = np.linalg.qr((unspanned / scales).T)[0].T
    metric, to_theta = to_scaled.T @ to_scaled, to_scaled / scales[:, None]
    pulled = log.pulled if inside.all() else (np.cumsum(inside) - 1)[log.pulled]
    to_theta = to_theta - unspanned.T @ (unspanned @ to_theta)
    return Frame(log, inside, points, pulled, to_theta, unspanned, metric, scales)


def _whiten(arms: Floats, used: Bools) -> tuple[Bools, Floats, Floats, Floats]:
    count = int(used.sum())
    left, values, right = np.linalg.svd(arms[used], full_matrices=count < arms.shape[1])
    rank = int((values > RANK_TOLERANCE * values[0]).sum())
    unspanned = right[rank:]
    inside = used | (np.linalg.norm(arms / values[0] @ unspanned.T, axis=1) <= 10 * RANK_TOLERANCE)
    to_theta = right[:rank].T / values[:rank]
    if inside.sum() == rank:
        return inside, np.eye(rank), to_theta @ left.T, unspanned
    to_theta = to_theta * np.sqrt(count / rank)
    return inside, arms[inside] @ to_theta, to_theta, unspanned
