import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ilb
from ilb.pac.fw_gd import FrankWolfe, design_of
from ilb.pac.instances import Random

seeds = st.integers(0, 10**6)


class Hidden(ilb.PolicyClass):
    """A table behind nothing but an argmax."""

    def __init__(self, table, actions):
        self.inner, self.calls = ilb.PolicyTable(table, actions), 0
        self.actions, self.log_size, self.contexts = actions, self.inner.log_size, self.inner.contexts

    def argmax(self, contexts, scores):
        self.calls += 1
        return self.inner.argmax(contexts, scores)

    def act(self, policy, contexts):
        return self.inner.act(policy, contexts)


def oracle_of(policies):
    mass = np.full(policies.contexts, 1 / policies.contexts)
    return ilb.PacInstance(mass, np.zeros((policies.contexts, policies.actions)), policies).oracle()


@given(seeds, st.sampled_from(["hidden", "listed", "all"]))
def test_ranking_gives_every_policy_once_despite_ties(seed, kind):
    rng = np.random.default_rng(seed)
    table = (
        np.array(list(itertools.product(range(3), repeat=4)))
        if kind == "all"
        else rng.integers(3, size=(30, 4))
    )
    policies = {
        "hidden": Hidden(table, 3),
        "listed": ilb.PolicyTable(table, 3),
        "all": ilb.AllPolicies(4, 3),
    }[kind]
    scores = rng.integers(-1, 2, size=(4, 3)).astype(float)
    found = list(oracle_of(policies).ranked(scores))
    assert sorted(tuple(f.actions) for f in found) == sorted(set(map(tuple, table)))
    values = scores[np.arange(4), np.unique(table, axis=0)].sum(axis=1)
    assert [f.value for f in found] == sorted(values, reverse=True)


def test_excluding_fifty_of_a_trillion_policies_takes_about_fifty_calls():
    oracle = oracle_of(ilb.AllPolicies(20, 4))
    scores = np.random.default_rng(0).random((20, 4))
    top = list(itertools.islice(oracle.ranked(scores), 51))
    oracle.calls = 0
    assert (
        oracle.best_outside(scores, oracle.identities([f.policy for f in top[:50]])).policy == top[50].policy
    )
    assert oracle.calls <= 60


@pytest.mark.parametrize("kind", [ilb.Anytime, ilb.Coda])
def test_a_class_with_only_an_oracle_is_solved_and_its_calls_counted(kind):
    from ilb.pac.simulator import simulate

    listed = Random(6, 3, 25).sample(np.random.default_rng(1))
    policies = Hidden(np.repeat(listed.policies.rows, 2, axis=0), 3)
    instance = ilb.PacInstance(listed.context_probabilities, listed.means, policies)
    assert instance.best_policy == 2 * listed.best_policy
    policies.calls = 0
    experiment = kind(ilb.PacProblem(policies, epsilon=0, delta=0.01, reward_range=(0, 1), budget=10**10))
    simulate(instance, experiment, np.random.default_rng(0))
    assert experiment.status.reason == "certified"
    assert experiment.status.oracle_calls == policies.calls
    assert instance.gap(experiment.status.leader) == 0
    with pytest.raises(ilb.NotApplicable, match="oracle"):
        ilb.rho(instance)


@pytest.mark.parametrize("iterations", [1, 200])
def test_fw_gd_meets_every_constraint_and_nears_the_optimum(iterations):
    instance = Random(8, 4, 300).sample(np.random.default_rng(2))
    oracle, best, rows = instance.oracle(), instance.best_actions, np.arange(8)
    gaps = (instance.means[rows, best][:, None] - instance.means) / 8
    found = FrankWolfe(oracle, instance.best_policy, gaps, {}, 0.01, 10.0).solve(0.05, iterations)
    design = design_of(oracle.acts(found.support), best, found.weights, 4)
    table = oracle.table[oracle.members != instance.best_policy]
    own = dict(zip(found.support, found.gammas, strict=True))
    gammas = np.array([own.get(k, found.shared_gamma) for k in oracle.members if k != instance.best_policy])
    variances = ((1 / design[rows, table] + 1 / design[rows, best]) * (table != best)).mean(axis=1)
    margins = 0.01 + gaps[rows, table].sum(axis=1) / 4
    assert (gammas * variances + 10 / (gammas * found.samples) <= margins).all()
    if iterations > 1:
        from ilb.numerics.allocation import allocate

        least = 40 * allocate(table, best, margins**-2.0, np.full(8, 1 / 8), np.ones((8, 4)), 1e-4).lower
        assert least <= found.samples <= 1.1 * least
        assert found.duality_gap < 0.05
        assert len(found.support) < 100


def test_linear_policies_cover_the_directions():
    angles = np.linspace(0, 2 * np.pi, 7)[:-1]
    features = np.column_stack([np.cos(angles), np.sin(angles)])[None]
    assert set(ilb.LinearPolicies(features, 12).table(np.array([0])).ravel()) == set(range(6))
    cover = ilb.LinearPolicies(np.ones((1, 2, 3)), 1000).directions
    probes = np.random.default_rng(0).normal(size=(200, 3))
    assert ((probes / np.linalg.norm(probes, axis=1, keepdims=True)) @ cover.T).max(axis=1).min() > np.cos(
        0.2
    )
    mapped = ilb.LinearPolicies(lambda x: np.stack([x, -x], axis=1), [[1.0, 0.0]], actions=2, d=2)
    assert mapped.act(0, np.array([[1.0, 5.0], [-1.0, 5.0]])).tolist() == [0, 1]
