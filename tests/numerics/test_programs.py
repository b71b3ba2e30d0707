import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, linprog, minimize

from ilb.numerics import lp
from ilb.numerics.bands import centre, least_constant
from ilb.numerics.leverage import leverage_at_last_pull


def program(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=4), rng.normal(size=(300, 4)), rng.uniform(0.5, 2, 300), np.full(4, -5.0)


@given(st.integers(0, 10**6))
def test_adding_rows_reaches_the_optimum_of_the_whole_program(seed):
    cost, rows, limits, lower = program(seed)
    x = lp.minimize(np.abs(cost), rows, limits, lower, np.arange(3))
    assert np.abs(cost) @ x == pytest.approx(linprog(np.abs(cost), rows, limits, bounds=(-5, None)).fun)


def test_scipy_takes_over_when_glop_finds_no_optimum():
    # The first row alone leaves the program unbounded.
    rows, limits = np.array([[-1.0], [1.0]]), np.array([0.0, 3.0])
    assert lp.minimize(np.array([-1.0]), rows, limits, np.array([-np.inf]), np.array([0])) == pytest.approx(
        [3]
    )


def test_an_infeasible_program_gives_none():
    assert lp.minimize(np.ones(1), np.array([[1.0]]), np.array([-1.0]), np.zeros(1), np.array([0])) is None


def test_the_least_constant_worked_by_hand():
    # x ≤ 1/2 from the second row, so the first needs 1 − C·0.25 ≤ 1/2.
    assert least_constant(np.array([[1.0], [2.0]]), np.array([0.25, 1.0]), 1, 1) == pytest.approx(2)


def test_upper_limits_alone_can_be_infeasible():
    assert least_constant(np.array([[1.0], [-1.0]]), np.ones(2), -1, -1) == np.inf


@given(st.integers(0, 10**6))
def test_the_centre_agrees_with_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    rows, widths = rng.normal(size=(12, 3)) + 1, rng.uniform(0.1, 1, 12)
    lows = 1 - 1.2 * least_constant(rows, widths, 1, 1) * widths
    scaled, middles = rows / ((1 - lows) / 2)[:, None], (1 + lows) / (1 - lows)
    reference = minimize(
        lambda x: np.sum((scaled @ x - middles) ** 2),
        np.zeros(3),
        constraints=LinearConstraint(rows, lows, 1),
        tol=1e-12,
    )
    assert centre(rows, lows, 1) == pytest.approx(reference.x, abs=1e-5)


@given(st.integers(0, 10**6))
def test_leverages_agree_with_inverting_at_every_round(seed):
    rng = np.random.default_rng(seed)
    arms, pulled, counts = rng.normal(size=(7, 3)), rng.integers(6, size=15), rng.integers(1, 6, 15)
    expected, matrix = np.full(7, np.nan), np.eye(3)
    for arm in np.repeat(pulled, counts):
        expected[arm] = arms[arm] @ np.linalg.solve(matrix, arms[arm])
        matrix += np.outer(arms[arm], arms[arm])
    assert leverage_at_last_pull(arms, pulled, counts) == pytest.approx(expected, nan_ok=True)
