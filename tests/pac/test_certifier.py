import math
import warnings

import numpy as np
import pytest

import ilb
from ilb.pac import trial
from ilb.pac.algorithms.fixed_test import FixedTest
from ilb.pac.betting import SHARES, STAKES, Tallies, evidence, settle
from ilb.pac.certifier import Observations
from ilb.pac.instances import Clicks, Linear, Soare
from ilb.pac.simulator import simulate


def rows(source, algorithm, runs, delta=0.05):
    settings = trial.PacSettings(delta, source.epsilon, None, None, 10**12)
    worlds = (
        trial.setup(source, settings, lambda name, run=run: np.random.default_rng([run, *name.encode()]))
        for run in range(runs)
    )
    return [trial.score(world, algorithm)[0] for world in worlds]


@pytest.mark.parametrize("seed", range(5))
def test_the_average_wealth_is_fair_at_best_against_the_mean_lead_under_drift(seed):
    """Over every course of two rounds, whose designs and means differ."""
    rng = np.random.default_rng(seed)
    means, designs, guesses = rng.random((2, 2)), rng.dirichlet([1, 1], 2), rng.random((2, 2))
    expected, rows = 0.0, np.zeros(2, int)
    for course in np.ndindex(2, 2, 2, 2):
        actions, rewards = np.array(course[:2]), np.array(course[2:])
        counts, logs, taken = np.eye(2)[actions], np.zeros((1, 2, 8)), means[[0, 1], actions]
        settle(
            logs, Tallies.of(rows, designs, guesses, counts, counts * rewards[:, None]), rows, STAKES[:8], 0.0
        )
        chance = np.prod(designs[[0, 1], actions] * np.where(rewards, taken, 1 - taken))
        expected += chance * np.exp(evidence(logs[0, 1:], 2, np.diff(means.mean(axis=0)))[0][0])
    assert 0.8 * SHARES[:8].sum() < expected <= SHARES[:8].sum() + 1e-9


@pytest.mark.parametrize("policies", [ilb.PolicyTable([[0, 0], [1, 2], [2, 1]]), ilb.AllPolicies(2, 3)])
def test_what_a_certifier_keeps_changes_no_bound(policies):
    rng, problem = (
        np.random.default_rng(0),
        ilb.PacProblem(policies, epsilon=0, delta=0.1, reward_range=(0, 1)),
    )
    counts = rng.integers(50, size=(30, 3)).astype(float)
    seen = rng.dirichlet([5] * 3, 30), rng.random((30, 3)), counts, counts * rng.random((30, 3))
    tallies, search = Tallies.of(rng.integers(2, size=30), *seen), ilb.Anytime(problem)
    for entries in range(5, 31, 5):
        part, leader = (
            Observations(tallies.part(slice(entries))),
            search.oracle.best(rng.random((2, 3))).policy,
        )
        assert search.certifier.bound(part, leader) == ilb.Anytime(problem).certifier.bound(part, leader)


def test_a_rival_that_was_far_behind_can_come_back():
    rng, policies = np.random.default_rng(0), ilb.PolicyTable([[0], [1], [2]])
    search = ilb.Anytime(ilb.PacProblem(policies, epsilon=0, delta=0.05, reward_range=(0, 1)))
    while not search.status.stopped:
        rates = np.array([0.5, 0.49, 0.3 if search.samples < 3000 else 0.9])
        chances, size = search.ask([0])
        actions = rng.choice(3, size, p=chances[0])
        search.tell(0 * actions, actions, rng.random(size) < rates[actions])
    assert search.status.leader == 2 and "any drift" in search.status.assumes


@pytest.mark.parametrize("lookup", [True, False])
def test_a_batch_with_its_zeros_first_is_not_scored_in_part(lookup):
    rng, policies = np.random.default_rng(0), ilb.PolicyTable([[0], [1]])
    search = ilb.Anytime(ilb.PacProblem(policies, epsilon=0.05, delta=0.05, reward_range=(0, 1)))
    actions = rng.integers(2, size=4000)
    rewards = rng.random(4000) < np.array([0.2, 0.3])[actions]
    search.ask([0] if lookup else 0 * actions)
    search.tell(0 * actions[~rewards], actions[~rewards], rewards[~rewards])
    assert search.status.epsilon == 1
    search.tell(0 * actions[rewards], actions[rewards], rewards[rewards])
    assert (search.status.leader, search.status.reason) == (1, "certified")


@pytest.mark.slow
def test_the_samples_hardly_depend_on_the_rewards_unit():
    def samples(unit, seed):
        means, policies = (
            np.array([[0.5, 0.4, 0.35, 0.3, 0.2]]) / unit,
            ilb.PolicyTable(np.arange(5)[::-1, None]),
        )
        search = ilb.Anytime(
            ilb.PacProblem(policies, epsilon=0, delta=0.05, mean_range=(0, 1), noise=1 / unit)
        )
        simulate(ilb.PacInstance([1.0], means, policies, noise=1 / unit), search, np.random.default_rng(seed))
        return search.samples

    assert sum(samples(10, seed) for seed in range(12)) < 1.5 * sum(samples(1, seed) for seed in range(12))


def test_the_linear_test_looks_at_its_closest_rivals_own_action():
    # Soare's instance, but the near copy of the best arm earns 0.3 more than its features say.
    arms = np.vstack([np.eye(5), [np.cos(0.1), np.sin(0.1), 0, 0, 0]])
    means, policies = 2 * arms[:, 0] + 0.3 * np.eye(6)[5], ilb.PolicyTable(np.arange(6)[:, None])
    known = {"mean_range": (0, 3), "noise": 1.0, "context_probabilities": [1], "features": [arms]}
    for seed in range(5):
        search = ilb.LinearAnytime(ilb.PacProblem(policies, epsilon=0, delta=0.05, budget=10**4, **known))
        with warnings.catch_warnings(action="ignore"):
            simulate(
                ilb.PacInstance([1.0], [means], policies, noise=1.0), search, np.random.default_rng(seed)
            )
        assert search.status.reason == "budget" and "linear in the features" in search.status.assumes


def test_the_fixed_test_has_the_textbook_size_and_says_what_it_saw():
    # (z(1 − 0.05/3) + z(0.8))² · (0.012 · 0.988 + 0.01 · 0.99) / 0.002² in each of four groups.
    size = 4 * (2.12805 + 0.84162) ** 2 * 0.021756 / 0.002**2
    [row] = rows(Clicks(), FixedTest, 1)
    assert (row["samples"], row["sees"]) == (pytest.approx(size, rel=1e-4), "the true gap")


@pytest.mark.slow
def test_among_poor_arms_anytime_needs_fewer_than_the_fixed_tests_users():
    source = Clicks(rivals=1, others=14)
    found = rows(source, ilb.Anytime, 9)
    assert np.median([row["samples"] for row in found]) < 0.7 * rows(source, FixedTest, 1)[0]["samples"]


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
