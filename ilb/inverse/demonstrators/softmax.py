"""Softmax, or Boltzmann, exploration on a ridge estimate."""

import math
from dataclasses import dataclass

import numpy as np

from ilb.errors import require
from ilb.inverse.demonstrators.ridge import RidgeLearner
from ilb.inverse.demonstrators.settings import check_settings
from ilb.inverse.environment import Environment
from ilb.inverse.offers import OfferEnvironment
from ilb.numerics.arrays import Floats


@dataclass(frozen=True)
class Softmax:
    """Picks x with a chance in proportion to exp(x·θ̂ / temperature).

    It updates θ̂ every `batch` rounds, and picks at random in a share `uniform` of rounds.
    """

    temperature: float = 0.1
    ridge: float = 1.0
    batch: int = 1
    uniform: float = 0.0

    def __post_init__(self) -> None:
        require(
            0 < self.temperature < math.inf,
            f"temperature must be positive and finite, not {self.temperature}",
        )
        check_settings(ridge=self.ridge, batch=self.batch, uniform=self.uniform)

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        self._learner().play(arms, environment, rounds, rng)

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        self._learner().play_offers(environment, rounds, rng)

    def _learner(self) -> RidgeLearner:
        return RidgeLearner(self.ridge, self.batch, self.uniform, temperature=self.temperature)
