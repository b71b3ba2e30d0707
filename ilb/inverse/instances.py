"""Synthetic instances. Each is a source whose `sample` draws one trial's bandit."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ilb.errors import require
from ilb.inverse.offers import ContextualInstance
from ilb.inverse.protocols import Source
from ilb.inverse.types import Instance, NonlinearInstance
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.gaussian_process import MAX_POINTS, squared_exponential

# Beyond this, one feature is nearly all of a candidate.
MAX_SKEW = 5


def normalized(instance: Instance) -> Instance:
    """Scaled to the paper's assumptions: the longest arm has length 1, and the largest |reward| is 1."""
    longest, largest = np.linalg.norm(instance.arms, axis=1).max(), np.abs(instance.means).max()
    require(largest > 0, "an instance whose rewards are all zero cannot be normalised")
    return Instance(instance.arms / longest, instance.theta * longest / largest)


def sphere_points(rng: np.random.Generator, count: int, d: int, p: float) -> Floats:
    """Generalised-normal draws of shape p, scaled onto the unit ℓp sphere."""
    # Gamma(1/p)^(1/p) underflows for large p; U·Gamma(1 + 1/p)^(1/p) has the same law and does not.
    logs = np.log(rng.standard_gamma(1 + 1 / p, (count, d))) / p
    draws = rng.uniform(-1, 1, (count, d)) * np.exp(logs - logs.max(axis=1, keepdims=True))
    draws /= np.abs(draws).max(axis=1, keepdims=True)
    return draws / np.linalg.norm(draws, p, axis=1, keepdims=True)


@dataclass(frozen=True)
class Sphere:
    """Arms and θ drawn from the unit ℓp sphere.

    With an `intercept`, the last of the d features is 1 for every arm, and that is its coefficient.
    """

    d: int = 8
    p: float = 2.0
    arms: int = 4000
    normalize: bool = False
    intercept: float | None = None

    def __post_init__(self) -> None:
        require(self.p >= 0.05, f"p must be at least 0.05, not {self.p}")
        require(self.arms >= 2, f"arms must be at least 2, not {self.arms}")
        if self.intercept is not None:
            require(math.isfinite(self.intercept), f"intercept must be finite, not {self.intercept}")
            require(self.d >= 2, "an intercept needs d of at least 2")

    @property
    def shape(self) -> tuple[int, int]:
        return self.arms, self.d

    def sample(self, rng: np.random.Generator) -> Instance:
        points = sphere_points(rng, self.arms + 1, self.d - (self.intercept is not None), self.p)
        theta, arms = points[0], points[1:]
        if self.intercept is not None:
            theta, arms = np.append(theta, self.intercept), np.column_stack((arms, np.ones(self.arms)))
        instance = Instance(arms, theta)
        return normalized(instance) if self.normalize else instance


@dataclass(frozen=True)
class MultiArmed:
    """Independent arms, as one-hot features, with means uniform on [0, 1]."""

    arms: int = 8

    def __post_init__(self) -> None:
        require(self.arms >= 2, f"arms must be at least 2, not {self.arms}")

    @property
    def shape(self) -> tuple[int, int]:
        return self.arms, self.arms

    def sample(self, rng: np.random.Generator) -> Instance:
        return Instance(np.eye(self.arms), rng.random(self.arms))


