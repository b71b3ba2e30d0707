"""A Gaussian process on finitely many points, with the squared-exponential kernel."""

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from ilb.numerics.arrays import Floats, Ints

# A kernel has a row and a column for each point, and is factorised: this many take seconds.
MAX_POINTS = 2000
# Added to each point's variance, so that the Cholesky factor exists when points lie close together.
JITTER = 1e-6


def squared_exponential(points: Floats, length_scale: float) -> Floats:
    """k(x, y) = exp(−‖x − y‖² / 2ℓ²)."""
    squares = cdist(points, points, "sqeuclidean")
    return np.exp(-squares / (2 * length_scale**2)) + JITTER * np.eye(len(points))


def posterior_mean(kernel: Floats, counts: Ints, sums: Floats, variance: float) -> Floats:
    """Point i was observed `counts[i]` times with noise of this variance, for a total of `sums[i]`."""
    seen = counts > 0
    observed = kernel[np.ix_(seen, seen)] + np.diag(variance / counts[seen])
    return kernel[:, seen] @ solve(observed, sums[seen] / counts[seen], assume_a="pos")
