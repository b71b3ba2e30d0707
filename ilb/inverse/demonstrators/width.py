"""The confidence width of the learners that treat arms as independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ilb.numerics.arrays import Floats


@dataclass(frozen=True)
class Width:
    """scale·√(2 ln t / n) for an arm with n pulls after t rounds. `eliminates` says how it is used."""

    scale: float
    eliminates: bool

    def __call__(self, pulls: ArrayLike, rounds: ArrayLike) -> Floats:
        return self.scale * np.sqrt(2 * np.log(rounds) / np.asarray(pulls))
