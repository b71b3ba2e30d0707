"""`auto`, `cuts`, `switches` and `choices` on whole logs."""

import csv
import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from ilb.errors import InputError, NotApplicable
from ilb.inverse.demonstrators.linucb import LinUCB
from ilb.inverse.demonstrators.phased_elimination import PhasedElimination
from ilb.inverse.demonstrators.successive_elimination import SuccessiveElimination
from ilb.inverse.demonstrators.thompson import Thompson
from ilb.inverse.demonstrators.ucb import UCB
from ilb.inverse.environment import Environment
from ilb.inverse.estimators.auto import Auto
from ilb.inverse.estimators.choices import Choices
from ilb.inverse.estimators.cuts import Cuts
from ilb.inverse.estimators.forward import Forward
from ilb.inverse.estimators.guo import Guo
from ilb.inverse.estimators.switches import Switches
from ilb.inverse.estimators.top_arm import TopArm
from ilb.inverse.instances import MultiArmed, Sphere
from ilb.inverse.types import BestReward, Demonstration, Instance

NOISE = 0.2
SPHERE, ONE_HOT = Sphere(d=5, arms=400), MultiArmed(10)
HINTS = {"noise": NOISE, "exploration_scale": 1.0}
# Each learner, with the estimator that is meant for it and the name that it should be given.
CASES = [
    (SPHERE, PhasedElimination(), None, Cuts, "phased elimination"),
    (SPHERE, LinUCB(), 20_000, Switches, "a linear upper-confidence-bound learner"),
    (SPHERE, Thompson(), 20_000, Choices, "Thompson sampling"),
    (ONE_HOT, UCB(), 20_000, Switches, "an upper-confidence-bound learner"),
    (ONE_HOT, SuccessiveElimination(), 50_000, Cuts, "successive elimination"),
]
each_learner = pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[1]).__name__)


@cache
def play(source, learner, rounds, seed=0):
    """An instance, a log of it, its best reward, and what the baselines need."""
    rng = np.random.default_rng(seed)
    instance = source.sample(rng)
    environment = Environment(instance.means, NOISE, rng)
    facts = dict(learner.play(instance.arms, environment, rounds, rng) or {})
    pulled, counts, sums = environment._history()
    facts["rewards"] = np.bincount(pulled, sums, len(instance.arms))
    return instance, Demonstration(instance.arms, pulled, counts), BestReward(instance.means.max()), facts


def error(estimate, instance):
    return np.linalg.norm(estimate.theta - instance.theta) / np.linalg.norm(instance.theta)


def median_error(estimator, source, learner, rounds, hints=None, trials=7):
    runs = [play(source, learner, rounds, seed) for seed in range(trials)]
    return np.median(
        [
            error(estimator(log, best, facts if hints is None else hints), truth)
            for truth, log, best, facts in runs
        ]
    )


@each_learner
def test_auto_names_the_learner_and_answers_as_its_own_estimator(case):
    *setting, own, name = case
    for seed in range(7):
        _, log, best, _ = play(*setting, seed)
        estimate = Auto()(log, best, HINTS)
        assert (estimate.verdict, estimate.learner) == ("ok", name)
        figures = estimate.diagnostics
        assert all(check.passed for check in estimate.checks) and 0 < figures["explained"] <= 1
        assert figures.get("log_chance", 0) > figures.get("log_chance_uniform", -1)
        assert np.array_equal(estimate.theta, own()(log, best, HINTS).theta)


@each_learner
@pytest.mark.slow
def test_intervals_cover_about_nine_rewards_in_ten(case):
    covered = []
    for seed in range(40):
        instance, log, best, _ = play(*case[:3], seed)
        low, high = Auto()(log, best, HINTS).reward_intervals.T
        covered.append(np.mean((low <= instance.means) & (instance.means <= high)))
    assert 0.82 < np.mean(covered) < 0.98


@each_learner
def test_the_answer_follows_a_rotation_a_reordering_and_a_change_of_units(case):
    _, log, best, _ = play(*case[:3])
    rng = np.random.default_rng(1)
    rotation, order = np.linalg.qr(rng.normal(size=(log.d, log.d)))[0], rng.permutation(len(log.arms))
    moved = Demonstration(log.arms[order] @ rotation, np.argsort(order)[log.pulled], log.counts)
    before, after = Auto()(log, best, HINTS), Auto()(moved, best, HINTS)
    assert rotation @ after.theta == pytest.approx(before.theta, abs=1e-7)
    assert after.reward_intervals == pytest.approx(before.reward_intervals[order], abs=1e-7)
    for size in (1e-9, 1e9):
        resized = Auto()(Demonstration(log.arms * size, log.pulled, log.counts), best, HINTS)
        assert resized.theta * size == pytest.approx(before.theta, abs=1e-3)


