import numpy as np
import pytest
from scipy.stats import spearmanr

from ilb import Auto, Estimate, Instance
from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse import metrics
from ilb.inverse.demonstrators.linucb import LinUCB
from ilb.inverse.demonstrators.phased_elimination import PhasedElimination
from ilb.inverse.instances import Sphere
from ilb.inverse.trial import Settings, score, setup

SEEDS = TrialSeeds(3, "test", 0)
SOURCE = Sphere(3, 2, 50)


class Spy:
    def __init__(self, needs=(), hints=()):
        self.needs, self.hints, self.seen = needs, hints, []

    def __call__(self, log, best, given):
        self.seen.append((log, dict(given)))
        return Estimate(np.ones(log.d))


def test_an_estimator_sees_only_what_it_declares_and_the_user_offers():
    world = setup(SOURCE, PhasedElimination(phases=3), Settings(hints=("noise",)), SEEDS)
    blind, curious = Spy(), Spy(("phases",), ("noise", "exploration_scale"))
    assert score(world, blind)[-1]["sees"] == ""
    assert score(world, curious)[-1]["sees"] == "phases, noise"
    assert blind.seen[-1][1] == {}
    assert set(curious.seen[-1][1]) == {"phases", "noise"}
    assert score(world, Spy(("theta",)))[-1]["status"] == "skipped"


def test_a_checkpoint_shows_what_a_run_that_ended_there_would():
    spies = [Spy(("phases", "eliminated", "rewards")) for _ in range(2)]
    for phases, spy in zip((5, 3), spies, strict=True):
        score(setup(SOURCE, PhasedElimination(phases=phases), Settings(), SEEDS), spy)
    (log, given), (short_log, short_given) = spies[0].seen[2], spies[1].seen[-1]
    assert np.array_equal(log.totals, short_log.totals)
    assert all(np.array_equal(given[name], short_given[name]) for name in given)


@pytest.mark.parametrize(
    ("rounds", "count", "expected"), [(10**4, 3, [100, 1000, 10**4]), (50, 8, [50]), (999, 1, [999])]
)
def test_checkpoints_are_even_in_log_t_and_end_at_the_last_round(rounds, count, expected):
    rows = score(setup(SOURCE, LinUCB(), Settings(rounds, checkpoints=count), SEEDS), Spy())
    assert [row["rounds"] for row in rows] == expected


def test_mu_lies_within_kappa_above_the_best_reward_and_regret_adds_up():
    world = setup(SOURCE, LinUCB(), Settings(500, kappa=0.1), SEEDS)
    means, log = world.instance.means, world.checkpoints[-1].log
    assert means.max() < world.best.mu < means.max() + 0.1
    expected = np.sum(means.max() - means[np.repeat(log.pulled, log.counts)])
    assert score(world, Spy())[-1]["regret"] == pytest.approx(expected)


def test_metrics_worked_by_hand():
    instance = Instance([[1, 0], [0, 1], [1, 1]], [3, 4])
    instance = metrics.Truth(instance, np.empty((0, 2)))
    measured = metrics.measure(Estimate([6, 8]), instance, bounds=np.array([1.0, 1.0, 0.5]))
    assert measured == pytest.approx(
        {
            "relative_error": 1,
            "direction_error": 0,
            "scale_free_error": 0,
            "max_reward_error": 7,
            "rank_correlation": 1,
            "rank_error": 0,
            "top_regret": 0,
            "median_over_bound": 4,
            "max_over_bound": 14,
        }
    )
    assert set(metrics.measure(Estimate([6, 8], "ranking_only"), instance)) == {
        "direction_error",
        "scale_free_error",
        "rank_correlation",
        "rank_error",
        "top_regret",
    }
    intervals = np.array([[2, 4], [5, 9], [np.nan, np.nan]])
    covered = metrics.measure_intervals(Estimate([3, 7], reward_intervals=intervals), instance)
    assert covered == {"coverage": 0.5, "interval_width": 3}
    assert metrics.lower_bounds(np.eye(2), np.array([3, 24])) == pytest.approx([1 / 4, 1 / 10])


def test_rank_correlation_agrees_with_scipy_under_ties():
    first, second = np.random.default_rng(0).integers(5, size=(2, 40)).astype(float)
    assert metrics.rank_correlation(first, metrics.ranks(second)) == pytest.approx(
        spearmanr(first, second).statistic
    )


def test_the_bound_comes_from_other_runs_on_the_same_instance():
    world = setup(SOURCE, LinUCB(), Settings(2000, noise=1.0, lower_bound_runs=20), SEEDS)
    last = world.checkpoints[-1]
    own = metrics.lower_bounds(world.instance.arms, last.log.totals)
    assert last.bounds == pytest.approx(own, rel=0.3)
    assert not np.allclose(last.bounds, own)


def linucb_world(kappa):
    settings = Settings(rounds=3000, kappa=kappa, checkpoints=3)
    return setup(Sphere(d=3, arms=200), LinUCB(), settings, TrialSeeds(0, "sphere", 0))


def test_another_kappa_shares_the_fits_and_gives_the_rows_of_a_run_of_its_own():
    shared = linucb_world(0.0)
    score(shared, Auto())
    rows = score(shared.at_kappa(0.05), Auto())
    assert [len(point.fits) for point in shared.checkpoints] == [1, 1, 1]
    assert rows == score(linucb_world(0.05), Auto())


def test_only_earlier_checkpoints_hear_what_passed_later_and_their_errors_stay():
    world = linucb_world(0.0)
    rows = score(world, Auto())
    assert [row["sees"] for row in rows] == ["passed_later", "passed_later", ""]
    alone = Auto()(world.checkpoints[1].log, world.best, {})
    assert rows[1]["relative_error"] == pytest.approx(np.linalg.norm(alone.theta - world.instance.theta))
