"""The optimisers beside general-purpose solvers."""

from collections.abc import Iterator
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog

import ilb
from benchmarks.speed.learners import play
from benchmarks.speed.timing import Line, timed
from ilb import LinUCB, LpUnified, Sphere
from ilb.numerics.design import g_optimal


def cvxpy_design(arms: np.ndarray) -> np.ndarray:
    d = arms.shape[1]
    weights = cp.Variable(len(arms), nonneg=True)
    matrix = cp.reshape(np.einsum("ij,ik->jki", arms, arms).reshape(d * d, -1) @ weights, (d, d), order="C")
    cp.Problem(cp.Maximize(cp.log_det(matrix)), [cp.sum(weights) == 1]).solve(cp.CLARABEL)
    return weights.value


def design_lines() -> Iterator[Line]:
    for d in (8, 16):
        arms = Sphere(d).sample(np.random.default_rng(0)).arms
        ours, design = timed(partial(g_optimal, arms), 20)
        theirs, weights = timed(partial(cvxpy_design, arms), 2)
        largest = [
            np.sum(arms @ np.linalg.inv((arms.T * w) @ arms) * arms, axis=1).max() for w in (design, weights)
        ]
        work = f"G-optimal design, 4,000 arms, d = {d}"
        yield Line(
            work, "CVXPY, Clarabel", ours, theirs, 100, max(largest) <= d * 1.001, "both within 10⁻³ of d"
        )


def lp_line() -> Line:
    instance = Sphere().sample(np.random.default_rng(0))
    pulls, mu, d = play(LinUCB(), instance, 10**5), float(instance.means.max()), 8
    log = ilb.Demonstration.from_pulls(instance.arms, pulls)
    # A copy each time, so that nothing cached on the log is reused.
    ours, estimate = timed(
        lambda: LpUnified()(ilb.Demonstration(log.arms, log.pulled, log.counts), ilb.BestReward(mu), {}), 10
    )

    rows = instance.arms[pulls]
    outer = np.einsum("ti,tj->tij", rows, rows)
    squares = np.einsum(
        "ti,tij,tj->t", rows, np.linalg.inv(np.eye(d) + np.cumsum(outer, axis=0) - outer), rows
    )
    widths = np.sqrt(np.maximum(d * squares, d * d / np.arange(1, len(rows) + 1)))
    matrix = np.block([[-rows, -widths[:, None]], [rows, np.zeros((len(rows), 1))]])
    bounds = [(None, None)] * d + [(0, None)]
    theirs, result = timed(
        lambda: linprog(np.eye(d + 1)[d], matrix, np.repeat([-mu, mu], len(rows)), bounds=bounds), 2
    )
    same = abs(estimate.diagnostics["constant"] / result.fun - 1) < 1e-6
    return Line(
        "`lp_unified`, LinUCB log of 10⁵ rounds",
        "HiGHS, all rows",
        ours,
        theirs,
        30,
        same,
        "the same C to 10⁻⁶",
    )


def cvxpy_rho(mass: np.ndarray, means: np.ndarray, table: np.ndarray) -> float:
    contexts, actions = means.shape
    values = means[np.arange(contexts), table] @ mass
    best = int(values.argmax())
    chosen = np.eye(actions)[table]
    differs = np.delete(np.abs(chosen - chosen[best]) * mass[:, None], best, axis=0).reshape(
        len(table) - 1, -1
    )
    weights = differs / np.delete(values[best] - values, best)[:, None] ** 2
    unit = weights.sum(axis=1).max()
    design = cp.Variable((contexts, actions))
    worst = cp.max(weights / unit @ cp.inv_pos(cp.vec(design, order="C")))
    return unit * cp.Problem(cp.Minimize(worst), [cp.sum(design, axis=1) == 1]).solve(cp.CLARABEL)


def rho_line() -> Line:
    rng = np.random.default_rng(0)
    mass, means, table = np.full(50, 1 / 50), rng.uniform(0.1, 0.9, (50, 5)), rng.integers(5, size=(1000, 50))
    ours, found = timed(
        lambda: ilb.rho(ilb.PacInstance(mass, means, ilb.PolicyTable(table)), tolerance=1e-3), 10
    )
    theirs, value = timed(partial(cvxpy_rho, mass, means, table), 2)
    work = "ρ, 1,000 policies, 50 contexts, 5 actions"
    return Line(
        work, "CVXPY, Clarabel", ours, theirs, 30, abs(found.value / value - 1) < 1e-3, "the same ρ to 0.1%"
    )


def lines() -> Iterator[Line]:
    yield from design_lines()
    yield lp_line()
    yield rho_line()