@pytest.mark.parametrize(
    ("learner", "rounds"),
    [
        (PhasedElimination(), None),
        (PhasedElimination(), 700_000),
        (PhasedElimination(uniform=0.05), None),
        (PhasedElimination(shuffle=True), 200_000),
        (PhasedElimination(shuffle=True, uniform=0.05), 200_000),
        (PhasedElimination(scale=0.3, tolerance=0.03), None),
    ],
    ids=repr,
)
def test_phased_elimination_and_its_variants(learner, rounds):
    assert median_error(Auto(), SPHERE, learner, rounds, {}) < 0.05


@dataclass(frozen=True)
class RoughElimination:
    """Phased elimination with unconverged designs, which pull every active arm at least once."""

    def play(self, arms, environment, rounds, rng):
        active = np.arange(len(arms))
        for phase in range(1, 6):
            points, weights = arms[active], np.full(len(active), 1 / len(active))
            for _ in range(20):
                weights *= (points @ np.linalg.pinv(points.T * weights @ points) * points).sum(axis=1)
                weights /= weights.sum()
            counts = np.ceil(120 * 4**phase * weights)
            sums = environment.pull_many(active, counts)
            values = points @ np.linalg.pinv(points.T * counts @ points) @ (sums @ points)
            active = active[values.max() - values <= 2 * 2.0**-phase]


def test_a_first_cut_that_leaves_hardly_an_arm_gives_no_scale():
    rng = np.random.default_rng(0)
    truth = SPHERE.sample(rng)
    world = Environment(20 * truth.means, NOISE, rng)
    PhasedElimination().play(truth.arms, world, None, rng)
    estimate = Auto()(world.log(truth.arms), BestReward(20 * truth.means.max()), {})
    assert estimate.verdict == "ranking_only"
    assert [check.name for check in estimate.checks if not check.passed] == ["survivors"]


def test_phases_are_read_through_random_pulls_inside_the_blocks():
    instance, log, best, _ = play(SPHERE, PhasedElimination(), 300_000)
    rng, pulls = np.random.default_rng(0), np.repeat(log.pulled, log.counts)
    pulls = np.where(rng.random(len(pulls)) < 0.05, rng.integers(400, size=len(pulls)), pulls)
    estimate = Auto()(Demonstration.from_pulls(log.arms, pulls), best, {})
    assert estimate.learner == "phased elimination"
    assert error(estimate, instance) < 0.1


def test_phases_are_read_from_inexact_designs():
    for seed in range(10):
        instance, log, best, _ = play(SPHERE, RoughElimination(), None, seed)
        estimate = Auto()(log, best, {})
        assert estimate.diagnostics["phases"] == 5
        assert error(estimate, instance) < 0.1


@pytest.mark.parametrize(
    "learner",
    [
        *(LinUCB(), LinUCB(batch=50), LinUCB(uniform=0.1), LinUCB(scale=0.2), LinUCB(ridge=20.0)),
        LinUCB(batch=20, uniform=0.02),
        *(Thompson(), Thompson(batch=50), Thompson(scale=3.0)),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_the_error_is_within_twice_that_of_seeing_the_rewards(learner):
    setting = SPHERE, learner, 20_000
    assert median_error(Auto(), *setting, {}) < 2 * median_error(Forward(), *setting)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "rounds", "trials"),
    [(PhasedElimination(ridge=100.0), 10**6, 12), (Thompson(ridge=100.0), 4000, 3)],
)
def test_intervals_allow_for_a_large_ridge(learner, rounds, trials):
    covered = []
    for truth, log, best, _ in (play(SPHERE, learner, rounds, seed) for seed in range(trials)):
        low, high = Auto()(log, best, {}).reward_intervals.T
        covered.append(np.mean((low <= truth.means) & (truth.means <= high)))
    assert np.mean(covered) > 0.75


