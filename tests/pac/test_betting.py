import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilb.pac.betting import STAKES, Tallies, Wealth


def winnings(probabilities, baselines, action, reward, noise=0.0):
    """One round's log wealth against action 1, with action 0 leading, at every stake."""
    counts = np.eye(3)[[action]]
    tallies = Tallies.plain(
        np.zeros(1, dtype=np.int64), probabilities[None], baselines[None], counts, counts * reward
    )
    return Wealth(noise).against(tallies, np.zeros(1, dtype=np.int64), 10**6)[0, 1]


def test_a_bet_worked_by_hand():
    # At stake ½, a click for the leader's action makes X = −1 and pays 1.5.
    even, half = np.array([0.5, 0.5, 0.0]), np.full(3, 0.5)
    assert np.exp(winnings(even, half, 0, 1.0)[1]) == pytest.approx(1.5)
    assert np.exp(winnings(even, half, 1, 1.0)[1]) == pytest.approx(0.5)


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3]))
def test_a_bet_is_fair_at_best_whatever_the_design_and_guesses(seed, noise):
    rng = np.random.default_rng(seed)
    design = rng.dirichlet([0.3] * 3) * 0.997 + 0.001
    baselines, means = rng.random(3), rng.random(3)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    expected = 0.0
    for a, mean in enumerate(means):
        law = (
            zip(mean + noise * nodes, weights / weights.sum(), strict=True)
            if noise
            else [(0, 1 - mean), (1, mean)]
        )
        for reward, mass in law:
            expected = expected + design[a] * mass * np.exp(winnings(design, baselines, a, reward, noise))
    fair = 1 - STAKES[: len(expected)] * (means[1] - means[0])
    assert (expected <= fair + 1e-9).all()
    assert noise or expected == pytest.approx(fair)


def test_the_cache_equals_a_fresh_count_when_the_leader_changes():
    rng = np.random.default_rng(0)
    counts = rng.integers(5, size=(30, 3)).astype(float)
    design = rng.dirichlet([5] * 3, 30)
    tallies = Tallies.plain(
        rng.integers(4, size=30), design, rng.random((30, 3)), counts, counts * rng.random((30, 3))
    )
    wealth = Wealth(0.0)
    for entries in 10, 20, 30:
        part, leader = Tallies(*(column[:entries] for column in tallies)), rng.integers(3, size=4)
        assert np.array_equal(wealth.against(part, leader, 500), Wealth(0.0).against(part, leader, 500))
