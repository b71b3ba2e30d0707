"""A demonstrator: explore at random, then commit."""

from dataclasses import dataclass

import numpy as np

import ilb


@dataclass(frozen=True)
class Greedy:
    """Pulls random arms for a share of the rounds, then the best by least squares."""

    explore: float = 0.1

    def play(
        self, arms: np.ndarray, environment: ilb.Environment, rounds: int, rng: np.random.Generator
    ) -> None:
        tried = rng.integers(len(arms), size=max(1, int(self.explore * rounds)))
        theta = np.linalg.lstsq(arms[tried], environment.pull_many(tried))[0]
        if rounds > len(tried):
            environment.pull(int(np.argmax(arms @ theta)), rounds - len(tried))
