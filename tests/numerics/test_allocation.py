import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from ilb.numerics.allocation import allocate, pair_variances
from ilb.numerics.catoni import catoni
from ilb.numerics.knapsack import hardest_choices
from ilb.numerics.linear_allocation import allocate_linear

seeds = st.integers(0, 10**6)


def test_two_arms_are_sampled_in_proportion_to_their_deviations():
    found = allocate(np.array([[0]]), np.array([1]), np.ones(1), np.ones(1), np.array([[1.0, 9.0]]), 1e-6)
    assert found.design[0] == pytest.approx([0.25, 0.75])
    assert found.upper == pytest.approx(16)


@pytest.mark.parametrize("pairs", [5, 400])
def test_the_bracket_closes_and_its_design_achieves_it(pairs):
    rng = np.random.default_rng(pairs)
    left, right = rng.integers(4, size=(pairs, 12)), rng.integers(4, size=12)
    scale, mass = rng.lognormal(size=pairs), rng.dirichlet(np.ones(12))
    found = allocate(left, right, scale, mass, np.ones((12, 4)), 1e-4)
    with np.errstate(divide="ignore"):
        achieved = (scale * pair_variances(left, right, mass[:, None] / found.design)).max()
    assert achieved == pytest.approx(found.upper)
    assert found.lower <= found.upper <= 1.0001 * found.lower


def test_linear_design_meets_the_kiefer_wolfowitz_value():
    arms = np.random.default_rng(0).normal(size=(30, 4))
    found = allocate_linear(arms[None], np.ones(1), arms, 1e-4)
    assert found.lower <= 4 <= found.upper <= 4.0005


@given(seeds, st.sampled_from([1e-6, 0.05]))
def test_knapsack_bounds_the_hardest_of_all_choices(seed, slack):
    rng = np.random.default_rng(seed)
    gaps, variances = rng.random((5, 3)) / 5, rng.lognormal(size=(5, 3))
    gaps[:, 0] = variances[:, 0] = 0

    def ratio(choices):
        rows = np.arange(5)
        return variances[rows, choices].sum(axis=1) / np.maximum(gaps[rows, choices].sum(axis=1), 0.2) ** 2

    hardest = ratio(np.array(list(itertools.product(range(3), repeat=5)))).max()
    choices, bound = hardest_choices(gaps, variances, 0.2, 0.8 * hardest, slack, 3)
    assert hardest * (1 - 1e-12) <= bound <= hardest * (1 + slack)
    assert ratio(choices)[0] >= hardest * (1 - slack)


@given(seeds, st.sampled_from([-3.0, 0.0, 3.0]))
def test_catoni_solves_its_equation_with_weights_as_repeats(seed, level):
    rng = np.random.default_rng(seed)
    values, weights = rng.standard_t(2, 20) * rng.integers(2, size=20), rng.integers(1, 5, 20)

    def excess(centre):
        x = 0.3 * (np.repeat(values, weights) - centre)
        return (np.sign(x) * np.log(1 + abs(x) + x**2 / 2)).sum() - level

    root = catoni(values[None], weights.astype(float), np.array([0.3]), np.array([level]), 100.0)[0]
    assert root == pytest.approx(brentq(excess, -100, 100), abs=1e-9)


def test_catoni_resists_an_outlier():
    values, weights = np.array([[1.0, 1e6]]), np.array([999.0, 1.0])
    assert catoni(values, weights, np.array([0.1]), np.zeros(1), 1e9)[0] == pytest.approx(1.2, abs=0.1)
