"""ε-greedy on a ridge estimate."""

from dataclasses import dataclass

import numpy as np

from ilb.errors import require
from ilb.inverse.demonstrators.ridge import RidgeLearner
from ilb.inverse.demonstrators.settings import check_settings
from ilb.inverse.environment import Environment
from ilb.inverse.offers import OfferEnvironment
from ilb.numerics.arrays import Floats


@dataclass(frozen=True)
class EpsilonGreedy:
    """Picks at random with chance `epsilon`, and else the best under θ̂. It learns every `batch` rounds."""

    epsilon: float = 0.1
    ridge: float = 1.0
    batch: int = 1

    def __post_init__(self) -> None:
        require(0 <= self.epsilon <= 1, f"epsilon must lie between 0 and 1, not {self.epsilon}")
        check_settings(ridge=self.ridge, batch=self.batch)

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        RidgeLearner(self.ridge, self.batch, self.epsilon).play(arms, environment, rounds, rng)

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        RidgeLearner(self.ridge, self.batch, self.epsilon).play_offers(environment, rounds, rng)