@dataclass(frozen=True)
class SmoothRewards:
    """Arms uniform on [−1, 1]ᵈ, whose means are a draw from a Gaussian process of variance 1."""

    d: int = 2
    arms: int = 60
    length_scale: float = 0.5

    def __post_init__(self) -> None:
        require(self.d >= 1, f"d must be at least 1, not {self.d}")
        require(2 <= self.arms <= MAX_POINTS, f"arms must lie in 2 to {MAX_POINTS:,}, not {self.arms}")
        require(
            0 < self.length_scale < math.inf,
            f"length_scale must be positive and finite, not {self.length_scale}",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.arms, self.d

    def sample(self, rng: np.random.Generator) -> NonlinearInstance:
        arms = rng.uniform(-1, 1, self.shape)
        kernel = squared_exponential(arms, self.length_scale)
        return NonlinearInstance(arms, np.linalg.cholesky(kernel) @ rng.standard_normal(self.arms), kernel)


@dataclass(frozen=True)
class Contextual:
    """Fresh candidates in each round: points of the unit sphere, or some of the arms of `items`.

    θ has length `norm`, or is `norm` times that of `items`. With an `intercept`, the last of the d features
    is 1, and that is its coefficient: `norm=0.3, intercept=0.4` gives click rates from 0.1 to 0.7.
    A `skew` above 0 spreads the points unevenly over the sphere.
    """

    d: int = 8
    candidates: int = 10
    norm: float = 1.0
    intercept: float | None = None
    items: Source | None = None
    skew: float = 0.0

    def __post_init__(self) -> None:
        require(self.candidates >= 2, f"candidates must be at least 2, not {self.candidates}")
        require(0 < self.norm < math.inf, f"norm must be positive and finite, not {self.norm}")
        require(0 <= self.skew <= MAX_SKEW, f"skew must lie between 0 and {MAX_SKEW}, not {self.skew}")
        require(self.items is None or not self.skew, "skew applies to points of the sphere, not to items")
        require(self.d >= 1, f"d must be at least 1, not {self.d}")
        if self.intercept is not None:
            require(math.isfinite(self.intercept), f"intercept must be finite, not {self.intercept}")
            require(self.d >= 2, "an intercept needs d of at least 2")

    @property
    def shape(self) -> tuple[int, int]:
        return self.candidates, self.d

    def sample(self, rng: np.random.Generator) -> ContextualInstance:
        if self.items is None:
            theta, arms = _directions(rng, self.d - (self.intercept is not None)), None
        else:
            catalogue = self.items.sample(rng)
            assert isinstance(catalogue, Instance), "items must be a source of fixed arms"
            theta, arms = catalogue.theta, catalogue.arms
            require(self.candidates <= len(arms), f"candidates must be at most the {len(arms)} items")
        theta = self.norm * theta
        if self.intercept is not None:
            theta = np.append(theta, self.intercept)
        return ContextualInstance(theta, partial(self._draw, arms))

    def _draw(self, arms: Floats | None, rounds: int, rng: np.random.Generator) -> tuple[Floats, Ints | None]:
        items = None
        if arms is None:
            d = self.d - (self.intercept is not None)
            rows = _directions(rng, rounds, self.candidates, d, skew=self.skew)
        else:
            items = _subsets(rng, rounds, self.candidates, len(arms))
            rows = arms[items]
        if self.intercept is not None:
            rows = np.concatenate((rows, np.ones((rounds, self.candidates, 1))), axis=2)
        return rows, items


@dataclass(frozen=True)
class Disjoint:
    """A context from the unit sphere in each round, and a θ from that sphere for each arm.

    The θs stand one after another, and an arm's row has the context in the place of its θ.
    """

    d: int = 8
    arms: int = 4

    def __post_init__(self) -> None:
        require(self.arms >= 2, f"arms must be at least 2, not {self.arms}")
        require(self.d >= 1, f"d must be at least 1, not {self.d}")

    def sample(self, rng: np.random.Generator) -> ContextualInstance:
        return ContextualInstance(_directions(rng, self.arms, self.d).ravel(), self._draw)

    def _draw(self, rounds: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        rows = np.einsum("ab,tj->tabj", np.eye(self.arms), _directions(rng, rounds, self.d))
        return rows.reshape(rounds, self.arms, -1), np.tile(np.arange(self.arms), (rounds, 1))


def _directions(rng: np.random.Generator, *shape: int, skew: float = 0.0) -> Floats:
    points = rng.standard_normal(shape)
    if skew:
        # Log-normal features with a median of 0, whose scales fall from 1 to exp(−skew).
        points = np.expm1(skew * points) / skew * np.exp(-np.linspace(0, skew, shape[-1]))
    points /= np.linalg.norm(points, axis=-1, keepdims=True)
    return points


def _subsets(rng: np.random.Generator, count: int, size: int, items: int) -> Ints:
    """`count` rows of `size` different items, by Floyd's algorithm, each row in a random order."""
    rows = np.empty((count, size), dtype=np.int64)
    for place, top in enumerate(range(items - size, items)):
        drawn = rng.integers(top + 1, size=count)
        rows[:, place] = np.where((rows[:, :place] == drawn[:, None]).any(axis=1), top, drawn)
    return rng.permuted(rows, axis=1)
