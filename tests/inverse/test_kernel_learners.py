import numpy as np
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import ilb
import ilb.testing
from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse import metrics, trial


def regression(arms, pulls, rewards, ridge):
    return GaussianProcessRegressor(RBF(0.5), alpha=ridge, optimizer=None).fit(arms[pulls], rewards)


def played(learner, rounds):
    bandit = ilb.SmoothRewards(arms=25).sample(rng := np.random.default_rng(0))
    learner.play(bandit.arms, world := ilb.Environment(bandit.means, 0.2, rng), rounds, rng)
    pulls, _, rewards = world._history()
    return bandit, pulls, rewards


def test_kernel_ucb_pulls_what_scikit_learns_posterior_would():
    bandit, pulls, rewards = played(ilb.KernelUCB(ridge=0.3, scale=0.5), 40)
    for t in range(1, 40):
        mean, sd = regression(bandit.arms, pulls[:t], rewards[:t], 0.3).predict(bandit.arms, return_std=True)
        index = mean + 0.5 * np.sqrt(2 * np.log(25 * (t + 1) ** 2 * np.pi**2 / 0.06)) * sd
        assert index[pulls[t]] == pytest.approx(index.max(), abs=1e-4)


def test_kernel_thompson_repeats_an_arm_with_the_chance_that_it_is_best():
    arms, rng, repeats = np.array([[0.0], [0.6]]), np.random.default_rng(0), []
    for _ in range(1000):
        ilb.KernelThompson(ridge=0.5).play(arms, world := ilb.Environment(np.ones(2), 0.0, rng), 2, rng)
        repeats.append(len(world.log(arms).pulled) == 1)
    mean, covariance = regression(arms, [0], [1.0], 0.5).predict(arms, return_cov=True)
    apart = np.array([1, -1])
    chance = norm.cdf(mean @ apart / np.sqrt(apart @ covariance @ apart))
    assert np.mean(repeats) == pytest.approx(chance, abs=0.045)


def test_forward_is_the_posterior_mean():
    bandit, pulls, rewards = played(ilb.KernelThompson(), 80)
    given = {"rewards": np.bincount(pulls, rewards, 25), "process": (bandit.kernel, 0.5)}
    found = ilb.Forward()(ilb.Demonstration.from_pulls(bandit.arms, pulls), None, given)
    expected = regression(bandit.arms, pulls, rewards, 0.25).predict(bandit.arms)
    assert found.scores == pytest.approx(expected, abs=1e-4)


def test_the_means_have_the_kernel_as_their_covariance():
    rng = np.random.default_rng(0)
    drawn = [ilb.SmoothRewards(arms=6).sample(rng) for _ in range(400)]
    squares = [one.means @ np.linalg.solve(RBF(0.5)(one.arms) + 1e-6 * np.eye(6), one.means) for one in drawn]
    assert np.mean(squares) == pytest.approx(6, abs=0.55)
    ilb.testing.check_instance(ilb.SmoothRewards())


def test_scores_and_a_theta_are_measured_alike_where_rewards_are_not_linear():
    truth = metrics.Truth(ilb.NonlinearInstance([[0], [1], [2], [3]], [0, 2, 5, 1]), np.empty((0, 1)))
    expected = pytest.approx({"rank_correlation": 0.4, "rank_error": 0.6, "top_regret": 4})
    assert metrics.measure(ilb.Estimate([2.0]), truth) == expected
    assert metrics.measure(ilb.Estimate(scores=[0, 1, 7, 9]), truth) == expected
    assert metrics.measure(ilb.Estimate(scores=[1, 1, 1, 1]), truth)["top_regret"] == 3
    with pytest.raises(ilb.InputError, match="3 scores for 4 arms"):
        metrics.measure(ilb.Estimate(scores=[0, 1, 2]), truth)


@pytest.mark.parametrize(
    "fields",
    [{}, {"theta": [1], "scores": [1]}, {"scores": [np.nan]}, {"scores": [1], "verdict": "not_identifiable"}],
)
def test_an_estimate_that_contradicts_itself_is_refused(fields):
    with pytest.raises(ilb.InputError):
        ilb.Estimate(**fields)


def test_only_a_method_that_declares_the_process_sees_it():
    settings = trial.Settings(50, checkpoints=1)
    world = trial.setup(ilb.SmoothRewards(), ilb.KernelUCB(), settings, TrialSeeds(0, "smooth", 0))
    assert trial.score(world, ilb.Forward())[0]["sees"] == "rewards, process"
    assert (
        trial.score(world, lambda log, best, given: ilb.Estimate(scores=log.totals, reason=str(list(given))))[
            0
        ]["reason"]
        == "[]"
    )


def test_the_suite_ranks_by_rank_error(tmp_path):
    common = ["instance=smooth", "methods=[top_arm,forward]", "trials=2", "n_jobs=1", f"output={tmp_path}"]
    rows = ilb.run([*common, "instance.length_scale=0.7", "checkpoints=1"]).trials
    assert set(rows["demonstrator.length_scale"]) == {0.7}
    assert set(zip(rows["score"], rows["rounds"], rows["d"], strict=True)) == {("rank_error", 2000, 2)}
    assert rows[rows["method"] == "forward"]["rank_error"].max() < 0.1
    for wrong, said in [("d=3", "instance.d"), ("score=relative_error", "not linear")]:
        with pytest.raises(ilb.InputError, match=said):
            ilb.run([*common, wrong])