@pytest.mark.parametrize("learner", [UCB(), UCB(batch=20), SuccessiveElimination(uniform=0.05)], ids=repr)
@pytest.mark.slow
def test_the_exploration_scale_is_enough_to_match_guo(learner):
    setting = ONE_HOT, learner, 20_000
    assert median_error(Auto(), *setting, {"exploration_scale": 1.0}, 40) <= median_error(
        Guo(), *setting, None, 40
    )


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("inverse-gap weighting", lambda gaps, t: 1 / (len(gaps) + 10 * np.sqrt(t) * gaps)),
        ("a standing preference", lambda gaps, t: np.exp(-4 * gaps) / np.exp(-4 * gaps).sum()),
    ],
)
def test_other_randomised_rules(name, weights):
    rng = np.random.default_rng(0)
    instance = Sphere(d=4, arms=40).sample(rng)
    gaps, pulls = instance.means.max() - instance.means, []
    for t in range(50, 20_000, 100):
        chances = weights(gaps, t)
        chances[np.argmin(gaps)] += 1 - chances.sum()
        pulls.extend(rng.choice(40, 100, p=chances))
    estimate = Auto()(Demonstration.from_pulls(instance.arms, pulls), BestReward(instance.means.max()), {})
    assert estimate.learner == name
    # The second rule never changes, so it has a direction and no scale. θ has unit length here.
    assert estimate.verdict == ("ranking_only" if name == "a standing preference" else "ok")
    assert error(estimate, instance) < 0.1


def test_a_greedy_learner_on_independent_arms_shows_only_its_favourite():
    rng = np.random.default_rng(0)
    pulls = np.where(rng.random(9000) < 0.1, rng.integers(20, size=9000), 3)
    estimate = Auto()(Demonstration.from_pulls(np.eye(20), pulls), BestReward(1.0), {})
    assert estimate.verdict == "ranking_only"
    assert np.argmax(estimate.theta) == 3
    assert estimate.rank_intervals[3].tolist() == [1, 1]
    assert np.median(np.diff(np.delete(estimate.rank_intervals, 3, axis=0))) > 10


def test_without_the_best_reward_theta_is_a_direction():
    instance, log, _, _ = play(SPHERE, LinUCB(), 20_000)
    estimate = Auto()(log, None, HINTS)
    assert estimate.verdict == "ranking_only"
    assert estimate.theta == pytest.approx(instance.theta, abs=0.03)
    assert np.isnan(estimate.reward_intervals).all()


@pytest.mark.parametrize("case", CASES[:3], ids=lambda case: type(case[1]).__name__)
def test_an_intercept_hides_the_scale_until_a_hint_restores_it(case):
    instance, log, best, _ = play(Sphere(d=5, arms=400, intercept=0.5), *case[1:3])
    estimate = Auto()(log, best, {})
    assert estimate.verdict == "ranking_only"
    assert "intercept" in estimate.reason
    assert spearmanr(instance.arms @ estimate.theta, instance.means)[0] > 0.99
    worst = int(np.argmin(instance.means))
    for hint in ({"known_reward": (worst, instance.means[worst])}, {"exploration_scale": 1.0}):
        assert error(Auto()(log, best, hint), instance) < 0.15


def test_a_negative_best_reward_sets_the_scale_and_zero_does_not():
    rng = np.random.default_rng(0)
    instance = Instance(0.2 * rng.normal(size=(60, 3)) - [1, 0, 0], [1.0, 0.1, 0.0])
    environment = Environment(instance.means, NOISE, rng)
    LinUCB().play(instance.arms, environment, 20_000, rng)
    log = environment.log(instance.arms)
    assert error(Auto()(log, BestReward(instance.means.max()), {}), instance) < 0.1
    assert Auto()(log, BestReward(0.0), {}).verdict == "ranking_only"


def test_directions_never_pulled_are_named_and_not_guessed():
    instance, log, best, _ = play(SPHERE, LinUCB(), 20_000)
    arms = np.vstack([np.pad(log.arms, ((0, 0), (0, 1))), np.ones(6)])
    estimate = Auto()(Demonstration(arms, log.pulled, log.counts), best, {})
    assert np.abs(estimate.unspanned) == pytest.approx(np.eye(6)[5:])
    assert estimate.theta == pytest.approx([*instance.theta, 0], abs=0.03)
    assert np.isnan(estimate.theta_intervals).any(axis=1).tolist() == [False] * 5 + [True]
    assert np.flatnonzero(np.isnan(estimate.reward_intervals[:, 0])).tolist() == [400]
    assert "never spanned 1 of the 6" in estimate.reason


