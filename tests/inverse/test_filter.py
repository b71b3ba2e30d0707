"""The compiled filter against its NumPy reference, and the reference against sampling."""

import numpy as np
import pytest

import ilb
from ilb.inverse.auto.filter import reference
from ilb.inverse.auto.filter.kernel import Learner
from ilb.inverse.auto.filter.model import Model, track_of


@pytest.mark.parametrize(
    "settings",
    [
        {"bonus": 1.0, "bonus_power": 0.1, "jitter": 0.1},
        {"decay": 0.5, "lapse": 0.1},
        {"sampling": 0.8, "lapse": 0.1},
        {"jitter": 0.5, "jitter_power": -0.3, "head_start": 30.0},
        {"jitter": 0.2, "forgetting": 0.01, "forgetting_power": -0.5, "drift": 0.01},
    ],
    ids=str,
)
def test_the_kernel_agrees_with_the_reference(settings):
    rng = np.random.default_rng(0)
    offers = rng.normal(size=(60, 5, 3))
    world = ilb.OfferEnvironment(offers, [0.6, -0.4, 0.2], 0.5, rng)
    ilb.Thompson().play_offers(world, 60, rng)
    log, model = world.log(), Model.plain(3, **settings)
    track = track_of(log)
    found = track.filter(model)
    (mean, covariance), log_chances = reference.session(
        offers * track.space.factors, log.chosen, model.learner, track.start(model)
    )
    assert found.log_chances == pytest.approx(log_chances, abs=1e-8)
    assert found.mean == pytest.approx(mean, abs=1e-8)
    assert found.covariance == pytest.approx(covariance, abs=1e-8)


def test_a_choice_between_two_leaves_the_moments_that_sampling_finds():
    rng, x = np.random.default_rng(0), np.array([[1.0, 0.0], [0.2, 0.7]])
    root, w = rng.normal(size=(4, 4)) / 2, np.array([[0.5, 0.1], [0.1, 0.3]])
    learner = Learner(bonus=0.7, sampling=0.6, jitter=0.3, lapse=0.2)
    (mean, covariance), chance = reference.choose((np.zeros(4), root @ root.T), w, x, 1, learner)

    count = 400_000
    z = rng.normal(size=(count, 4)) @ root.T
    drawn = z[:, 2:] + rng.multivariate_normal([0, 0], 0.6**2 * w, count)
    indices = drawn @ x.T + 0.7 * np.sqrt(np.diag(x @ w @ x.T)) + 0.3 * rng.normal(size=(count, 2))
    taken = np.where(rng.random(count) < 0.2, rng.integers(2, size=count), indices.argmax(axis=1)) == 1
    assert chance == pytest.approx(taken.mean(), abs=0.005)
    assert mean == pytest.approx(z[taken].mean(axis=0), abs=0.01)
    assert covariance == pytest.approx(np.cov(z[taken].T), abs=0.02)
