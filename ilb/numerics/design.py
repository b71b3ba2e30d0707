"""G-optimal design by Frank–Wolfe with away steps, stopped on the Kiefer–Wolfowitz certificate."""

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.linalg import gram, thin_svd

# Leverages this close count as equal and the lowest index wins, so that rounding picks nothing.
TIE = 1e-9
STEPS_BETWEEN_CHECKS = 5_000
MAX_CHECKS = 2_000


def g_optimal(arms: Floats, tolerance: float = 1e-3) -> Floats:
    """Weights under which no arm's leverage exceeds rank × (1 + tolerance), in the arms' span.

    No design does better than rank. Every arm in the support reaches rank × (1 − tolerance).
    """
    points = thin_svd(arms)[0]
    rank = points.shape[1]
    weights = np.zeros(len(arms))
    if rank == 0:
        weights[0] = 1.0
        return weights
    columns = np.ascontiguousarray(points.T)
    weights[_pivots(columns.copy())] = 1 / rank
    for _ in range(MAX_CHECKS):
        # The certificate is recomputed from the weights, free of the error that updates gather.
        weights /= weights.sum()
        support = np.flatnonzero(weights)
        inverse = np.linalg.inv(gram(points[support], weights[support]))
        leverage = np.einsum("ij,ij->j", inverse @ columns, columns)
        if leverage.max() <= rank * (1 + tolerance) and leverage[support].min() >= rank * (1 - tolerance):
            return weights
        _improve(columns, weights, inverse, leverage, tolerance * (1 - 1e-6))
    raise ArithmeticError(f"the G-optimal design did not reach a tolerance of {tolerance}")


@njit(cache=True, nogil=True)
def _first_largest(values: Floats) -> int:
    # Non-negative floats are ordered as their bits are, and an integer maximum vectorises.
    bits = values.view(np.int64)
    top = np.zeros(1, dtype=np.int64)
    largest = 0
    for i in range(len(bits)):
        largest = max(largest, bits[i])
    top[0] = largest
    floor = top.view(np.float64)[0] * (1 - TIE)
    first = len(values) - 1
    for i in range(len(values)):
        first = min(first, i if values[i] >= floor else len(values))
    return first


@njit(cache=True, nogil=True)
def _pivots(columns: Floats) -> np.ndarray:
    """The columns that pivoted QR would pick. Overwrites its argument."""
    rank, count = columns.shape
    chosen = np.empty(rank, dtype=np.int64)
    lengths = np.zeros(count)
    for j in range(rank):
        for i in range(count):
            lengths[i] += columns[j, i] ** 2
    for k in range(rank):
        chosen[k] = _first_largest(lengths)
        unit = columns[:, chosen[k]] / np.sqrt(lengths[chosen[k]])
        along = np.dot(unit, columns)
        lengths[:] = 0.0
        for j in range(rank):
            for i in range(count):
                columns[j, i] -= unit[j] * along[i]
                lengths[i] += columns[j, i] ** 2
    return chosen


@njit(cache=True, nogil=True)
def _improve(columns: Floats, weights: Floats, inverse: Floats, leverage: Floats, tolerance: float) -> None:
    rank, count = columns.shape
    support = np.empty(count, dtype=np.int64)
    size = np.count_nonzero(weights)
    support[:size] = np.flatnonzero(weights)
    direction, along = np.empty(rank), np.empty(count)
    for _ in range(STEPS_BETWEEN_CHECKS):
        arm = _first_largest(leverage)
        slot, lowest = _first_lowest(leverage, support[:size], TIE * rank)
        excess, shortfall = leverage[arm] / rank - 1, 1 - lowest / rank
        if max(excess, shortfall) <= tolerance:
            return
        if shortfall > excess + TIE:
            arm = support[slot]
        g = leverage[arm]
        # The exact line search for log det, as the weight added before renormalising.
        added = (g - rank) / (g * (rank - 1)) if rank > 1 and g > 1 else -weights[arm]
        if weights[arm] == 0:
            support[size] = arm
            size += 1
        elif added <= -weights[arm]:
            added = -weights[arm]
            size -= 1
            support[slot] = support[size]
        weights[arm] += added
        for s in range(size):
            weights[support[s]] /= 1 + added
        _reweigh(columns, inverse, leverage, arm, added, direction, along)


@njit(cache=True, nogil=True)
def _first_lowest(leverage: Floats, support: Ints, tie: float) -> tuple[int, float]:
    lowest, slot = np.inf, -1
    for s in range(len(support)):
        lowest = min(lowest, leverage[support[s]])
    for s in range(len(support)):
        if leverage[support[s]] <= lowest + tie and (slot < 0 or support[s] < support[slot]):
            slot = s
    return slot, lowest


@njit(cache=True, nogil=True)
def _reweigh(
    columns: Floats,
    inverse: Floats,
    leverage: Floats,
    arm: int,
    added: float,
    direction: Floats,
    along: Floats,
) -> None:
    """Sherman–Morrison for weight added to one arm. `direction` and `along` are scratch."""
    rank, count = columns.shape
    for j in range(rank):
        direction[j] = 0.0
        for k in range(rank):
            direction[j] += inverse[j, k] * columns[k, arm]
    shrink = added / (1 + added * leverage[arm])
    for j in range(rank):
        for k in range(rank):
            inverse[j, k] = (1 + added) * (inverse[j, k] - shrink * direction[j] * direction[k])
    np.dot(direction, columns, along)
    for i in range(count):
        leverage[i] = (1 + added) * (leverage[i] - shrink * along[i] * along[i])