def test_the_noise_level_is_read_from_the_switches_and_a_stated_one_widens_the_intervals():
    _, log, best, _ = play(SPHERE, LinUCB(), 20_000)
    fitted, stated = Auto()(log, best, {}), Auto()(log, best, {"noise": 5 * NOISE})
    assert NOISE / 2 < fitted.diagnostics["noise"] < 2 * NOISE
    assert np.diff(stated.reward_intervals).mean() > 2 * np.diff(fitted.reward_intervals).mean()


@pytest.mark.parametrize("case", CASES[:2], ids=["PhasedElimination", "LinUCB"])
@pytest.mark.slow
def test_a_log_that_begins_mid_way(case):
    instance, log, best, _ = play(*case[:3])
    start = np.searchsorted(log.ends, 2000)
    assert (
        error(Auto()(Demonstration(log.arms, log.pulled[start:], log.counts[start:]), best, {}), instance)
        < 0.1
    )


@pytest.mark.parametrize("case", [CASES[1], CASES[3]], ids=["LinUCB", "UCB"])
def test_totals_per_arm_give_a_ranking(case):
    instance, log, best, _ = play(*case[:3])
    used = np.flatnonzero(log.totals)
    estimate = Auto()(Demonstration(log.arms, used, log.totals[used]), best, {})
    assert estimate.verdict == "ranking_only"
    assert spearmanr(instance.arms @ estimate.theta, instance.means)[0] > 0.9


def test_uniform_logs_are_not_identifiable():
    rng, verdicts = np.random.default_rng(0), []
    for trial in range(120):
        count = int(rng.choice([3, 30, 300]))
        arms = np.eye(count) if trial % 2 else rng.normal(size=(10 * count, 6))
        log = Demonstration.from_pulls(arms, rng.integers(len(arms), size=int(10 ** rng.uniform(1.5, 4))))
        verdicts.append(Auto()(log, BestReward(1.0), {}).verdict)
    assert verdicts.count("not_identifiable") >= 117


@pytest.mark.parametrize("lengths", [np.full(600, 50), np.random.default_rng(1).geometric(0.02, 600)])
def test_uniform_choices_that_are_held_for_a_while_are_not_identifiable(lengths):
    log = Demonstration(np.eye(20), np.random.default_rng(0).integers(20, size=600), lengths)
    assert Auto()(log, BestReward(1.0), {}).verdict == "not_identifiable"


@pytest.mark.slow
def test_a_preference_that_ignores_the_features_is_not_identifiable():
    rng = np.random.default_rng(0)
    pulls = rng.choice(200, 20_000, p=rng.dirichlet(np.ones(200)))
    estimate = Auto()(Demonstration.from_pulls(rng.normal(size=(200, 4)), pulls), BestReward(1.0), {})
    assert estimate.verdict == "not_identifiable"


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (Demonstration(np.eye(3), [1], [10**9]), "One arm"),
        (Demonstration(np.ones((2, 2)), [0, 1, 0], [900, 5, 900]), "same features"),
        (Demonstration(np.eye(3), [0, 1, 2, 0], [1, 1, 1, 2]), "too short"),
        (play(SPHERE, PhasedElimination(phases=1), None)[1], "too short"),
    ],
)
def test_logs_that_say_nothing_come_with_the_reason(log, reason):
    estimate = Auto()(log, BestReward(1.0), {})
    assert (estimate.verdict, estimate.theta) == ("not_identifiable", None)
    assert reason in estimate.reason


def test_cuts_declines_a_log_without_elimination():
    _, log, best, _ = play(SPHERE, LinUCB(), 20_000)
    with pytest.raises(NotApplicable, match="G-optimal"):
        Cuts()(log, best, {})


@pytest.mark.parametrize(
    "hint",
    [{"noise": -1}, {"exploration_scale": np.inf}, {"known_reward": (10, 0.0)}, {"known_reward": (0, 9.0)}],
)
def test_impossible_hints_are_refused(hint):
    _, log, best, _ = play(ONE_HOT, UCB(), 20_000)
    with pytest.raises(InputError):
        Auto()(log, best, hint)


