"""Points x that keep every row·x inside a band of its own."""

from functools import partial

import numpy as np
from scipy.optimize import nnls

from ilb.numerics import lp
from ilb.numerics.arrays import Floats
from ilb.numerics.linalg import thin_svd

# Allowances for rounding, in half-widths of a band. The optimal set of an LP is often one point.
SLACKS = (1e-8, 1e-6, 1e-4)


def least_constant(rows: Floats, widths: Floats, low: float, high: float) -> float:
    """The least C ≥ 0 for which some x has low − C·widths ≤ rows·x ≤ high.

    Infinite when no x meets the upper limits.
    """
    basis = thin_svd(rows / widths[:, None])[0]
    # Measuring from a least-squares fit, in units of its misfit, keeps every number near one.
    fit = basis @ (basis.T @ (low / widths))
    below, above = low / widths - fit, high / widths - fit
    unit = np.abs(below).max()
    if unit <= 1e-12 * np.abs(fit).max():
        return 0.0
    count, rank = basis.shape
    basis = basis * np.sqrt(count)
    program = np.block([[-basis, -np.ones((count, 1))], [basis, np.zeros((count, 1))]])
    limits = np.concatenate((-below, above)) / unit
    tightest = np.argsort(limits.reshape(2, -1), kind="stable")[:, : 2 * rank + 2]
    start = (tightest + np.array([[0], [count]])).ravel()
    cost, lower = np.append(np.zeros(rank), 1.0), np.append(np.full(rank, -np.inf), 0.0)
    x = lp.minimize(cost, program, limits, lower, start)
    return np.inf if x is None else max(float(x[-1] * unit), 0.0)


def centre(rows: Floats, lows: Floats, high: float) -> Floats:
    """Of the x with lows ≤ rows·x ≤ high, the one nearest to the middles of the bands.

    Distance is the sum of squares, each row in units of its band. That point is unique in the span
    of the rows, so it depends on no solver, order of rows or choice of axes.
    """
    half = (high - lows) / 2
    basis, values, span = thin_svd(rows / half[:, None])
    middles = high / half - 1
    fit = basis.T @ middles
    misfit = basis @ fit - middles
    for slack in SLACKS:
        step = _shortest(np.vstack((basis, -basis)), np.concatenate((-misfit, misfit)) + 1 + slack)
        if step is not None:
            return span.T @ ((fit + step) / values)
    raise ArithmeticError("the bands have no common point")


def vertex(rows: Floats, lows: Floats, high: float) -> Floats:
    """Of the x with lows ≤ rows·x ≤ high, the one where the simplex method stops, given no objective."""
    count, d = rows.shape
    program, limits = np.vstack((-rows, rows)), np.append(-lows, np.full(count, high))
    x = lp.minimize(np.zeros(d), program, limits, np.full(d, -np.inf), np.arange(2 * count))
    if x is None:
        raise ArithmeticError("the bands have no common point")
    return x


def _shortest(rows: Floats, limits: Floats) -> Floats | None:
    """The shortest x with rows·x ≤ limits."""
    start = np.argsort(limits, kind="stable")[: lp.ADDED * rows.shape[1]]
    return lp.by_working_set(partial(_least_distance, unit=np.sqrt(len(rows))), rows, limits, start, 0.0)


def _least_distance(rows: Floats, limits: Floats, unit: float) -> Floats | None:
    """As in Lawson and Hanson."""
    system = -np.vstack((rows.T * unit, limits))
    target = np.append(np.zeros(rows.shape[1]), 1.0)
    try:
        residual = system @ nnls(system, target)[0] - target
    except RuntimeError:
        return None
    if residual[-1] > -1e-12:
        return None
    x = -unit * residual[:-1] / residual[-1]
    return x if (rows @ x - limits).max() <= 1e-6 else None
