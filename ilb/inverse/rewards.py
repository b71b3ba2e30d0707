"""How a pull is paid. docs/own-method.md says how to add a law."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ilb.errors import InputError, require
from ilb.numerics.arrays import Floats


@runtime_checkable
class Drawing(Protocol):
    """A law with its own noise: an independent reward for each entry of `means`."""

    def draw(self, means: Floats, noise: float, rng: np.random.Generator) -> Floats: ...


@runtime_checkable
class Bending(Protocol):
    """A law with its own mean: one for each row of `features`, whose x·θ is `linear`."""

    def mean(self, features: Floats, linear: Floats) -> Floats: ...


@dataclass(frozen=True)
class Gaussian:
    """The mean plus normal noise."""


@dataclass(frozen=True)
class TwoValued:
    """Clicks: 0 or 1 if every mean lies in [0, 1], and otherwise −1 or 1."""


@dataclass(frozen=True)
class HeavyTailed:
    """The mean plus Student's t noise, scaled so that `noise` is still its standard deviation."""

    degrees: float = 3.0

    def __post_init__(self) -> None:
        require(2 < self.degrees < math.inf, f"degrees must be finite and above 2, not {self.degrees}")

    def draw(self, means: Floats, noise: float, rng: np.random.Generator) -> Floats:
        return means + noise * math.sqrt(1 - 2 / self.degrees) * rng.standard_t(self.degrees, means.shape)


@dataclass(frozen=True)
class Misspecified:
    """Normal noise around x·θ + size·cos(π w·x), where w is a fixed standard normal vector.

    The wave is even in x, so θ is still the best linear fit wherever x and −x are equally likely.
    """

    size: float = 0.2

    def __post_init__(self) -> None:
        require(0 <= self.size < math.inf, f"size must be finite and at least 0, not {self.size}")

    def mean(self, features: Floats, linear: Floats) -> Floats:
        wave = np.random.default_rng(0).standard_normal(features.shape[1])
        return linear + self.size * np.cos(np.pi * (features @ wave))


RewardLaw = str | Gaussian | TwoValued | Drawing | Bending
_NAMED: dict[str, RewardLaw] = {
    "gaussian": Gaussian(),
    "two_valued": TwoValued(),
    "heavy_tailed": HeavyTailed(),
    "misspecified": Misspecified(),
}


def law_of(rewards: object) -> RewardLaw:
    """The law itself, or the built-in one of this name."""
    law = _NAMED.get(rewards) if isinstance(rewards, str) else rewards
    if isinstance(law, Gaussian | TwoValued | Drawing | Bending):
        return law
    raise InputError(
        f"rewards must be one of {', '.join(_NAMED)}, or an object with draw(means, noise, rng) "
        f"or mean(features, linear), not {rewards!r}"
    )


def true_means(law: RewardLaw, features: Floats, means: Floats) -> Floats:
    """The instance's `means`, as the law leaves them."""
    return _checked(law.mean(features, means), means, "mean") if isinstance(law, Bending) else means


def drawn(law: Drawing, means: Floats, noise: float, rng: np.random.Generator) -> Floats:
    return _checked(law.draw(np.array(means), noise, rng), means, "draw")


def _checked(values: Any, means: Floats, method: str) -> Floats:
    array = np.asarray(values, dtype=float)
    require(
        array.shape == means.shape and np.isfinite(array).all(),
        f"the reward law's {method}() must return a finite number for each of the {len(means)} means",
    )
    return array
