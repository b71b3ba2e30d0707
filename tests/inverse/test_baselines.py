"""The strongest baselines, each against an answer that is found another way."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import ilb
from ilb import BestReward, Decisions, Demonstration


def test_guha_every_solves_its_weighted_equations():
    arms = np.random.default_rng(0).normal(size=(9, 3))
    eliminated = np.array([1, 2, 2, 3, 3, 4, 4, 0, 0])
    # Of the two active arms one is the best, and the other about 1/16 behind.
    gaps = np.array([3 / 4, 3 / 4, 3 / 8, 3 / 8, 3 / 16, 3 / 16, 1 / 32, 1 / 32])
    weights = np.array([4, 4, 8, 8, 16, 16, 32, 32]) / 32
    wanted = minimize(lambda theta: np.sum((weights * (arms[1:] @ theta - 0.9 + gaps)) ** 2), np.zeros(3)).x
    found = ilb.GuhaEvery()(Demonstration(arms, [0], [1]), BestReward(1, 0.2), {"eliminated": eliminated})
    assert found.theta == pytest.approx(wanted, abs=1e-4)


def test_guha_every_recovers_theta_from_arms_in_the_middles_of_their_bands():
    arms = np.array([[-1, 5], [1 - 3 / 4, 0.5], [1 - 3 / 8, -0.7], [1, 0.2]])
    log = Demonstration(arms, [0], [1])
    found = ilb.GuhaEvery()(log, BestReward(1), {"eliminated": np.array([1, 2, 3, 0])})
    assert found.theta == pytest.approx([1, 0])
    with pytest.raises(ilb.NotApplicable, match="after phase 1"):
        ilb.GuhaEvery()(log, BestReward(1), {"eliminated": np.array([1, 0, 0, 0])})


def test_mean_pull_worked_by_hand():
    # The weights are 3 and 4, and the best arm along (3, 4) was never pulled.
    log = Demonstration([[1.0, 0], [0, 1], [1, 1]], [0, 1], [81, 256])
    assert ilb.MeanPull()(log, BestReward(14), {}).theta == pytest.approx([6, 8])
    for best in (None, BestReward(-1)):
        found = ilb.MeanPull()(log, best, {})
        assert (found.verdict, found.theta.tolist()) == ("ranking_only", pytest.approx([0.6, 0.8]))
    balanced = Demonstration([[1.0], [-1]], [0, 1], [5, 5])
    assert ilb.MeanPull()(balanced, BestReward(1), {}).verdict == "not_identifiable"


def test_logit_late_maximises_the_likelihood_of_each_sessions_second_half():
    rng = np.random.default_rng(1)
    offers = rng.normal(size=(301, 4, 2))
    chosen = np.argmax(offers @ [1, -0.5] + rng.gumbel(size=(301, 4)), axis=1)
    late = np.r_[50:101, 201:301]

    def loss(theta):
        scores = offers[late] @ theta
        return np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(late)), chosen[late]])

    log = Decisions(offers.reshape(-1, 2), np.arange(302) * 4, chosen, session=np.repeat([0, 1], [101, 200]))
    assert ilb.LogitLate()(log, None, {}).theta == pytest.approx(minimize(loss, np.zeros(2)).x, abs=1e-4)


def test_logit_late_cuts_a_run_of_pulls_in_two():
    # The last 40 pulls are 10 of the first arm and 30 of the second.
    log = Demonstration([[0.0], [1]], [0, 1], [50, 30])
    assert ilb.LogitLate()(log, None, {}).theta == pytest.approx([np.log(3)])
