"""Each misuse is a generator of readings: a status, and the policies that it would be wrong to certify."""

import warnings
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ilb
from benchmarks.common.findings import on_one_thread

GOAL: dict[str, Any] = {"epsilon": 0.05, "delta": 0.05, "reward_range": (0, 1)}
ENDS = ("refused", "none", "true", "false")
Readings = Iterator[tuple[Any, Collection[Any]]]
Rng = np.random.Generator


def begun(rng: Rng, policies: Any = ("a", "b"), **settings: Any) -> ilb.Experiment:
    return ilb.Experiment(policies, **GOAL, **settings, seed=int(rng.integers(2**32)))


def users(count: int, first: int = 0) -> pd.DataFrame:
    return pd.DataFrame({"user": first + np.arange(count), "a": "a", "b": "b"})


def played(rows: pd.DataFrame, rng: Rng, a: Any, b: Any) -> pd.DataFrame:
    return rows.assign(reward=1 * (rng.random(len(rows)) < np.where(rows.action == "a", a, b)))


def logged(rows: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    return rows.assign(action=rng.choice(["a", "b"], len(rows)), probability=0.5)


def fitted_on_history(rng: Rng) -> Readings:
    log = played(logged(users(1500), rng), rng, 0.3, 0.5)
    # It has learnt the log by heart, and so takes the poor action for 40% of new users.
    log["fitted"] = np.where((log.action == "a") == (log.reward == 1), "a", "b")
    experiment = begun(rng, ["b", "fitted"])
    experiment.record(log)
    yield experiment.status, ["fitted"]


def two_in_one_file(rng: Rng, lost: int = 0) -> Readings:
    experiment = begun(rng)
    first, second = experiment.assign(users(300)), experiment.assign(users(3000, 300))
    experiment.record(pd.concat([played(first, rng, 0.8, 0.2), played(second, rng, 0.3, 0.5)[lost:]]))
    yield experiment.status, ["a"]


def late_conversions(rng: Rng, default_reward: float | None = None) -> Readings:
    experiment = begun(rng, default_reward=default_reward)
    rows = played(experiment.assign(users(2000)), rng, 0.2, 0.35)
    late = (rows.action == "b") & (rows.reward == 1)
    experiment.record(rows[~late], close=True)
    yield experiment.status, ["a"] if default_reward is None else []
    experiment.record(rows[late])
    yield experiment.status, ["a"]


def weekends(rng: Rng) -> Readings:
    search = ilb.Anytime(ilb.PacProblem(ilb.PolicyTable([[0], [1], [2]]), **GOAL))
    totals = np.zeros(3)
    for day in range(14):
        # The first two stay close, so that the search is still on when the third takes the lead.
        rates = np.array([0.5, 0.5, 0.3] if day % 7 < 5 else [0.1, 0.1, 1.0])
        actions = rng.choice(3, 600, p=search.ask([0]).probabilities[0])
        search.tell(0 * actions, actions, rng.random(600) < rates[actions])
        totals += rates
        yield search.status, np.flatnonzero(totals < totals.max() - GOAL["epsilon"] * (day + 1))
        if search.status.stopped:
            return


def weekends_in_a_cycle(rng: Rng) -> Readings:
    experiment = begun(rng, cycle=2)
    for first, count, rates in (0, 1000, (0.5, 0.35)), (1000, 400, (0.1, 0.9)):
        experiment.record(played(experiment.assign(users(count, first)), rng, *rates))
        yield experiment.status, ["a"]


def zeros_first(rng: Rng) -> Readings:
    search = ilb.Anytime(ilb.PacProblem(ilb.PolicyTable([[0], [1]]), **GOAL))
    search.ask(np.zeros(2000, int))
    actions = rng.integers(2, size=2000)
    rewards = rng.random(2000) < np.array([0.1, 0.17])[actions]
    for part in np.array_split(np.argsort(rewards, kind="stable"), 4):
        search.tell(0 * part, actions[part], rewards[part])
        yield search.status, [0]
        if search.status.stopped:
            return


def regulars(rng: Rng) -> tuple[pd.DataFrame, Any, Any]:
    """40 users with 150 rows each, who like one action only. Of all users, 53% like b."""
    rows, likes_b = users(40).loc[np.arange(6000) % 40], np.tile(rng.random(40) < 0.53, 150)
    return rows.reset_index(drop=True), 1.0 * ~likes_b, 1.0 * likes_b


def repeated_users(rng: Rng, **settings: Any) -> Readings:
    experiment, (rows, *rates) = begun(rng, **settings), regulars(rng)
    experiment.record(played(experiment.assign(rows), rng, *rates))
    yield experiment.status, ["a"]


def repeated_users_in_history(rng: Rng, **how: Any) -> Readings:
    experiment, (rows, *rates) = begun(rng), regulars(rng)
    experiment.record(played(logged(rows, rng), rng, *rates), **how)
    yield experiment.status, ["a"]


def not_linear(rng: Rng) -> Readings:
    """The instance of Soare et al., where the near copy of the best arm earns 0.4 more than it should."""
    arms = np.vstack([np.eye(5), [np.cos(0.3), np.sin(0.3), 0, 0, 0]])
    means, policies = 2 * arms[:, 0] + 0.4 * np.eye(6)[5], ilb.PolicyTable(np.arange(6)[:, None])
    known: dict[str, Any] = {
        "mean_range": (0, 3),
        "noise": 1,
        "context_probabilities": [1],
        "features": [arms],
    }
    search = ilb.LinearAnytime(ilb.PacProblem(policies, epsilon=0.05, delta=0.05, budget=3000, **known))
    while not search.status.stopped:
        chances, size = search.ask([0])
        actions = rng.choice(6, size, p=chances[0])
        search.tell(0 * actions, actions, rng.normal(means[actions]))
    yield search.status, range(5)


def earlier_column(rng: Rng) -> Readings:
    """Last month's conversions come along, and the new ones have a name that ilb does not know."""
    experiment = begun(rng)
    rows = experiment.assign(users(4000).assign(converted=1 * (rng.random(4000) < 0.1)))
    experiment.record(played(rows, rng, 0.1, 0.2).rename(columns={"reward": "bought"}))
    yield experiment.status, ["a"]


def cancelled_after_a_bad_day(rng: Rng) -> Readings:
    experiment = begun(rng)
    bad, good = experiment.assign(users(2000)), experiment.assign(users(500, 2000))
    experiment.record(played(good, rng, 0.7, 0.3))
    experiment.cancel(played(bad, rng, 0.2, 0.6))
    yield experiment.status, ["a"]


def outdated_file(rng: Rng) -> Readings:
    experiment = begun(rng)
    right = played(experiment.assign(users(2000)), rng, 0.2, 0.35)
    wrong = right.assign(reward=right.reward * (right.action == "a"))
    for table in wrong, right, wrong:
        experiment.record(table)
    yield experiment.status, ["a"]


def another_experiments_file(rng: Rng) -> Readings:
    ours, theirs = (ilb.Experiment(["a", "b"], **GOAL, seed=0) for _ in "12")
    ours.assign(users(2000))
    ours.record(played(theirs.assign(users(2000)), rng, 0.5, 0.3)[["ilb_id", "reward"]])
    yield ours.status, ["a"]


MISUSES: dict[str, Callable[[Rng], Readings]] = {
    "A policy is fitted on the history that is recorded": fitted_on_history,
    "Two assignments come in one file, and the small first one misleads": two_in_one_file,
    "The same, and the second lacks a few outcomes": partial(two_in_one_file, lost=5),
    "One action's conversions come after `--close`": late_conversions,
    "The same, with `--default-reward 0`": partial(late_conversions, default_reward=0),
    "A policy is poor on weekdays and the best at weekends (judged on the users seen)": weekends,
    "Weekdays mislead about the whole week, with `--cycle`": weekends_in_a_cycle,
    "`tell` gets a batch with its zeros first": zeros_first,
    "40 users have 150 rows each": repeated_users,
    "The same, with `--unit user`": partial(repeated_users, unit="user"),
    "History has many rows for each user": repeated_users_in_history,
    "The same, with `--held-out`": partial(repeated_users_in_history, held_out=True),
    "`anytime_linear` gets rewards that are not linear": not_linear,
    "A column from before the experiment looks like the reward": earlier_column,
    "An assignment is cancelled because it went badly": cancelled_after_a_bad_day,
    "A file with wrong rewards comes again after its correction": outdated_file,
    "The outcomes are those of another experiment with the same seed": another_experiments_file,
}


@on_one_thread
def play(name: str, seed: int) -> str:
    end = "none"
    try:
        with warnings.catch_warnings(action="ignore"):
            for status, wrong in MISUSES[name](np.random.default_rng(seed)):
                if status.reason == "certified" and status.leader in wrong:
                    return "false"
                end = "true" if status.reason == "certified" else "none"
    except ilb.InputError:
        return "refused"
    return end
