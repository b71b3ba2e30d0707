"""Softmax, or Boltzmann, exploration on a ridge estimate."""

from dataclasses import dataclass

from ilb.inverse.demonstrators.ridge import RidgeLearner


@dataclass(frozen=True)
class Softmax(RidgeLearner):
    """Picks x with a chance in proportion to exp(x·θ̂ / temperature).

    It updates θ̂ every `batch` rounds, and picks at random in a share `uniform` of rounds.
    """

    temperature: float = 0.1
    ridge: float = 1.0
    batch: int = 1
    uniform: float = 0.0
