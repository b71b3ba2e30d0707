"""Linear programs with many rows and few variables, on OR-Tools' GLOP."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_matrix

from ilb.numerics.arrays import Floats, Ints

try:
    from ortools.linear_solver.python import model_builder_helper as ortools
except ImportError as error:
    if "highspy" not in sys.modules:
        raise
    raise ImportError(
        "OR-Tools clashes with the highspy that this process has loaded,"
        " as each brings its own HiGHS. Upgrade"
        f" highspy to 1.16.1 or later, or do not import it in the process that runs ilb ({error})"
    ) from error

# Rows are expected to be scaled so that a violation this small does not matter.
TOLERANCE = 1e-7
# The rows that join a working set at a time, for each variable.
ADDED = 3
INFEASIBLE = 2  # SciPy's status


def minimize(cost: Floats, rows: Floats, limits: Floats, lower: Floats, start: Ints) -> Floats | None:
    """Minimise cost·x subject to rows·x ≤ limits and x ≥ lower.

    The program must be bounded on the rows in `start`. Returns None if it is infeasible.
    """
    x = by_working_set(partial(_glop, cost, lower=lower), rows, limits, start, TOLERANCE)
    return _highs(cost, rows, limits, lower) if x is None else x


def by_working_set(
    solve: Callable[..., Floats | None], rows: Floats, limits: Floats, start: Ints, tolerance: float
) -> Floats | None:
    """Few rows bind, so `solve(rows, limits)` gets those in `start`, then the most violated in turns."""
    working = np.bincount(start, minlength=len(rows)) > 0
    while (x := solve(rows[working], limits[working])) is not None:
        violation = rows @ x - limits
        violated = np.flatnonzero((violation > tolerance) & ~working)
        if not len(violated):
            break
        working[violated[np.argsort(-violation[violated], kind="stable")[: ADDED * len(x)]]] = True
    return x


def _glop(cost: Floats, rows: Floats, limits: Floats, lower: Floats) -> Floats | None:
    """None unless GLOP reports an optimum and the residuals bear it out."""
    count, width = rows.shape
    matrix = csr_matrix(
        (rows.ravel(), np.tile(np.arange(width, dtype=np.int32), count), np.arange(0, rows.size + 1, width)),
        shape=rows.shape,
    )
    model = ortools.ModelBuilderHelper()
    model.fill_model_from_sparse_data(
        lower, np.full(width, np.inf), cost, np.full(count, -np.inf), limits, matrix
    )
    solver = ortools.ModelSolverHelper("glop")
    # These programs are small, dense and already scaled: presolve only costs time.
    solver.set_solver_specific_parameters("use_preprocessing:false use_scaling:false use_dual_simplex:true")
    solver.solve(model)
    if solver.status() != ortools.SolveStatus.OPTIMAL:
        return None
    x = solver.variable_values()
    return x if (rows @ x - limits).max() <= TOLERANCE else None


def _highs(cost: Floats, rows: Floats, limits: Floats, lower: Floats) -> Floats | None:
    result = linprog(cost, rows, limits, bounds=[(bound, None) for bound in lower])
    if result.status == INFEASIBLE:
        return None
    if not result.success:
        raise ArithmeticError(f"neither GLOP nor HiGHS solved the linear program: {result.message}")
    return result.x
