"""Action probabilities per context that minimise the largest variance of a set of policy comparisons."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints

_WORKING_SET = 48


class Allocation(NamedTuple):
    """`design` achieves `upper`; the dual point `duals` proves that no design is below `lower`."""

    design: Floats
    duals: Floats
    lower: float
    upper: float


def pair_variances(left: Ints, right: Ints, per_action: Floats) -> Floats:
    """Σ_c (per_action[c, left[j, c]] + per_action[c, right[j, c]]) over the contexts where they differ."""
    left, right = np.atleast_2d(left), np.atleast_2d(right)
    return _pair_sums(left, right, per_action, np.zeros(np.broadcast_shapes(left.shape[:1], right.shape[:1])))


def cost_per_action(cost: Floats, design: Floats) -> Floats:
    """cost / design, where what costs nothing needs no probability."""
    with np.errstate(divide="ignore"):
        return np.divide(cost, design, out=np.zeros(design.shape), where=cost > 0)


def square_root_design(left: Ints, right: Ints, weights: Floats, variance: Floats) -> Floats:
    """The design that minimises the weighted sum of the variances; uniform where no pair differs."""
    left, right = np.broadcast_arrays(left, right)
    root = np.sqrt(_demand(np.array(left), np.array(right), weights, variance.shape[1]) * variance)
    root[root.sum(axis=1) == 0] = 1.0
    return root / root.sum(axis=1, keepdims=True)


def allocate(
    left: Ints,
    right: Ints,
    scale: Floats,
    mass: Floats,
    variance: Floats,
    tolerance: float,
    start: Floats | None = None,
    steps: int = 20_000,
) -> Allocation:
    """min over p of max over j of scale[j] · pair_variances(left, right, mass · variance / p)[j].

    `start` is a guess at the duals. Stops when upper ≤ (1 + tolerance) · lower, or after `steps`.
    """
    right = np.broadcast_to(right, left.shape)
    cost = mass[:, None] * variance
    duals = np.ones(len(scale)) if start is None else start.copy()
    active = np.arange(len(scale))
    if start is None and len(scale) > 2 * _WORKING_SET:
        # Few comparisons bind, so solve for the hardest and add those that the answer neglects.
        active = np.argsort(-scale * pair_variances(left, right, cost), kind="stable")[:_WORKING_SET]
    while True:
        partial = len(active) < len(scale)
        pair = left[active], right[active]
        slack = tolerance / 4 if partial else 0.0
        primal, dual, lower, upper = _ascend(
            *pair, scale[active], cost, duals[active], tolerance - 2 * slack, steps
        )
        design = square_root_design(*pair, primal * scale[active], variance)
        duals = np.zeros(len(scale))
        duals[active] = dual
        if not partial:
            return Allocation(design, duals, lower, upper)
        design = (1 - slack) * design + slack / design.shape[1]
        values = scale * pair_variances(left, right, cost / design)
        neglected = np.setdiff1d(np.flatnonzero(values > (1 + tolerance) * lower), active)
        if not len(neglected):
            return Allocation(design, duals, lower, float(values.max()))
        added = neglected[np.argsort(-values[neglected], kind="stable")[: len(active)]]
        duals[added] = 0.01 / len(added)
        active = np.concatenate([active, added])


@njit(cache=True, nogil=True)
def _pair_sums(left: Ints, right: Ints, per_action: Floats, sums: Floats) -> Floats:
    """One side may have a single row, which serves every pair."""
    for j in range(len(sums)):
        one, other = left[j % len(left)], right[j % len(right)]
        for c in range(len(per_action)):
            if one[c] != other[c]:
                sums[j] += per_action[c, one[c]] + per_action[c, other[c]]
    return sums


@njit(cache=True, nogil=True)
def _demand(left: Ints, right: Ints, weights: Floats, actions: int) -> Floats:
    demand = np.zeros((left.shape[1], actions))
    for j in range(left.shape[0]):
        for c in range(left.shape[1]):
            if left[j, c] != right[j, c]:
                demand[c, left[j, c]] += weights[j]
                demand[c, right[j, c]] += weights[j]
    return demand


@njit(cache=True, nogil=True)
def _ascend(
    left: Ints, right: Ints, scale: Floats, cost: Floats, start: Floats, tolerance: float, steps: int
) -> tuple[Floats, Floats, float, float]:
    """Multiplicative ascent with momentum on the dual, Σ_c (Σ_a √(cost · demand))².

    Returns the duals whose design is best, the duals whose value is best, and the two bounds.
    """
    pairs, (contexts, actions) = len(scale), cost.shape
    ends, cells = _disagreements(left, right, actions)
    # A dual that has died out takes long to return; this floor costs a tenth of the tolerance.
    floor = 0.1 * tolerance / pairs
    duals = np.maximum(start / max(start.sum(), 1e-300), floor)
    duals /= duals.sum()
    best_primal, best_dual, lower, upper = duals.copy(), duals.copy(), 0.0, np.inf
    work, values, velocity = np.empty(contexts * actions), np.empty(pairs), np.zeros(pairs)
    previous, run = 0.0, 0
    for _ in range(steps):
        dual = _evaluate(ends, cells, duals, scale, cost, work, values)
        if values.max() < upper:
            upper, best_primal = values.max(), duals.copy()
        if dual > lower:
            lower, best_dual = dual, duals.copy()
        if upper <= (1 + tolerance) * lower:
            break
        run = run + 1 if dual >= previous else 0
        previous = dual
        for j in range(pairs):
            step = 1.5 * np.log(max(values[j] / dual, 1e-3)) + run / (run + 3) * velocity[j]
            velocity[j] = min(max(step, -3.0), 3.0)
            duals[j] *= np.exp(velocity[j])
        duals /= duals.sum()
        for j in range(pairs):
            if duals[j] < floor:
                duals[j], velocity[j] = floor, 0.0
        duals /= duals.sum()
    return best_primal, best_dual, lower, upper


@njit(cache=True, nogil=True)
def _disagreements(left: Ints, right: Ints, actions: int) -> tuple[Ints, np.ndarray]:
    """`cells[ends[j] : ends[j + 1]]` are the contexts and actions, flattened, in which pair j differs."""
    pairs, contexts = left.shape
    ends = np.zeros(pairs + 1, np.int64)
    cells = np.empty(2 * (left != right).sum(), np.uint32)
    for j in range(pairs):
        end = ends[j]
        for c in range(contexts):
            if left[j, c] != right[j, c]:
                cells[end], cells[end + 1] = c * actions + left[j, c], c * actions + right[j, c]
                end += 2
        ends[j + 1] = end
    return ends, cells


@njit(cache=True, nogil=True)
def _evaluate(
    ends: Ints, cells: np.ndarray, duals: Floats, scale: Floats, cost: Floats, work: Floats, values: Floats
) -> float:
    """The dual's value. Puts each pair's scaled variance under the duals' design in `values`."""
    pairs, (contexts, actions) = len(scale), cost.shape
    work[:] = 0.0
    for j in range(pairs):
        weight = duals[j] * scale[j]
        for i in range(ends[j], ends[j + 1]):
            work[cells[i]] += weight
    dual = 0.0
    for c in range(contexts):
        total = 0.0
        for a in range(actions):
            work[c * actions + a] = np.sqrt(work[c * actions + a] * cost[c, a])
            total += work[c * actions + a]
        dual += total * total
        for a in range(actions):
            if work[c * actions + a] > 0:
                work[c * actions + a] = cost[c, a] * total / work[c * actions + a]
    for j in range(pairs):
        total = 0.0
        for i in range(ends[j], ends[j + 1]):
            total += work[cells[i]]
        values[j] = scale[j] * total
    return dual
