"""Catoni's robust mean, for many weighted samples at once."""

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats


@njit(cache=True, nogil=True)
def influence(values: Floats, weights: Floats, alpha: float, centre: float) -> tuple[float, float]:
    """Σ weights · ψ(α (values − centre)) for ψ(x) = sign(x) log(1 + |x| + x²/2), and the like sum of ψ′."""
    total = slope = 0.0
    for i in range(len(values)):
        x = alpha * (values[i] - centre)
        if x == 0:
            slope += weights[i]
        else:
            inner = abs(x) + x * x / 2
            total += weights[i] * np.sign(x) * np.log1p(inner)
            slope += weights[i] * (1 + abs(x)) / (1 + inner)
    return total, slope


@njit(cache=True, nogil=True)
def catoni(values: Floats, weights: Floats, alphas: Floats, levels: Floats, limit: float) -> Floats:
    """For each row j, the centre in [−limit, limit] at which the influence equals levels[j].

    Level 0 gives the estimate. A positive level gives a lower confidence bound, a negative one an upper.
    """
    roots = np.empty(len(values))
    for j in range(len(values)):
        # Most values are zero when two policies mostly agree.
        nonzero = values[j] != 0
        x, w = np.append(values[j][nonzero], 0.0), np.append(weights[nonzero], weights[~nonzero].sum())
        low, high = -limit, limit
        root = min(max(((x * w).sum() - levels[j] / alphas[j]) / w.sum(), low), high)
        for _ in range(200):
            total, slope = influence(x, w, alphas[j], root)
            if total > levels[j]:
                low = root
            else:
                high = root
            step = (total - levels[j]) / (alphas[j] * slope)
            if abs(step) <= 1e-12 * abs(root) + 1e-17 or high - low <= 1e-17:
                break
            root = root + step if low < root + step < high else (low + high) / 2
        roots[j] = root
    return roots


@njit(cache=True, nogil=True)
def pair_influences(values: Floats, challengers: Floats, weights: Floats, alpha: float) -> Floats:
    """The influence at zero of each row of `challengers` less each row of `values`."""
    result = np.empty((len(challengers), len(values)))
    for i in range(len(challengers)):
        for j in range(len(values)):
            result[i, j] = influence(challengers[i] - values[j], weights, alpha, 0.0)[0]
    return result
