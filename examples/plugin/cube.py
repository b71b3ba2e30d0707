"""An instance: arms in a cube."""

from dataclasses import dataclass

import numpy as np

import ilb


@dataclass(frozen=True)
class Cube:
    """Arms and θ uniform in a cube that fits inside the unit ball."""

    d: int
    arms: int = 200

    def sample(self, rng: np.random.Generator) -> ilb.Instance:
        points = rng.uniform(-1, 1, (self.arms + 1, self.d)) / np.sqrt(self.d)
        return ilb.Instance(arms=points[1:], theta=points[0])
