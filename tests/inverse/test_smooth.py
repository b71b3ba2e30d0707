import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import rankdata, spearmanr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import ilb
from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse import trial
from ilb.inverse.smooth.logit import fit_logit
from ilb.inverse.smooth.models import beliefs
from ilb.inverse.smooth.sample import sample_of

SOURCE = ilb.SmoothRewards(arms=30, length_scale=0.7)
BANDIT = SOURCE.sample(np.random.default_rng(0))


def answer(pulls, arms=BANDIT.arms):
    return ilb.Smooth()(ilb.Demonstration.from_pulls(arms, pulls), None, {})


def test_the_learners_beliefs_are_scikit_learns():
    rng, basis = np.random.default_rng(0), np.linalg.cholesky(BANDIT.kernel)
    pulls = rng.integers(12, size=40)
    means, deviations = beliefs(np.bincount(pulls, minlength=30)[None] * 1.0, basis, 0.2)
    fitted = GaussianProcessRegressor(RBF(0.7), alpha=0.2, optimizer=None)
    mean, deviation = fitted.fit(BANDIT.arms[pulls], BANDIT.means[pulls]).predict(
        BANDIT.arms, return_std=True
    )
    assert means[0] @ np.linalg.solve(basis, BANDIT.means) == pytest.approx(mean, abs=2e-3)
    assert deviations[0] == pytest.approx(deviation, abs=1e-3)


def test_the_sample_of_moves_leaves_a_logit_unbiased():
    rng, weights = np.random.default_rng(0), np.array([1.5, -1.0])
    pulls = rng.choice(30, 20_000, p=softmax(BANDIT.arms @ weights))
    sample = sample_of(ilb.Demonstration.from_pulls(BANDIT.arms, pulls), rng)
    fit = fit_logit(sample, np.broadcast_to(BANDIT.arms, (len(sample.chosen), 30, 2)), np.full(2, 10.0))
    assert len(sample.chosen) < 500
    assert fit.mode[:2] == pytest.approx(weights, abs=0.3)


def test_a_move_sees_the_counts_of_its_own_session():
    log = ilb.Decisions(
        np.eye(3), [0, 3], [0, 0, 1, 1, 2], offer=[0] * 5, counts=[2, 3, 1, 4, 1], session=[0, 0, 0, 1, 1]
    )
    sample = sample_of(log, np.random.default_rng(0))
    assert sample.chosen.tolist() == [0, 1, 1, 2]
    assert sample.previous.tolist() == [-1, 0, -1, 1]
    assert sample.counts.tolist() == [[0, 0, 0], [5, 0, 0], [0, 0, 0], [0, 4, 0]]


@pytest.mark.parametrize(
    ("learner", "rounds", "sessions"),
    [
        (ilb.KernelUCB(0.7), 1000, 1),
        (ilb.KernelThompson(0.7), 1000, 1),
        (ilb.KernelThompson(0.7, ridge=0.04), 25, 20),
    ],
)
def test_it_ranks_the_arms_and_its_intervals_hold_the_ranks(learner, rounds, sessions):
    settings = trial.Settings(rounds, checkpoints=1, sessions=sessions)
    world = trial.setup(SOURCE, learner, settings, TrialSeeds(0, "smooth", 0))
    found = trial.ask(world, world.checkpoints[-1], ilb.Smooth())
    (low, high), true = found.rank_intervals.T, rankdata(-world.means)
    assert spearmanr(found.scores, world.means).statistic > 0.85
    assert np.mean((low <= true) & (true <= high)) >= 0.8
    assert np.mean(high - low) < 18
    assert all(check.passed for check in found.checks)


def walk(rng):
    near = softmax(-4 * np.linalg.norm(BANDIT.arms[:, None] - BANDIT.arms, axis=2), axis=1)
    pulls = [0]
    for _ in range(300):
        pulls.append(rng.choice(30, p=near[pulls[-1]]))
    return pulls


@pytest.mark.parametrize(
    "pulls",
    [
        lambda rng: rng.integers(30, size=2000),
        lambda rng: rng.integers(30, size=25),
        lambda rng: np.repeat(rng.integers(30, size=60), 20),
        lambda rng: np.arange(500) % 30,
        lambda rng: np.zeros(500, int),
        lambda rng: [3],
        walk,
    ],
)
def test_a_log_that_shows_nothing_is_refused(pulls):
    found = answer(pulls(np.random.default_rng(0)))
    assert (found.verdict, found.scores, found.learner) == ("not_identifiable", None, "")


def test_fixed_chances_are_a_standing_preference_even_if_they_are_not_smooth():
    utility = 1.5 * (rng := np.random.default_rng(0)).standard_normal(30)
    found = answer(rng.choice(30, 1000, p=softmax(utility)))
    assert found.learner == "a standing preference"
    assert [check.name for check in found.checks if not check.passed] == ["learning"]
    assert spearmanr(found.scores, utility).statistic > 0.85


def test_the_features_units_and_a_constant_column_change_nothing():
    ilb.KernelThompson(0.7).play(
        BANDIT.arms, world := ilb.Environment(BANDIT.means, 0.2, rng := np.random.default_rng(0)), 200, rng
    )
    pulls = world._history()[0]
    other = np.column_stack((BANDIT.arms * [1e6, -1e-3] + 7, np.ones(30)))
    assert answer(pulls, other).scores == pytest.approx(answer(pulls).scores, abs=1e-4)


def test_a_log_of_a_trillion_rounds_is_read():
    settings = trial.Settings(10**12, checkpoints=1)
    world = trial.setup(ilb.Sphere(d=2, arms=20), ilb.PhasedElimination(), settings, TrialSeeds(0, "long", 0))
    assert trial.score(world, ilb.Smooth())[0]["rank_correlation"] > 0.8


@pytest.mark.parametrize(
    ("arms", "said"),
    [(np.ones((5, 2)), "same features"), (np.eye(2), "3 to 1,000"), (np.eye(200), "too many")],
)
def test_arms_that_it_cannot_use_are_named(arms, said):
    with pytest.raises(ilb.NotApplicable, match=said):
        answer([0, 1, 1], arms)


def test_a_dip_in_the_evidence_among_long_length_scales_does_not_end_the_search():
    settings = trial.Settings(2000, checkpoints=1)
    world = trial.setup(ilb.SmoothRewards(), ilb.KernelUCB(), settings, TrialSeeds(0, "smooth", 9))
    assert trial.score(world, ilb.Smooth())[0]["rank_correlation"] > 0.85
