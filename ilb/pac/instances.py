"""The synthetic instances. A source has a default `epsilon`, and `sample(rng)` draws a trial's instance."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.errors import require
from ilb.numerics.arrays import Floats
from ilb.pac.checks import number, whole
from ilb.pac.instance import PacInstance
from ilb.pac.policies import AllPolicies, LinearPolicies, PolicyTable

_MAX_CELLS = 10**7


def _even(contexts: int) -> Floats:
    return np.full(contexts, 1 / contexts)


def _check_size(**sizes: int) -> None:
    require(math.prod(sizes.values()) <= _MAX_CELLS, f"{' × '.join(sizes)} must be at most {_MAX_CELLS:,}")


def _shuffled(table: np.ndarray, actions: int, rng: np.random.Generator) -> PolicyTable:
    # Algorithms start from the first policy and break ties towards it, so it must not always be the best.
    return PolicyTable(rng.permutation(table), actions)


def _arms(means: Any, rng: np.random.Generator, **more: Any) -> PacInstance:
    """One context, and a constant policy for each action."""
    return PacInstance([1.0], [means], _shuffled(np.arange(len(means))[:, None], len(means), rng), **more)


@dataclass(frozen=True)
class Hard:
    """m contexts and m policies that each differ from the best in two contexts; regret minimisers need m²."""

    m: int = 32
    gap: float = 0.5
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        whole(self.m, "m", 2, 2048)
        number(self.gap, "gap", 0, 1, "(]")

    def sample(self, rng: np.random.Generator) -> PacInstance:
        table = np.eye(self.m, dtype=np.int64)
        means = 0.5 + self.gap * (np.eye(2)[table[0]] - 0.5)
        return PacInstance(_even(self.m), means, _shuffled(table, 2, rng))


@dataclass(frozen=True)
class Random:
    """Random policies, with means uniform on [0.1, 0.9]."""

    contexts: int = 20
    actions: int = 5
    policies: int = 100
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        contexts, actions = whole(self.contexts, "contexts", 1), whole(self.actions, "actions", 2, 1024)
        _check_size(contexts=contexts, policies=whole(self.policies, "policies", 2))
        _check_size(contexts=contexts, actions=actions)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        means = rng.uniform(0.1, 0.9, (self.contexts, self.actions))
        table = rng.integers(self.actions, size=(self.policies, self.contexts))
        return PacInstance(_even(self.contexts), means, PolicyTable(table, self.actions))


@dataclass(frozen=True)
class Trivial:
    """Every map from contexts to actions, through the oracle only, with means uniform on [0.1, 0.9]."""

    contexts: int = 20
    actions: int = 4
    epsilon: ClassVar[float] = 0.05

    def __post_init__(self) -> None:
        whole(self.contexts, "contexts", 1, 1000)
        whole(self.actions, "actions", 2, 100)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        means = rng.uniform(0.1, 0.9, (self.contexts, self.actions))
        return PacInstance(_even(self.contexts), means, AllPolicies(self.contexts, self.actions))


@dataclass(frozen=True)
class Decoy:
    """Constant policies: the best at 0.6, a decoy at 0.58 and the rest at 0.1, so uniform sampling wastes."""

    actions: int = 32
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        whole(self.actions, "actions", 2, 1024)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return _arms([0.6, 0.58] + [0.1] * (self.actions - 2), rng)


@dataclass(frozen=True)
class Clicks:
    """Constant policies at click rates: the `best`, `rivals` at `rate`, and `others` at `low`."""

    best: float = 0.012
    rate: float = 0.01
    rivals: int = 3
    low: float = 0.005
    others: int = 0
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        best = number(self.best, "best", 0, 1, "(]")
        number(self.rate, "rate", 0, best)
        number(self.low, "low", 0, best)
        whole(self.rivals, "rivals", 1, 511)
        whole(self.others, "others", 0, 512)

    @property
    def rates(self) -> list[float]:
        return [self.best] + [self.rate] * self.rivals + [self.low] * self.others

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return _arms(self.rates, rng)


@dataclass(frozen=True)
class RareContext:
    """One rival differs only in a rare context and one only in a common one; no single γ suits both."""

    mass: float = 1e-5
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        number(self.mass, "mass", 1e-12, 0.25)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        half = math.sqrt(self.mass) / 4 / (1 - self.mass)
        means = [[0.75, 0.25], [0.5 + half, 0.5 - half]]
        table = np.array([[0, 0], [1, 0], [0, 1]])
        return PacInstance([self.mass, 1 - self.mass], means, _shuffled(table, 2, rng))


@dataclass(frozen=True)
class NearRivals:
    """Many rivals, each just more than ε = 0.1 below the best, so that choosing any of them is a failure."""

    rivals: int = 31
    gap: float = 0.101
    epsilon: ClassVar[float] = 0.1

    def __post_init__(self) -> None:
        whole(self.rivals, "rivals", 1, 1023)
        number(self.gap, "gap", 0, 1, "(]")

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return _arms([0.5 + self.gap / 2] + [0.5 - self.gap / 2] * self.rivals, rng)


@dataclass(frozen=True)
class Linear:
    """Rewards linear in random unit features, with unit Gaussian noise and a cover of the linear policies."""

    d: int | None = None
    contexts: int = 10
    actions: int = 10
    directions: int = 200
    epsilon: ClassVar[float] = 0.05

    def __post_init__(self) -> None:
        _check_size(
            d=3 if self.d is None else whole(self.d, "d", 2, 64),
            contexts=whole(self.contexts, "contexts", 1),
            actions=whole(self.actions, "actions", 2),
        )
        _check_size(contexts=self.contexts, directions=whole(self.directions, "directions", 2, 10**6))

    def sample(self, rng: np.random.Generator) -> PacInstance:
        features = rng.normal(size=(self.contexts, self.actions, self.d or 3))
        features /= np.linalg.norm(features, axis=2, keepdims=True)
        policies = LinearPolicies(features, self.directions)
        # θ is one of the cover's directions, so that the class holds the best of all policies.
        means = np.clip(features @ rng.choice(policies.directions), -1, 1)
        return PacInstance(
            _even(self.contexts), means, policies, noise=1.0, mean_range=(-1, 1), features=features
        )


@dataclass(frozen=True)
class Soare:
    """One context: the basis vectors and a near copy of the best, told apart by pulling a bad arm."""

    d: int | None = None
    angle: float = 0.1
    epsilon: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        if self.d is not None:
            whole(self.d, "d", 2, 64)
        number(self.angle, "angle", 1e-4, math.pi / 2)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        basis = np.eye(self.d or 5)
        arms = np.vstack([basis, math.cos(self.angle) * basis[0] + math.sin(self.angle) * basis[1]])
        return _arms(2 * arms[:, 0], rng, noise=1.0, mean_range=(0, 2), features=[arms])