@settings(max_examples=200)
@pytest.mark.filterwarnings("error")
@given(
    st.integers(0, 2**32),
    st.sampled_from([None, -1.0, 0.0, 1.0]),
    st.sampled_from([{}, HINTS, {"noise": 0.0}]),
)
def test_auto_answers_any_log(seed, mu, hints):
    rng = np.random.default_rng(seed)
    count, d, runs = rng.integers(1, 12), rng.integers(1, 6), rng.choice([2, 5, 30, 300])
    arms = [rng.normal(size=(count, d)), np.eye(count), rng.integers(-1, 2, (count, d))][seed % 3]
    pulled = rng.choice(count, runs, p=rng.dirichlet(np.full(count, 0.5)))
    counts = np.ceil(10 ** rng.uniform(0, rng.choice([0, 2, 15]), runs))
    log = Demonstration(arms * 10.0 ** rng.choice([0, 0, -30, 30]), pulled, counts)
    # The tests of fit take seconds on such logs, so only a few get them.
    estimate = Auto(checks=seed % 16 == 7)(log, None if mu is None else BestReward(mu), hints)
    assert estimate.reason
    assert 0 <= estimate.diagnostics["explained"] <= 1
    if estimate.verdict == "ok":
        low, high = estimate.reward_intervals[log.totals > 0].T
        assert (low <= high).all()


def recorded(folder):
    arms = np.loadtxt(folder / "arms.csv", delimiter=",", skiprows=1)[:, 1:]
    pulls = np.genfromtxt(folder / "pulls.csv", delimiter=",", names=True, dtype=int)
    counts = pulls["count"] if "count" in pulls.dtype.names else np.ones(len(pulls))
    truth = json.loads((folder / "truth.json").read_text())
    return (
        Instance(arms, truth["theta"]),
        Demonstration(arms, pulls["arm"], counts),
        BestReward(truth["best_reward"]),
    )


@pytest.mark.parametrize(("name", "limit"), [("coba_lints", 0.12), ("guha_phased", 0.05)])
def test_other_peoples_linear_learners(shared_data, name, limit):
    instance, log, best = recorded(shared_data / "logs" / name)
    assert error(Auto()(log, best, {}), instance) <= limit


@pytest.mark.parametrize(
    ("name", "learner"),
    [("coba_linucb", "a linear upper-confidence-bound learner"), ("vw_squarecb", "inverse-gap weighting")],
)
def test_other_peoples_learners_that_explore_little(shared_data, name, learner):
    instance, log, best = recorded(shared_data / "logs" / name)
    estimate = Auto()(log, best, {})
    assert estimate.learner == learner
    assert error(estimate, instance) < error(TopArm()(log, best, {}), instance) / 2


def test_other_peoples_ucb1(shared_data):
    instance, log, best = recorded(shared_data / "logs" / "mabwiser_ucb1")
    estimate = Auto()(log, best, {})
    assert estimate.verdict == "ranking_only"
    assert spearmanr(estimate.theta, instance.theta)[0] >= 0.97
    assert error(Auto()(log, best, {"exploration_scale": 1.0}), instance) < 0.15


@pytest.mark.parametrize(("name", "verdict"), [("random", "not_identifiable"), ("bts", "ranking_only")])
def test_open_bandit_logs(shared_data, name, verdict):
    with (shared_data / "open-bandit" / f"{name}.csv").open() as file:
        items = [int(row["item_id"]) for row in csv.DictReader(file)]
    log = Demonstration.from_pulls(np.eye(max(items) + 1), items)
    assert Auto()(log, BestReward(0.01), {"exploration_scale": 1.0}).verdict == verdict


@pytest.mark.slow
def test_batches_of_fresh_draws_are_not_taken_for_a_large_ridge():
    source, confirmed = Sphere(d=8, arms=100), {}
    for learner in (Thompson(batch=100), Thompson(ridge=100.0)):
        answers = [Auto()(*play(source, learner, 10_000, seed)[1:3], {}) for seed in range(3)]
        confirmed[learner.batch] = sum(any(c.name == "agreement" for c in a.checks) for a in answers)
    assert confirmed[100] >= 2 and confirmed[1] <= 1


def test_the_first_hundred_rounds_of_linucb_are_read_as_linucb():
    for seed in range(3):
        instance, log, best, _ = play(Sphere(d=8, arms=4000), LinUCB(), 100, seed)
        estimate = Auto()(log, best, {})
        assert (estimate.verdict, estimate.learner) == ("ok", "a linear upper-confidence-bound learner")
        assert error(estimate, instance) < 0.5
