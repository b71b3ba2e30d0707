import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilb.pac.betting import STAKES, Tallies, settle


def winnings(probabilities, baselines, action, reward, noise=0.0):
    """One round's log wealth against action 1, with action 0 leading, at every stake."""
    counts = np.eye(3)[[action]]
    rows, logs = np.zeros(1, dtype=np.int64), np.zeros((1, 3, 12))
    seen = counts, counts * reward, 0 * counts, 0 * counts, np.full((1, 2), float(reward))
    settle(logs, Tallies(rows, probabilities[None], baselines[None], *seen), rows, STAKES[:12], noise)
    return logs[0, 1]


def test_a_bet_worked_by_hand():
    # At stake ½, a click for the leader's action makes X = −1 and pays 1.5.
    even, half = np.array([0.5, 0.5, 0.0]), np.full(3, 0.5)
    assert np.exp(winnings(even, half, 0, 1.0)[1]) == pytest.approx(1.5)
    assert np.exp(winnings(even, half, 1, 1.0)[1]) == pytest.approx(0.5)


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.02, 0.3, 1.0]))
def test_a_bet_is_fair_at_best_whatever_the_design_and_guesses(seed, noise):
    rng = np.random.default_rng(seed)
    design = rng.dirichlet([0.3] * 3) * 0.997 + 0.001
    baselines, means = rng.random(3), rng.random(3)
    nodes = np.linspace(-9, 9, 73)
    weights = np.exp(-(nodes**2) / 2)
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


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_sums_never_win_more_than_their_single_rewards(noise):
    rng, design, rows = np.random.default_rng(0), np.array([0.6, 0.4, 0.0]), np.zeros(1, dtype=np.int64)
    for action in 0, 1:
        rewards, guesses, counts = rng.normal(0.3, 0.05, 200), np.full(3, 0.3), np.eye(3)[[action]]
        single = sum(winnings(design, guesses, action, reward, noise) for reward in rewards)
        sums = 200 * counts, rewards.sum() * counts, 200 * rewards.var() * counts, 0 * counts
        tallies = Tallies(
            rows, design[None], guesses[None], *sums, np.array([[rewards.min(), rewards.max()]])
        )
        settle(logs := np.zeros((1, 3, 12)), tallies, rows, STAKES[:12], noise)
        assert (logs[0, 1] <= single + 1e-9).all() and logs[0, 1, 2:] == pytest.approx(single[2:], abs=0.2)
