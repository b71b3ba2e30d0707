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
    answer = ilb.Auto()(world.log(arms), ilb.BestReward(0.55), {})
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
    assert ilb.Auto()(joined(log, world.log(bandit.arms)), best, {}).verdict != "ok"


def test_the_uniform_chance_is_that_of_all_arms():
    figures = ilb.Auto()(played(ilb.Thompson(), ilb.Sphere(d=4, arms=100), 2000)[1], None, {}).diagnostics
    assert np.exp(figures["log_chance_uniform"]) == pytest.approx(1 / 100)


def test_a_change_of_taste_comes_with_theta_on_either_side():
    rng, tastes = np.random.default_rng(0), np.array([[0.8, -0.6, 0.0], [0.0, 0.6, 0.8]])
    offers = rng.normal(size=(1000, 4, 3))
    utilities = np.einsum("tkd,td->tk", offers, 2 * tastes.repeat(500, axis=0)) + rng.gumbel(size=(1000, 4))
    log = ilb.Decisions(offers.reshape(-1, 3), 4 * np.arange(1001), utilities.argmax(axis=1))
    answer = ilb.Auto()(log, None, {})
    assert answer.theta is None and answer.best_fit is None
    change = answer.change
    assert 440 < change.round < 580
    assert direction_error(change.before, tastes[0]) < 0.2 > direction_error(change.after, tastes[1])


def joined(first, second):
    pulled, counts = np.append(first.pulled, second.pulled), np.append(first.counts, second.counts)
    return ilb.Demonstration(first.arms, pulled, counts)


class Turning(ilb.Environment):
    """Pays by `later` from round `turn` on."""

    def __init__(self, means, later, turn, rng):
        super().__init__(means, 0.2, rng)
        self.later, self.turn = later, turn

    def pull_many(self, arms, counts=None):
        if self.rounds >= self.turn:
            self._levels = self.later
        return super().pull_many(arms, counts)


@pytest.mark.slow
@pytest.mark.parametrize("turn", [4000, np.inf])
def test_a_log_too_long_for_the_filter_is_tested_by_its_first_half(turn):
    means = np.linspace(0, 1, 8)
    world = Turning(means, means[::-1], turn, np.random.default_rng(0))
    pulls, sums = np.ones(8), world.pull_many(np.arange(8))
    for t in range(8, 8000):
        arm = np.argmax(sums / pulls + np.sqrt(2 * np.log(t) / pulls))
        pulls[arm], sums[arm] = pulls[arm] + 1, sums[arm] + world.pull(arm)
    answer = ilb.Auto()(world.log(np.eye(8)), None, {})
    assert ("movement" in failed(answer), answer.theta is None) == (turn < 8000, turn < 8000)


def test_cuts_that_follow_two_tastes_give_no_third_one():
    learner, caught = ilb.PhasedElimination(), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        bandit, other = (ilb.Sphere(d=4, arms=300).sample(rng) for _ in range(2))
        world = Turning(bandit.means, bandit.arms @ other.theta, learner.phase_length(1, 4) * 2, rng)
        learner.play(bandit.arms, world, None, rng)
        answer = ilb.Auto(checks=False)(world.log(bandit.arms), None, {})
        caught += "movement" in failed(answer)
        if not failed(answer) and answer.theta is not None:
            assert direction_error(answer.theta, bandit.theta) < 0.5
    assert caught


@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_noisy_cuts_are_no_change_of_taste(scale):
    for seed in range(5):
        log = played(ilb.PhasedElimination(scale=scale), ilb.Sphere(d=4, arms=300), None, seed)[1]
        assert ("movement", True) in [(c.name, c.passed) for c in ilb.Auto()(log, None, {}).checks]


@pytest.mark.slow
def test_ucb_on_a_few_arms_with_features_is_not_taken_for_a_linear_learner():
    for seed in range(6):
        answer = ilb.Auto()(played(ilb.UCB(), ilb.Sphere(d=3, arms=12), 1500, seed)[1], None, {})
        assert answer.learner == "an upper-confidence-bound learner that ignores the features"


@pytest.mark.slow
def test_smooth_refuses_a_log_of_two_tastes():
    rng = np.random.default_rng(0)
    arms, logs = rng.uniform(-1, 1, (30, 2)), []
    for peak in (0.5, -0.5):
        world = ilb.Environment(2 - np.sum((arms - peak) ** 2, axis=1), 0.2, rng)
        ilb.KernelThompson().play(arms, world, 600, rng)
        logs.append(world.log(arms))
    assert failed(ilb.Smooth()(logs[0], None, {})) == []
    answer = ilb.Smooth()(joined(*logs), None, {})
    assert (answer.verdict, failed(answer)) == ("not_identifiable", ["movement"])


@pytest.mark.parametrize("baseline", [0.0, 1.0])
def test_known_rewards_that_contradict_each_other_set_no_scale(baseline):
    bandit, log = played(ilb.PhasedElimination(), ilb.Sphere(d=4, arms=300), None)
    worst, means = int(np.argmin(bandit.means)), bandit.means + baseline
    answer = ilb.Auto()(log, ilb.BestReward(means.max()), {"known_reward": (worst, means[worst])})
    assert (answer.verdict == "ok", "baseline" in answer.reason) == (not baseline, bool(baseline))


@pytest.mark.slow
def test_a_learner_that_fits_a_baseline_which_the_features_lack_gets_no_scale():
    rng = np.random.default_rng([0, 30])
    bandit = ilb.Sphere(d=4, arms=30).sample(rng)
    world = ilb.Environment(bandit.means + 1, 0.3, rng)
    ilb.LinUCB().play(np.column_stack([bandit.arms, np.ones(30)]), world, 3000, rng)
    answer = ilb.Auto()(world.log(bandit.arms), ilb.BestReward(bandit.means.max() + 1), {})
    assert answer.verdict == "ranking_only" and "baseline" in answer.reason
    assert direction_error(answer.theta, bandit.theta) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("size", [20, 100])
def test_a_turn_on_fixed_arms_is_not_taken_for_a_learner_in_batches(size):
    rng, tastes = np.random.default_rng(1), np.array([[0.8, 0.5, -0.33], [-0.6, 0.7, 0.39]])
    arms = rng.normal(size=(size, 3))
    arms /= np.linalg.norm(arms, axis=1, keepdims=True)
    utilities = 8 * tastes.repeat(1000, axis=0) @ arms.T + rng.gumbel(size=(2000, size))
    change = ilb.Auto()(ilb.Demonstration.from_pulls(arms, utilities.argmax(axis=1)), None, {}).change
    assert 900 < change.round < 1100
    assert direction_error(change.before, tastes[0]) < 0.2 > direction_error(change.after, tastes[1])
