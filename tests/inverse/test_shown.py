"""`auto` names a learner, and passes a check, only where the log shows it."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp

import ilb
from ilb.inverse.metrics import direction_error

STANDING = "a standing preference"


def failed(answer):
    return [check.name for check in answer.checks if not check.passed]


def draws(rng, chances, rounds, repeat=0.0):
    pulls = rng.choice(len(chances), rounds, p=chances)
    for t in np.flatnonzero(rng.random(rounds - 1) < repeat):
        pulls[t + 1] = pulls[t]
    return pulls


def played(learner, source, rounds, seed=0):
    rng = np.random.default_rng(seed)
    bandit = source.sample(rng)
    world = ilb.Environment(bandit.means, 0.3, rng)
    learner.play(bandit.arms, world, rounds, rng)
    return bandit, world.log(bandit.arms)


@pytest.mark.parametrize("repeat", [0.0, 0.6])
@pytest.mark.parametrize("checks", [True, False])
def test_draws_from_fixed_chances_are_a_preference_in_the_order_of_the_counts(repeat, checks):
    pulls = draws(np.random.default_rng(1), [0.1, 0.45, 0.15, 0.3], 800, repeat)
    answer = ilb.Auto(checks)(ilb.Demonstration.from_pulls(np.eye(4), pulls), ilb.BestReward(1.0), {})
    assert (answer.verdict, answer.learner, failed(answer)) == ("ranking_only", STANDING, ["learning"])
    assert list(np.argsort(answer.theta)) == list(np.argsort(np.bincount(pulls)))


def test_94_to_6_is_a_preference():
    pulls = np.random.default_rng(0).permutation(["left"] * 94 + ["right"] * 6)
    answer = ilb.estimate(pd.DataFrame({"choice": pulls}))
    assert answer.learner == STANDING and list(answer.arms.sort_values("rank").arm) == ["left", "right"]


def panel(people=40, rounds=20):
    rng = np.random.default_rng(0)
    offers, tastes = rng.normal(size=(people, rounds, 3, 2)), rng.normal([-1, 0.7], size=(people, 2))
    utilities = np.einsum("ptkd,pd->ptk", offers, tastes) + rng.gumbel(size=offers.shape[:3])
    chosen, session = utilities.argmax(axis=2), np.repeat(np.arange(people), rounds)
    offsets = 3 * np.arange(people * rounds + 1)
    return offers, chosen, ilb.Decisions(offers.reshape(-1, 2), offsets, chosen.ravel(), session=session)


@pytest.mark.parametrize("per_session", [False, True])
def test_people_with_fixed_tastes_are_no_learner(per_session):
    assert ilb.Auto()(panel()[2], None, {"per_session": per_session}).learner == STANDING


def test_the_logits_errors_are_clustered_by_session():
    offers, chosen, log = panel()

    def by_person(theta):
        scores = offers @ theta
        return (np.take_along_axis(scores, chosen[..., None], 2)[..., 0] - logsumexp(scores, 2)).sum(axis=1)

    peak = minimize(lambda theta: -by_person(theta).sum(), np.zeros(2)).x
    scores = approx_fprime(peak, by_person, 1e-6)
    bread = np.linalg.inv(approx_fprime(peak, lambda at: approx_fprime(at, by_person, 1e-4).sum(0), 1e-4))
    errors = np.diff(ilb.Logit()(log, None, {}).theta_intervals).ravel() / (2 * 1.6449)
    assert errors == pytest.approx(np.sqrt(np.diag(bread @ scores.T @ scores @ bread)), rel=0.01)


def test_three_drawn_arms_do_not_take_turns():
    for seed in range(20):
        answer = ilb.Auto(False)(played(ilb.Thompson(), ilb.MultiArmed(3), 200, seed)[1], None, {})
        assert answer.learner != "successive elimination"


def test_totals_name_no_learner_and_get_no_scale():
    bandit, log = played(ilb.UCB(), ilb.MultiArmed(5), 20_000)
    totals = ilb.Demonstration(log.arms, np.arange(5), log.totals)
    answer = ilb.Auto()(totals, ilb.BestReward(bandit.means.max()), {"exploration_scale": 1.0})
    assert (answer.verdict, answer.learner, failed(answer)) == ("ranking_only", "", ["tested"])


def test_means_that_drift_within_sessions_fail_movement():
    rng, tables = np.random.default_rng(0), []
    for subject in range(12):
        means, values, choices = rng.normal(size=4), np.zeros(4), []
        for _ in range(150):
            choices.append(arm := np.argmax(values + 0.2 * rng.gumbel(size=4)))
            values[arm] += 0.5 * (means[arm] + 0.2 * rng.normal() - values[arm])
            means = 0.98 * means + 0.2 * rng.normal(size=4)
        tables.append(pd.DataFrame({"subject": subject, "trial": range(150), "choice": choices}))
    assert "movement" in failed(ilb.estimate(pd.concat(tables), session_column="subject"))


@pytest.mark.slow
def test_curved_rewards_are_not_ok_and_point_to_smooth():
    rng = np.random.default_rng(0)
    arms = rng.uniform(-1, 1, (30, 2))
    means = 1 - 2 * np.sum((arms - [0.3, 0.2]) ** 2, axis=1)
    world = ilb.Environment(means, 0.3, rng)
    ilb.Thompson().play(np.column_stack([arms, arms**2, np.ones(30)]), world, 1000, rng)
    answer = ilb.estimate(world.log(arms), best_reward=means.max())
    assert answer.verdict != "ok" and "method='smooth'" in str(answer)


def test_a_learner_that_ignores_the_features_shows_that_they_are_not_linear():
    rng = np.random.default_rng(0)
    arms = np.column_stack([np.linspace(-1, 1, 12), np.ones(12)])
    world = ilb.Environment(arms[:, 0] - 0.45 * arms[:, 0] ** 2, 0.1, rng)
    ilb.UCB().play(arms, world, 50_000, rng)
    answer = ilb.Auto(checks=False)(world.log(arms), ilb.BestReward(0.55), {})
    assert answer.verdict == "not_identifiable" and failed(answer) == ["residuals"]


@pytest.mark.slow
def test_many_features_are_tested_by_the_specialists_own_predictions():
    bandit, log = played(ilb.Thompson(), ilb.Sphere(d=36, arms=200), 8000)
    best = ilb.BestReward(bandit.means.max())
    sound = ilb.Auto()(log, best, {})
    assert sound.verdict == "ok" and [(c.name, c.passed) for c in sound.checks] == [
        ("movement", True),
        ("learning", True),
    ]
    rng = np.random.default_rng(1)
    world = ilb.Environment(bandit.arms @ rng.permutation(bandit.theta), 0.3, rng)
    ilb.Thompson().play(bandit.arms, world, 8000, rng)
    then = world.log(bandit.arms)
    both = ilb.Demonstration(log.arms, np.append(log.pulled, then.pulled), np.append(log.counts, then.counts))
    assert ilb.Auto()(both, best, {}).verdict != "ok"


def test_the_uniform_chance_is_that_of_all_arms():
    figures = ilb.Auto()(played(ilb.Thompson(), ilb.Sphere(d=4, arms=100), 2000)[1], None, {}).diagnostics
    assert np.exp(figures["log_chance_uniform"]) == pytest.approx(1 / 100)


def test_a_change_of_taste_comes_with_theta_on_either_side():
    rng, tastes = np.random.default_rng(0), np.array([[0.8, -0.6, 0.0], [0.0, 0.6, 0.8]])
    offers = rng.normal(size=(1000, 4, 3))
    utilities = np.einsum("tkd,td->tk", offers, 2 * tastes.repeat(500, axis=0)) + rng.gumbel(size=(1000, 4))
    log = ilb.Decisions(offers.reshape(-1, 3), 4 * np.arange(1001), utilities.argmax(axis=1))
    change = ilb.Auto()(log, None, {}).change
    assert 440 < change.round < 580
    assert direction_error(change.before, tastes[0]) < 0.2 > direction_error(change.after, tastes[1])
