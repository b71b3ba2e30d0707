"""Synthetic instances. Each is a source whose `sample` draws one trial's bandit."""

import math
from dataclasses import dataclass

import numpy as np

from ilb.errors import require
from ilb.inverse.types import Instance
from ilb.numerics.arrays import Floats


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
