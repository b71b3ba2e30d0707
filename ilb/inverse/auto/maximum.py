"""The largest of several correlated normal scores, as one linear function of them."""

import math

import numpy as np
from scipy.special import ndtr

from ilb.numerics.arrays import Floats

CONTENDERS = 24


def soft_maximum(points: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, float, float]:
    """(row, offset, variance): max(points @ φ) ≈ row @ φ + offset, give or take that variance.

    Matches moments one contender at a time (Clark, "The greatest of a finite set of random variables").
    """
    scores = points @ mean
    top = np.argsort(-scores, kind="stable")[:CONTENDERS]
    among = points[top] @ covariance @ points[top].T
    weights = np.zeros(len(top))
    weights[0], level, variance = 1.0, scores[top[0]], 0.0
    for i in range(1, len(top)):
        shared = among @ weights
        spread = math.sqrt(max(weights @ shared - 2 * shared[i] + among[i, i] + variance, 0.0))
        lead = level - scores[top[i]]
        if lead >= 5 * spread:
            continue
        z = lead / spread
        chance, density = float(ndtr(-z)), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        # The moments of the contender's excess over the running maximum, in units of `spread`.
        excess, square = density - z * chance, (1 + z * z) * chance - z * density
        level += spread * excess
        variance = (1 - chance) ** 2 * variance + spread**2 * max(square - excess**2 - chance**2, 0.0)
        weights *= 1 - chance
        weights[i] = chance
    return weights @ points[top], float(level - weights @ scores[top]), variance
