"""Thompson sampling, UCB and successive elimination against plain loops, and the baseline that reads them."""

import math

import numpy as np
import pytest

from ilb.errors import InputError, NotApplicable
from ilb.inverse.demonstrators.settings import forced_pulls
from ilb.inverse.demonstrators.successive_elimination import SuccessiveElimination
from ilb.inverse.demonstrators.thompson import Thompson
from ilb.inverse.demonstrators.ucb import UCB
from ilb.inverse.demonstrators.width import Width
from ilb.inverse.environment import Environment
from ilb.inverse.estimators.guo import Guo
from ilb.inverse.instances import MultiArmed, Sphere
from ilb.inverse.types import BestReward, Demonstration

NOISE = 0.3


def pulls_of(learner, instance, rounds):
    environment = Environment(instance.means, NOISE, np.random.default_rng(1))
    learner.play(instance.arms, environment, rounds, np.random.default_rng(2))
    return environment._history()[0].tolist()


def noises(rounds):
    return NOISE * np.random.default_rng(1).standard_normal(rounds)


@pytest.mark.parametrize(
    "learner",
    [Thompson(), Thompson(scale=0.3, ridge=5.0), Thompson(batch=37), Thompson(uniform=0.1)],
    ids=repr,
)
def test_thompson_matches_a_plain_loop(learner):
    instance, rounds = Sphere(d=4, p=3, arms=300).sample(np.random.default_rng(0)), 2500
    rng = np.random.default_rng(2)
    draws, forced = rng.standard_normal((rounds, 4)), forced_pulls(rng, rounds, 300, learner.uniform)
    gram, moment, expected = learner.ridge * np.eye(4), np.zeros(4), []
    for t, noise in enumerate(noises(rounds)):
        if t % learner.batch == 0:
            centre, root = np.linalg.solve(gram, moment), np.linalg.cholesky(gram)
        theta = centre + learner.scale * np.linalg.solve(root.T, draws[t])
        arm = forced[t] if forced[t] >= 0 else np.argmax(instance.arms @ theta)
        gram = gram + np.outer(instance.arms[arm], instance.arms[arm])
        moment = moment + (instance.means[arm] + noise) * instance.arms[arm]
        expected.append(arm)
    assert pulls_of(learner, instance, rounds) == expected


@pytest.mark.parametrize("count", [5, 200])
@pytest.mark.parametrize("learner", [UCB(), UCB(scale=0.3), UCB(batch=7, uniform=0.1)], ids=repr)
def test_ucb_matches_a_plain_loop(learner, count):
    instance, rounds = MultiArmed(count).sample(np.random.default_rng(0)), 4000
    forced, noise = (
        forced_pulls(np.random.default_rng(2), rounds - count, count, learner.uniform),
        noises(rounds),
    )
    sums, pulls, expected = instance.means + noise[:count], np.ones(count), list(range(count))
    for t in range(count, rounds):
        if (t - count) % learner.batch == 0:
            choice = np.argmax(sums / pulls + learner.scale * np.sqrt(2 * math.log(t) / pulls))
        arm = forced[t - count] if forced[t - count] >= 0 else choice
        sums[arm] += instance.means[arm] + noise[t]
        pulls[arm] += 1
        expected.append(arm)
    assert pulls_of(learner, instance, rounds) == expected


@pytest.mark.parametrize("batch", [1, 6])
def test_successive_elimination_matches_a_plain_loop(batch):
    instance, rounds = MultiArmed(7).sample(np.random.default_rng(0)), 5000
    noise, active, rewards, expected = noises(2 * rounds), range(7), [[] for _ in range(7)], []
    while len(expected) < rounds:
        for arm in np.repeat(active, batch):
            rewards[arm].append(instance.means[arm] + noise[len(expected)])
            expected.append(arm)
        means = {arm: sum(rewards[arm]) / len(rewards[arm]) for arm in active}
        width = 0.5 * math.sqrt(2 * math.log(len(expected)) / len(rewards[active[0]]))
        active = [arm for arm in active if max(means.values()) - means[arm] <= 2 * width]
    assert len(active) < 4
    assert pulls_of(SuccessiveElimination(scale=0.5, batch=batch), instance, rounds) == expected[:rounds]


@pytest.mark.parametrize(
    "learner", [Thompson(batch=9), UCB(batch=9), SuccessiveElimination(scale=3.0)], ids=repr
)
def test_pulls_do_not_depend_on_the_chunks_that_a_run_is_made_in(learner, monkeypatch):
    instance = MultiArmed(6).sample(np.random.default_rng(0))
    whole = pulls_of(learner, instance, 3000)
    monkeypatch.setattr("ilb.inverse.environment.CHUNK", 101)
    assert pulls_of(learner, instance, 3000) == whole


def test_ucb_can_stop_before_it_has_tried_every_arm():
    assert pulls_of(UCB(), MultiArmed(9).sample(np.random.default_rng(0)), 4) == [0, 1, 2, 3]


@pytest.mark.parametrize("learner", [Thompson, UCB, SuccessiveElimination])
@pytest.mark.parametrize("setting", [{"scale": 0}, {"batch": 0}, {"uniform": 1}])
def test_bad_settings_are_refused(learner, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        learner(**setting)


@pytest.mark.parametrize(("eliminates", "widths"), [(True, 2 / 2), (False, 1 / 2 - 1 / 4)])
def test_guo_by_hand(eliminates, widths):
    # Arm 1's last pull is its 4th, in round 20, when the best arm has had 16.
    log = Demonstration(np.eye(2), [0, 1, 0], [16, 4, 80])
    estimate = Guo()(log, BestReward(0.9), {"width": Width(0.1, eliminates)})
    assert estimate.theta == pytest.approx([0.9, 0.9 - 0.1 * math.sqrt(2 * math.log(20)) * widths])


def test_guo_needs_the_best_reward_and_every_arm():
    given = {"width": Width(1.0, eliminates=False)}
    with pytest.raises(NotApplicable, match="best reward"):
        Guo()(Demonstration(np.eye(2), [0, 1], [5, 5]), None, given)
    with pytest.raises(NotApplicable, match="every arm"):
        Guo()(Demonstration(np.eye(3), [0, 1], [5, 5]), BestReward(1.0), given)
