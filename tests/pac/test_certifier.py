import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import ilb
from ilb.pac import trial
from ilb.pac.algorithms.fixed_test import FixedTest
from ilb.pac.betting import Bets, Tallies
from ilb.pac.certifier import Observations, Period
from ilb.pac.instances import Clicks, Linear, Soare
from ilb.pac.simulator import simulate


def rows(source, algorithm, runs, delta=0.05):
    settings = trial.PacSettings(delta, source.epsilon, None, None, 10**12)
    worlds = (
        trial.setup(source, settings, lambda name, run=run: np.random.default_rng([run, *name.encode()]))
        for run in range(runs)
    )
    return [trial.score(world, algorithm)[0] for world in worlds]


def test_a_refuted_lead_is_the_root_of_the_average_wealth():
    won, stakes, shares = np.array([[6.0, 9.0, 2.0]]), np.array([[0.5, 0.1, 0.01]]), np.array([0.2, 0.3, 0.5])
    root = brentq(lambda x: (shares * np.exp(won) / (1 - stakes * x) ** 300).sum() - 40, -1, 1)
    [found] = Bets(won, 300 * stakes, 300.0, shares).refuted(math.log(40))
    assert root - 1e-12 <= found <= root + 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_the_average_wealth_is_fair_at_best_against_the_true_lead(seed):
    """Over every course of two rounds, whose designs and stakes differ."""
    rng = np.random.default_rng(seed)
    means, designs, guesses = rng.random(2), rng.dirichlet([1, 1], 2), rng.random((2, 2))
    periods = [Period(k, float(k), rng.random((1, 2)) / designs[k], 0.0) for k in range(2)]
    expected = 0.0
    for course in np.ndindex(2, 2, 2, 2):
        actions, rewards = np.array(course[:2]), np.array(course[2:])
        counts = np.eye(2)[actions]
        tallies = Tallies.plain(np.zeros(2, int), designs, guesses, counts, counts * rewards[:, None])
        problem = ilb.PacProblem(ilb.PolicyTable([[0], [1]]), epsilon=0, delta=0.05, reward_range=(0, 1))
        bets = ilb.Anytime(problem).certifier.standing(Observations(tallies, periods), 0).bets
        chance = np.prod(designs[[0, 1], actions] * np.where(rewards, means[actions], 1 - means[actions]))
        expected += chance * np.exp(bets.evidence(np.full(2, means[1] - means[0]))[0][1])
    assert 0.8 * bets.shares.sum() < expected <= bets.shares.sum() + 1e-9


def test_a_format_1_state_keeps_its_stakes_when_saved_again(tmp_path):
    ilb.save_state(
        ilb.load_state(Path(__file__).parents[1] / "fixtures/pac_state_v1.ilb"), tmp_path / "state"
    )
    old = ilb.load_state(tmp_path / "state")
    assert not old.averaged and ilb.Anytime(old.problem).averaged


def test_the_fixed_test_has_the_textbook_size_and_says_what_it_saw():
    # (z(1 − 0.05/3) + z(0.8))² · (0.012 · 0.988 + 0.01 · 0.99) / 0.002² in each of four groups.
    size = 4 * (2.12805 + 0.84162) ** 2 * 0.021756 / 0.002**2
    [row] = rows(Clicks(), FixedTest, 1)
    assert (row["samples"], row["sees"]) == (pytest.approx(size, rel=1e-4), "the true gap")


@pytest.mark.slow
def test_among_poor_arms_anytime_needs_under_half_the_fixed_tests_users():
    source = Clicks(rivals=1, others=14)
    found = rows(source, ilb.Anytime, 9)
    assert np.median([row["samples"] for row in found]) < 0.5 * rows(source, FixedTest, 1)[0]["samples"]


@pytest.mark.parametrize("source", [Soare(), Linear()], ids=repr)
def test_the_linear_test_is_near_its_lower_bound(source):
    found = rows(source, ilb.LinearAnytime, 7, 0.1)
    assert all(row["correct"] for row in found)
    assert np.median([row["samples"] / row["rho_lin"] for row in found]) < 25 * math.log(1 / 0.24)


def test_the_linear_test_withholds_a_certificate_from_rewards_that_are_not_linear():
    # The third arm looks like the mean of the others, and is the best by far.
    features, policies = [[[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]]], ilb.PolicyTable([[0], [1], [2]])
    goal = {"epsilon": 0, "delta": 0.1, "reward_range": (0, 1), "budget": 10**6}
    search = ilb.LinearAnytime(ilb.PacProblem(policies, context_probabilities=[1], features=features, **goal))
    with pytest.warns(UserWarning, match="not linear"):
        simulate(ilb.PacInstance([1.0], [[0.3, 0.29, 0.9]], policies), search, np.random.default_rng(0))
    assert search.status.reason == "budget" and "not linear" in search.status.withheld
