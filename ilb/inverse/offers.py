"""A bandit whose candidates change from round to round, and what a demonstrator plays it through."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.inverse.environment import Environment, Tape
from ilb.inverse.rewards import Drawing, RewardLaw, drawn, law_of, true_means
from ilb.numerics.arrays import Floats, Ints, frozen_floats


@dataclass(frozen=True, eq=False)
class ContextualInstance:
    """A candidate x has mean reward x·θ, and `draw(rounds, rng)` gives the candidates of each round.

    It returns an array of shape (rounds, candidates, d). If items recur, it returns a pair: that array,
    and the items' numbers, of shape (rounds, candidates).
    """

    theta: Floats
    draw: Callable[[int, np.random.Generator], Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "theta", frozen_floats(self.theta, "theta", 1))
        require(callable(self.draw), "draw must be a function of (rounds, rng)")

    def offers(self, rounds: int, rng: np.random.Generator) -> tuple[Floats, Ints | None]:
        found = self.draw(rounds, rng)
        features, items = found if isinstance(found, tuple) else (found, None)
        shape, d = np.shape(features), len(self.theta)
        require(
            len(shape) == 3 and shape[::2] == (rounds, d) and shape[1] >= 2,
            f"draw must return the shape ({rounds}, candidates, {d}), with 2 candidates or more, not {shape}",
        )
        require(items is None or np.shape(items) == shape[:2], f"draw's items must have shape {shape[:2]}")
        return features, None if items is None else np.ravel(items)


class OfferEnvironment:
    """Shows one offer at a time, and pays for the candidate that is taken. It hides θ and later offers.

    `offers` has the shape (rounds, candidates, d).
    """

    def __init__(
        self,
        offers: ArrayLike,
        theta: ArrayLike,
        noise: float,
        rng: np.random.Generator,
        rewards: RewardLaw = "gaussian",
    ) -> None:
        offers, theta = frozen_floats(offers, "offers", 3), frozen_floats(theta, "theta", 1)
        require(offers.size, "offers needs at least one round, candidate and feature")
        self._candidates, self.d = offers.shape[-2:]
        require(len(theta) == self.d, f"theta has {len(theta)} entries, but offers have {self.d} features")
        self._rows = offers.reshape(-1, self.d)
        law = law_of(rewards)
        means = true_means(law, self._rows, self._rows @ theta)
        if isinstance(law, Drawing):
            # A row is pulled at most once, so its reward can be drawn now.
            self._payer = Environment(drawn(law, means, noise, rng), 0.0, rng)
        else:
            self._payer = Environment(means, noise, rng, law)
        self._starts = [0]

    @property
    def rounds(self) -> int:
        """The pulls made in this session."""
        return self._payer.rounds - self._starts[-1]

    @property
    def offer(self) -> Floats:
        """This round's candidates, a row each."""
        first = self._first_row(1)
        return self._rows[first : first + self._candidates].copy()

    def pull(self, candidate: int) -> float:
        """Take this row of the offer and return its reward. The next round then begins."""
        require(
            isinstance(candidate, Integral) and 0 <= int(candidate) < self._candidates,
            f"the candidate must be a whole number from 0 to {self._candidates - 1}, not {candidate!r}",
        )
        return self._payer.pull(self._first_row(1) + int(candidate))

    def new_session(self) -> None:
        """Later pulls belong to a new run of the learner."""
        if self.rounds:
            self._starts.append(self._payer.rounds)

    def log(self, items: ArrayLike | None = None) -> Decisions:
        """The choices so far, without their rewards. `items` may number the item behind each row."""
        rows = self._payer._history()[0]
        offsets = np.arange(len(rows) + 1) * self._candidates
        return Decisions(
            self._rows[: offsets[-1]],
            offsets,
            rows % self._candidates,
            session=np.searchsorted(self._starts, np.arange(len(rows)), side="right") - 1,
            items=None if items is None else np.ravel(items)[: offsets[-1]],
        )

    def _first_row(self, wanted: int) -> int:
        first = self._payer.rounds * self._candidates
        require(first + wanted * self._candidates <= len(self._rows), "the offers have run out")
        return first

    def _run(self, kernel: Callable[[Tape, Ints, int], None], rounds: int) -> None:
        """For built-in demonstrators: `kernel(tape, pulls, first)` picks rows, from the offer at `first`."""
        self._first_row(rounds)
        self._payer._run(lambda tape, pulls: kernel(tape, pulls, self._first_row(1)), rounds)
