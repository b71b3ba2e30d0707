import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ilb
from ilb.pac.instances import Hard, Linear, Random, Soare, Trivial

seeds = st.integers(0, 10**6)


def draw(source, seed=0):
    return source.sample(np.random.default_rng(seed))


def arms(*means):
    return ilb.PacInstance([1.0], [means], ilb.PolicyTable([[a] for a in range(len(means))]))


@pytest.mark.parametrize("m", [2, 8, 128])
def test_hard_instance_has_its_closed_form(m):
    found = ilb.rho(draw(Hard(m, 0.5)))
    assert found.value == pytest.approx(2 * m / 0.25) == found.uniform


def test_equal_gaps_have_their_closed_form():
    found = ilb.rho(arms(0.6, *[0.5] * 9))
    assert (found.value, found.uniform) == pytest.approx((1600, 2000), rel=1e-4)
    assert found.design[0, 0] == pytest.approx(0.25, rel=1e-2)


def test_soare_has_its_closed_form():
    w = 0.2
    exact = ((1 - math.cos(w) + math.sin(w)) / (2 - 2 * math.cos(w))) ** 2
    found = ilb.rho_lin(draw(Soare(2, w)))
    assert found.lower <= exact <= found.value <= 1.0001 * found.lower


@given(seeds, st.sampled_from([0, 0.1]))
def test_the_certificate_can_be_checked_by_hand(seed, epsilon):
    instance = draw(Random(4, 3, 12), seed)
    found, best, rows = ilb.rho(instance, epsilon), instance.best_actions, np.arange(4)
    demand = np.zeros((4, 3))
    for rival, dual in zip(found.rivals, found.duals, strict=True):
        gap = max((instance.means[rows, best] - instance.means[rows, rival]).mean(), epsilon)
        for c in np.flatnonzero(rival != best):
            demand[c, [rival[c], best[c]]] += dual / gap**2
    assert found.duals.sum() == pytest.approx(1)
    assert (np.sqrt(demand).sum(axis=1) ** 2).mean() == pytest.approx(found.lower)
    assert found.value <= 1.0001 * found.lower


@given(seeds, st.sampled_from([0, 0.03, 0.15]))
def test_the_trivial_class_agrees_with_its_listing(seed, epsilon):
    trivial = draw(Trivial(4, 3), seed)
    table = ilb.PolicyTable(list(itertools.product(range(3), repeat=4)))
    listed = ilb.PacInstance(trivial.context_probabilities, trivial.means, table)
    one, other = ilb.rho(trivial, epsilon), ilb.rho(listed, epsilon)
    assert (one.value, one.uniform) == pytest.approx((other.value, other.uniform), rel=2e-4)
    assert vars(ilb.disagreement(trivial, epsilon)) == pytest.approx(vars(ilb.disagreement(listed, epsilon)))


def test_the_full_trivial_class_is_bracketed():
    found = ilb.rho(draw(Trivial()), 0.05, tolerance=1e-3)
    assert found.value <= 1.001 * found.lower <= 1.001 * found.uniform <= 1.001 * 2 * 4 / 0.05**2


def test_one_hot_features_give_the_agnostic_value():
    plain = draw(Random(3, 3, 10))
    features = np.eye(9).reshape(3, 3, 9)
    linear = ilb.PacInstance(plain.context_probabilities, plain.means, plain.policies, features=features)
    assert ilb.rho_lin(linear).value == pytest.approx(ilb.rho(plain).value, rel=2e-4)


@pytest.mark.parametrize("seed", range(4))
def test_rho_lin_is_bracketed_and_ignores_the_basis(seed):
    instance = draw(Linear(), seed)
    found = ilb.rho_lin(instance, 0.05)
    assert found.value <= 1.0001 * found.lower <= ilb.rho(instance, 0.05).value
    redundant = instance.features @ np.random.default_rng(seed).normal(size=(3, 5)) * [1e4, 1, 1, 1e-4, 0]
    other = ilb.PacInstance([0.1] * 10, instance.means, instance.policies, noise=1, features=redundant)
    assert ilb.rho_lin(other, 0.05).value == pytest.approx(found.value, rel=2e-4)


def test_ties_lone_policies_and_impossible_contexts():
    assert ilb.rho(arms(0.5, 0.5)).value == math.inf
    assert ilb.rho(arms(0.5, 0.5), 0.1).value == pytest.approx(400)
    assert ilb.rho(arms(0.5)).value == 0
    policies = ilb.PolicyTable([[0, 0], [0, 1], [1, 1], [1, 1]])
    assert ilb.rho(ilb.PacInstance([1, 0], [[0.6, 0.5], [0, 1]], policies)).value == pytest.approx(400)


def test_disagreement_of_the_hard_instance():
    # Every rival is 2/m away with gap 1/m, and between them they differ everywhere.
    found = ilb.disagreement(draw(Hard(8, 0.5)), 0.05)
    assert (found.policy, found.cost_sensitive, found.uniform_gap) == pytest.approx((4, 8, 0.5))
    assert (found.policy_bound, found.cost_sensitive_bound) == pytest.approx((640, 640))


@given(seeds)
def test_the_disagreement_bounds_hold(seed):
    instance = draw(Trivial(3, 3), seed)
    found = ilb.disagreement(instance, 0.05)
    assert ilb.rho(instance, 0.05).lower <= min(found.policy_bound, found.cost_sensitive_bound)


def test_reference_values(shared_data):
    path = shared_data / "rho.json"
    for entry in json.loads(path.read_text())["instances"]:
        instance, epsilon = ilb.load_pac_instance(path, entry["name"])
        for key in {"rho", "rho_lin"} & entry.keys():
            found = getattr(ilb, key)(instance, epsilon)
            assert (found.value, found.uniform) == pytest.approx(
                (entry[key], entry[f"{key}_uniform"]), rel=2e-4
            )
