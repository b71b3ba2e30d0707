import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from ilb.inverse.instances import sphere_points
from ilb.numerics.design import g_optimal


def leverages(arms, weights):
    return np.einsum("ij,jk,ik->i", arms, np.linalg.pinv(arms.T @ np.diag(weights) @ arms, 1e-12), arms)


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(0, 3), st.integers(1, 80))
def test_the_certificate_holds_in_the_span_of_the_arms(seed, rank, extra, count):
    rng = np.random.default_rng(seed)
    arms = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, rank + extra))
    weights = g_optimal(arms)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert leverages(arms, weights).max() <= min(rank, count) * 1.00101


def test_quadratic_regression_has_its_textbook_design():
    x = np.linspace(-1, 1, 21)
    weights = g_optimal(np.vander(x, 3), 1e-6)
    assert weights[[0, 10, 20]] == pytest.approx(1 / 3, abs=1e-5)


@pytest.mark.parametrize("d", [4, 16])
def test_rounding_does_not_pick_the_support_on_a_sphere(d):
    arms = sphere_points(np.random.default_rng(d), 1000, d, 2)
    turned = arms @ ortho_group.rvs(d, random_state=0)
    assert g_optimal(turned) == pytest.approx(g_optimal(arms), abs=1e-9)


def test_repeated_and_zero_arms():
    assert g_optimal(np.array([[0.0, 0], [1, 0], [1, 0], [0, 2]])) == pytest.approx([0, 0.5, 0, 0.5])
    assert g_optimal(np.zeros((3, 2))).tolist() == [1, 0, 0]
