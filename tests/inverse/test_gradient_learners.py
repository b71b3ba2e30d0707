"""The learners that take gradient steps, against plain loops; and skewed candidates."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import skew

import ilb

THETA = np.array([0.8, -0.6, 0.1])


def sgd(offers, rng):
    weights = np.zeros(3)
    rng.random(len(offers))
    for t, (offer, coin) in enumerate(zip(offers, rng.random(len(offers)), strict=True), 1):
        pick = int(coin / 0.1 * len(offer)) if coin < 0.1 else np.argmax(offer @ weights)
        weights += 0.5 / t**0.5 * (offer[pick] @ (THETA - weights)) * offer[pick]
        yield pick


def adagrad(offers, rng):
    weights, gradients = np.zeros(3), []
    for offer in offers:
        pick = rng.choice(len(offer), p=softmax(offer @ weights / 0.1))
        gradients.append((offer[pick] @ (weights - THETA)) * offer[pick])
        weights -= 0.5 * gradients[-1] / np.linalg.norm(gradients, axis=0)
        yield pick


def reinforce(offers, rng):
    weights, rewards = np.zeros(3), []
    for offer in offers:
        policy = softmax(offer @ weights)
        pick = rng.choice(len(offer), p=policy)
        advantage = offer[pick] @ THETA - np.mean(rewards or 0)
        weights += 0.1 * advantage * (np.eye(len(offer))[pick] - policy) @ offer
        rewards.append(offer[pick] @ THETA)
        yield pick


@pytest.mark.parametrize(
    ("learner", "plain"),
    [(ilb.SgdGreedy(), sgd), (ilb.AdagradSoftmax(), adagrad), (ilb.Reinforce(), reinforce)],
)
def test_a_learner_makes_the_choices_of_a_plain_loop(learner, plain):
    offers = np.random.default_rng(0).normal(size=(300, 5, 3)) / 2
    environment = ilb.OfferEnvironment(offers, THETA, 0.0, np.random.default_rng(1))
    learner.play_offers(environment, 300, np.random.default_rng(2))
    assert environment.log().chosen.tolist() == list(plain(offers, np.random.default_rng(2)))

    arms = offers[0]
    fixed = ilb.Environment(arms @ THETA, 0.0, np.random.default_rng(1))
    learner.play(arms, fixed, 300, np.random.default_rng(2))
    log = fixed.log(arms)
    assert np.repeat(log.pulled, log.counts).tolist() == list(plain([arms] * 300, np.random.default_rng(2)))


def test_steps_that_overflow_are_an_error():
    arms, rng = np.array([[1e3], [2e3]]), np.random.default_rng(0)
    with pytest.raises(ilb.InputError, match="lower its rate"):
        ilb.SgdGreedy().play(arms, ilb.Environment(arms[:, 0], 0.1, rng), 500, rng)


def test_skewed_candidates_have_length_one_a_long_right_tail_and_unequal_scales():
    def rows(amount):
        instance = ilb.Contextual(6, skew=amount).sample(np.random.default_rng(0))
        return instance.offers(500, np.random.default_rng(1))[0].reshape(-1, 6)

    assert rows(1e-9) == pytest.approx(rows(0), abs=1e-7)
    skewed = rows(1)
    assert np.linalg.norm(skewed, axis=1) == pytest.approx(1)
    assert (skew(skewed)[2:] > 0.3).all() and (np.diff(skewed.std(axis=0)) < 0).all()
    with pytest.raises(ilb.InputError, match="skew must"):
        ilb.Contextual(skew=-1)
