"""The parts that `cuts`, `switches` and `choices` are made of, against independent answers."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import frame_of
from ilb.inverse.auto.maximum import soft_maximum
from ilb.inverse.auto.scale import conclude
from ilb.inverse.auto.sequence import background_rate, window_counts
from ilb.inverse.auto.specialists.links import ChoiceTable, Link
from ilb.inverse.auto.specialists.phases import read_phases
from ilb.inverse.auto.specialists.sampling import APPROXIMATION
from ilb.inverse.auto.specialists.truncation import truncate, winning_draws
from ilb.inverse.demonstrators.phased_elimination import PhasedElimination
from ilb.inverse.environment import Environment
from ilb.inverse.instances import Sphere
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import BestReward, Demonstration


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_one_cut_gives_the_truncated_normal():
    mean, covariance = truncate(
        np.array([1.0]), np.array([[4.0]]), np.ones((1, 1)), np.array([2.0]), np.zeros(1)
    )
    exact = truncnorm(0.5, np.inf, loc=1, scale=2)
    assert (mean[0], covariance[0, 0]) == pytest.approx((exact.mean(), exact.var()))


def test_several_cuts_agree_with_rejection_sampling(rng):
    rows, bounds, draws = rng.normal(size=(5, 3)) + 0.5, np.full(5, -0.2), rng.normal(size=(200_000, 3))
    kept = draws[(draws @ rows.T >= bounds).all(axis=1)]
    mean, covariance = truncate(np.zeros(3), np.eye(3), rows, bounds, np.zeros(5))
    assert mean == pytest.approx(kept.mean(axis=0), abs=0.03)
    assert covariance == pytest.approx(np.cov(kept.T), abs=0.08)


def test_a_winner_pulls_the_mean_towards_its_cone(rng):
    points, centre = rng.normal(size=(40, 3)), np.array([1.0, 0.5, 0.0])
    draws = centre + rng.normal(size=(100_000, 3))
    picks = np.argmax(draws @ points.T, axis=1)
    winner = np.argsort(np.bincount(picks))[-2]
    gradient, curvature = winning_draws(points, centre, np.array([winner]), np.ones(1), 0.0)
    assert gradient == pytest.approx(draws[picks == winner].mean(axis=0) - centre, abs=APPROXIMATION)
    assert curvature == pytest.approx(np.eye(3) - np.cov(draws[picks == winner].T), abs=0.12)


def test_soft_maximum_agrees_with_sampling(rng):
    points, mean = rng.normal(size=(12, 3)), np.array([1.0, 0.0, 0.3])
    draws = mean + 0.4 * rng.normal(size=(100_000, 3))
    maxima = (draws @ points.T).max(axis=1)
    row, offset, variance = soft_maximum(points, mean, 0.16 * np.eye(3))
    assert row @ mean + offset == pytest.approx(maxima.mean(), abs=0.02)
    assert 0.16 * row @ row + variance == pytest.approx(maxima.var(), rel=0.1)


def test_window_counts_split_runs(rng):
    log = Demonstration(np.eye(4), rng.integers(4, size=50), rng.integers(1, 9, size=50))
    pulls, edges = np.repeat(log.pulled, log.counts), np.array([3, 4, 4, 41, log.rounds])
    expected = [np.bincount(pulls[a:b], minlength=4) for a, b in itertools.pairwise(edges)]
    assert np.array_equal(window_counts(frame_of(log), edges), expected)


def test_batch_and_random_share_are_read_from_the_log(rng):
    pulls = np.where(rng.random(20_000) < 0.1, rng.integers(50, size=20_000), 0)
    assert 50 * background_rate(frame_of(Demonstration.from_pulls(np.eye(50), pulls))) == pytest.approx(
        0.1, 0.1
    )
    assert frame_of(Demonstration.from_pulls(np.eye(50), np.repeat(pulls, 6))).repeats == 6


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shuffle", [False, True])
def test_phase_boundaries_are_the_demonstrators(seed, shuffle):
    rng = np.random.default_rng(seed)
    instance = Sphere(d=4, arms=1500).sample(rng)
    environment = Environment(instance.means, 0.2, rng)
    ends = PhasedElimination(phases=4, shuffle=shuffle).play(instance.arms, environment, None, rng)["phases"]
    schedule = read_phases(frame_of(environment.log(instance.arms)), shuffle)
    assert [phase.start for phase in schedule.complete] == pytest.approx([0, *ends[:-1]], rel=0.01)


def test_two_phases_blocks_of_one_arm_are_told_apart():
    # Phase 2 ends with arm 1, and phase 3 pulls only that arm.
    log = Demonstration(np.eye(3), [0, 1, 2, 0, 1], [100, 100, 100, 600, 600 + 4800])
    assert [phase.start for phase in read_phases(frame_of(log), False).complete] == [0, 300, 1500]


@pytest.mark.parametrize("link", [Link("probit"), Link("softmax", 0.5), Link("inverse_gap", 0.5)], ids=repr)
def test_the_gradient_of_each_link_matches_finite_differences(link, rng):
    arms = rng.normal(size=(12, 3))
    choices = ChoiceTable(
        frame_of(Demonstration.from_pulls(arms, rng.choice(12, 400, p=rng.dirichlet([1] * 12))))
    )
    sharpness, scores = choices.sharpness(link), 0.2 * rng.normal(size=3)
    gradient, _ = choices.score(choices.solution(link, sharpness, scores, 0.05), sharpness)
    losses = [
        [choices.solution(link, sharpness, scores + h * e, 0.05).loss for e in np.eye(3)]
        for h in (-1e-6, 1e-6)
    ]
    assert gradient == pytest.approx(np.subtract(*losses) / 2e-6, rel=1e-4)


def scaled_fit(frame, theta, covariance):
    """A fit whose unit is a seventh of a reward."""
    to_scores = 7 * np.linalg.inv(frame.to_theta)
    return Fit(Kind.UCB, to_scores @ theta, to_scores @ covariance @ to_scores.T, 1.0, noise=0.0)


def test_intervals_are_those_of_rescaling_each_draw(rng):
    arms, theta = np.array([[1.0, 0.0], [0.0, 1.0], [-0.5, 0.5]]), np.array([0.8, 0.2])
    frame, covariance = frame_of(Demonstration(arms, [0, 1, 2], [9, 9, 9])), np.diag([0.02, 0.04]) ** 2
    estimate = conclude(
        frame, scaled_fit(frame, theta, covariance), Knowledge.of(len(frame.log.arms), BestReward(0.8), {})
    )
    draws = rng.multivariate_normal(theta, covariance, 100_000)
    rewards = draws @ arms.T * (0.8 / draws[:, :1])
    assert estimate.reward_intervals == pytest.approx(np.quantile(rewards, [0.05, 0.95], axis=0).T, abs=2e-3)


def test_kappa_widens_the_intervals_of_an_exact_fit():
    arms, theta = np.array([[1.0, 0.0], [0.0, 1.0], [-0.5, 0.5]]), np.array([0.8, 0.4])
    frame = frame_of(Demonstration(arms, [0, 1, 2], [9, 9, 9]))
    estimate = conclude(
        frame,
        scaled_fit(frame, theta, np.zeros((2, 2))),
        Knowledge.of(len(frame.log.arms), BestReward(0.85, 0.1), {}),
    )
    half = norm.ppf(0.95) * 0.1 / np.sqrt(12)
    assert estimate.theta_intervals == pytest.approx(
        np.outer(theta / 0.8, [0.8 - half, 0.8 + half]), abs=1e-5
    )
