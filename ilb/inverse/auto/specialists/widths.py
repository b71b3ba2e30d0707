"""How the multiplier of a confidence width can grow with the round t, at an exploration scale of 1."""

import math
from collections.abc import Callable

import numpy as np

from ilb.numerics.arrays import Floats

# The log does not show δ. Ten times more or less moves LinUCB's multiplier by a few per cent.
ASSUMED_DELTA = 0.01

WIDTHS: dict[str, Callable[[Floats, int], Floats]] = {
    "ucb1": lambda t, d: np.sqrt(2 * np.log(np.maximum(t, 2))),
    "constant": lambda t, d: np.ones(np.shape(t)),
    "linucb": lambda t, d: math.sqrt(d) + np.sqrt(2 * math.log(1 / ASSUMED_DELTA) + d * np.log1p(t / d)),
}
MEANINGS = {
    "ucb1": "the c in a width of c·√(2 ln t / n)",
    "constant": "a width's constant multiplier",
    "linucb": "a factor on the paper's growing √β",
}
