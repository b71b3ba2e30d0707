import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ilb.inverse.metrics import direction_error
from ilb.standard import statistics
from ilb.standard.suites import SUITES


def weights_of(ratios, strata=None):
    return statistics.stratified_weights(list(map(len, ratios)), strata or range(len(ratios)))


def mean(ratios, strata=None):
    return statistics.interquartile_mean(ratios, weights_of(ratios, strata))


def test_the_score_is_a_trimmed_mean_in_which_each_task_weighs_the_same():
    rng = np.random.default_rng(1)
    ratios = [rng.lognormal(task, size=size) for task, size in enumerate((12, 6, 4, 12))]
    evened = np.concatenate([np.repeat(task, 12 // len(task)) for task in ratios])
    assert mean(ratios).value == pytest.approx(stats.trim_mean(evened, 0.25))
    shares = statistics.profile(ratios, weights_of(ratios), np.array([1.0, 5.0]))[0]
    assert shares == pytest.approx([np.mean(evened <= 1), np.mean(evened <= 5)])


def test_the_chance_of_beating_is_mann_and_whitneys():
    ours, theirs = np.random.default_rng(2).integers(5, size=(2, 3, 9)).astype(float)
    expected = np.mean([stats.mannwhitneyu(b, a).statistic / 81 for a, b in zip(ours, theirs, strict=True)])
    assert statistics.chance_of_beating(ours, theirs, weights_of(ours)).value == pytest.approx(expected)
    assert statistics.chance_of_beating(ours, ours, weights_of(ours)) == pytest.approx((0.5, 0.5, 0.5))


def test_the_interval_is_scipys_stratified_bootstrap():
    ratios = list(np.random.default_rng(3).lognormal([[0], [0.5], [1]], size=(3, 40)))
    found = stats.bootstrap(
        ratios,
        lambda *tasks, axis: stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis),
        method="percentile",
        rng=0,
    )
    assert mean(ratios)[1:] == pytest.approx(found.confidence_interval, rel=0.03)


def test_tasks_that_share_their_draws_do_not_narrow_the_interval():
    task = np.random.default_rng(4).lognormal(size=20)
    assert mean([task] * 9, ["sphere"] * 9) == pytest.approx(mean([task]))


def test_errors_cannot_hide_in_one_task_or_be_spread_over_all():
    sizes = [20] * 12
    assert not any(statistics.too_often_wrong([1] * 12, sizes, 0.05))
    assert statistics.too_often_wrong([8] + [0] * 11, sizes, 0.05) == [True] + [False] * 12
    assert statistics.too_often_wrong([2] * 12, sizes, 0.05) == [False] * 12 + [True]
    sound = np.random.default_rng(5).binomial(20, 0.05, (2000, 12))
    assert np.mean([any(statistics.too_often_wrong(list(wrong), sizes, 0.05)) for wrong in sound]) < 0.05


@given(st.floats(0), st.sampled_from(["skipped", "infeasible", "error", "budget"]))
def test_no_answer_is_worse_than_none(value, status):
    inverse, pac = SUITES.values()
    axes, forward = {"score": "relative_error"}, {"status": "ok", "relative_error": 0.1}
    answer = inverse.score(axes, {"status": "ok", "relative_error": value}, forward)
    for row in ({"status": status, "relative_error": 0.0}, {"status": "ok", "direction_error": 0.0}):
        assert answer.ratio <= inverse.score(axes, row, forward).ratio == 20
    answer = pac.score({}, {"status": "ok", "ratio": value, "correct": True}, {})
    for row in ({"status": status}, {"status": "ok", "ratio": 0.0, "correct": False}):
        assert answer.ratio <= pac.score({}, row, {}).ratio == 100_000


def test_zero_is_no_better_a_direction_than_a_blind_guess():
    assert direction_error(np.zeros(2), np.array([3.0, 0])) == direction_error(*np.eye(2))
