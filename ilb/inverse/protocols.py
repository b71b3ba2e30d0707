"""What an instance's source, a demonstrator and an estimator must have, and what they may have."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ilb.inverse.environment import Environment
from ilb.inverse.knowledge import BestReward
from ilb.inverse.offers import ContextualInstance, OfferEnvironment
from ilb.inverse.types import Demonstration, Estimate, Instance, Recorded
from ilb.numerics.arrays import Floats


@runtime_checkable
class Source(Protocol):
    """Draws one trial's bandit."""

    def sample(self, rng: np.random.Generator) -> Instance | ContextualInstance: ...


@runtime_checkable
class RecordedSource(Protocol):
    """Logs that were played already, one for each trial."""

    @property
    def recorded(self) -> Sequence[Recorded]: ...


@runtime_checkable
class Shaped(Protocol):
    """A source that knows its number of arms, or of candidates in an offer, and d."""

    @property
    def shape(self) -> tuple[int, int]: ...


@runtime_checkable
class Demonstrator(Protocol):
    """A learner. One with a `phases` setting gets `rounds=None` when the user gives no T.

    It may return facts for the estimators that declare them: `phases` (the round at which each phase
    ends), `eliminated` (for each arm the phase that removed it, or 0), or names of its own.
    """

    def play(
        self, arms: Floats, environment: Environment, rounds: Any, rng: np.random.Generator
    ) -> Mapping[str, Any] | None: ...


@runtime_checkable
class OfferDemonstrator(Protocol):
    """A learner for changing offers. Each session gets a fresh copy of it."""

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None: ...


@runtime_checkable
class Budgeted(Protocol):
    """A demonstrator that pulls in blocks, and can say how many requests it will make."""

    def requests(self, rounds: int | None, arm_count: int, d: int) -> int: ...


class Estimator(Protocol):
    """Maps a demonstration, and the best reward if it is known, to an `Estimate`.

    `given` holds only what the estimator declares in two optional attributes: `needs`, the names it
    cannot do without, and `hints`, those it uses when the user offers them. docs/own-method.md lists both.
    """

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate: ...
