"""Learners that start from weights of zero, and take one gradient step for each reward."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from ilb.errors import require
from ilb.inverse.demonstrators.settings import CheckedSettings, forced_pulls
from ilb.inverse.environment import Environment, Tape
from ilb.inverse.offers import OfferEnvironment
from ilb.numerics.arrays import Floats, Ints, frozen_floats

SGD, ADAGRAD, REINFORCE = range(3)


class _Rule(NamedTuple):
    step: int
    rate: float
    # At 0 the learner takes the highest score.
    temperature: float
    epsilon: float


class _GradientLearner(CheckedSettings):
    def _rule(self) -> _Rule:
        raise NotImplementedError

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        kernel = self._kernel(frozen_floats(arms, "arms", 2), len(arms), 0, rng)
        environment._run(lambda tape, pulls: kernel(tape, pulls, 0), rounds)

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        size = environment._candidates
        environment._run(self._kernel(environment._rows, size, size, rng), rounds)

    def _kernel(
        self, rows: Floats, size: int, stride: int, rng: np.random.Generator
    ) -> Callable[[Tape, Ints, int], None]:
        rule = self._rule()
        weights, squares, tally = np.zeros(rows.shape[1]), np.zeros(rows.shape[1]), np.zeros(2)

        def kernel(tape: Tape, pulls: Ints, first: int) -> None:
            luck, forced = rng.random(len(pulls)), forced_pulls(rng, len(pulls), size, rule.epsilon)
            _play(tape, pulls, rows, first, size, stride, rule, weights, squares, tally, luck, forced)
            require(np.isfinite(weights).all(), "the learner's weights overflowed; lower its rate")

        return kernel


@dataclass(frozen=True)
class SgdGreedy(_GradientLearner):
    """ε-greedy. In round t it steps down the squared error of its prediction, by `rate`/√t."""

    epsilon: float = 0.1
    rate: float = 0.5

    def _rule(self) -> _Rule:
        return _Rule(SGD, float(self.rate), 0.0, float(self.epsilon))


@dataclass(frozen=True)
class AdagradSoftmax(_GradientLearner):
    """Softmax. Each weight steps down the squared error by `rate`/√(the sum of its squared gradients)."""

    temperature: float = 0.1
    rate: float = 0.5

    def _rule(self) -> _Rule:
        return _Rule(ADAGRAD, float(self.rate), float(self.temperature), 0.0)


@dataclass(frozen=True)
class Reinforce(_GradientLearner):
    """Williams's policy gradient for a softmax, with the mean of the earlier rewards as its baseline."""

    rate: float = 0.1

    def _rule(self) -> _Rule:
        return _Rule(REINFORCE, float(self.rate), 1.0, 0.0)


@njit(cache=True, nogil=True, error_model="numpy")
def _play(
    tape: Tape,
    pulls: Ints,
    rows: Floats,
    first: int,
    size: int,
    stride: int,
    rule: _Rule,
    weights: Floats,
    squares: Floats,
    tally: Floats,
    luck: Floats,
    forced: Ints,
) -> None:
    """`squares` sums each weight's squared gradients. `tally` holds the rounds and their mean reward."""
    levels, noise, jump, coins, chances, table = tape
    for t in range(len(pulls)):
        start = first + t * stride
        offer = rows[start : start + size]
        scores = offer @ weights
        policy, pick = scores, np.argmax(scores) if forced[t] < 0 else forced[t]
        if rule.temperature:
            policy = np.exp((scores - scores[pick]) / rule.temperature)
            policy /= policy.sum()
            pick = min(np.searchsorted(np.cumsum(policy), luck[t], side="right"), size - 1)
        arm = pulls[t] = start + pick
        reward = table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
        tally[0] += 1
        if rule.step == REINFORCE:
            weights += rule.rate * (reward - tally[1]) * (offer[pick] - policy @ offer)
            tally[1] += (reward - tally[1]) / tally[0]
        elif rule.step == ADAGRAD:
            gradient = (reward - scores[pick]) * offer[pick]
            squares += gradient * gradient
            # A weight that has had no gradient yet stays where it is.
            weights += rule.rate * gradient / np.sqrt(squares + (squares == 0))
        else:
            weights += rule.rate / np.sqrt(tally[0]) * (reward - scores[pick]) * offer[pick]
