"""ε-greedy on a ridge estimate."""

from dataclasses import dataclass

from ilb.inverse.demonstrators.ridge import RidgeLearner


@dataclass(frozen=True)
class EpsilonGreedy(RidgeLearner):
    """Picks at random with chance `epsilon`, and else the best under θ̂. It learns every `batch` rounds."""

    epsilon: float = 0.1
    ridge: float = 1.0
    batch: int = 1

    @property
    def uniform(self) -> float:  # type: ignore[override]
        return self.epsilon
