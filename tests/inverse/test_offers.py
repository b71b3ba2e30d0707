"""`auto`, `logit` and `icb` on changing offers, and `auto`'s tests of fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import ilb
from ilb.inverse.metrics import direction_error

THETA = np.array([0.8, -0.6, 0.0])


def linucb(offers, theta_at, rng, seen=slice(None), width=1):
    """A plain LinUCB, which knows nothing of ilb's."""
    d = offers[0][:, seen].shape[1]
    gram, moment, chosen = np.eye(d), np.zeros(d), []
    for t, offer in enumerate(offers):
        solved = np.linalg.solve(gram, offer[:, seen].T).T
        chosen.append(np.argmax(solved @ moment + width * np.sqrt((solved * offer[:, seen]).sum(axis=1))))
        x = offer[chosen[-1]]
        gram += np.outer(x[seen], x[seen])
        moment += x[seen] * (x @ theta_at(t) + 0.3 * rng.normal())
    return np.array(chosen)


def long_table(offers, chosen):
    rounds, size, _ = offers.shape
    table = pd.DataFrame(offers.reshape(rounds * size, -1)).add_prefix("x")
    places = np.tile(np.arange(size), rounds)
    return table.assign(
        round=np.repeat(np.arange(rounds), size), arm=places, chosen=1 * (places == np.repeat(chosen, size))
    )


@pytest.fixture(scope="module")
def offers():
    return np.random.default_rng(0).normal(size=(800, 4, 3)) / np.sqrt(3)


def test_a_long_table_gives_theta_however_it_is_saved(offers, tmp_path):
    table = long_table(offers, linucb(offers, lambda t: THETA, np.random.default_rng(1)))
    clean = ilb.estimate(table, noise=0.3)
    assert clean.learner == "a linear upper-confidence-bound learner" and all(c.passed for c in clean.checks)
    assert direction_error(clean.theta, THETA) < 0.1
    assert clean.verdict == "ok" and 0.6 < np.linalg.norm(clean.theta) < 1.6
    worded = table.assign(chosen=np.where(table.chosen, "yes", "no"))
    worded.to_csv(tmp_path / "log.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    assert ilb.estimate(tmp_path / "log.csv", noise=0.3).theta == pytest.approx(clean.theta, abs=1e-4)


def test_a_taste_that_changes_is_refused_near_its_round(offers):
    chosen = linucb(offers, lambda t: THETA if t < 400 else -3 * THETA, np.random.default_rng(1))
    answer = ilb.estimate(long_table(offers, chosen))
    assert answer.verdict == "not_identifiable" and answer.best_fit is None and answer.change is not None
    assert 350 <= int(answer.reason.partition("near round ")[2].partition(",")[0]) <= 650


def test_shoppers_have_a_standing_preference_and_the_logit_is_the_likelihoods_peak(offers):
    chosen = np.argmax(2 * offers @ THETA + np.random.default_rng(1).gumbel(size=offers.shape[:2]), axis=1)
    answer = ilb.estimate(long_table(offers, chosen))
    assert (answer.verdict, answer.learner) == ("ranking_only", "a standing preference")
    peak = minimize(
        lambda w: logsumexp(offers @ w, axis=1).sum() - (offers[np.arange(800), chosen] @ w).sum(),
        np.zeros(3),
    )
    assert ilb.estimate(long_table(offers, chosen), method="logit", checks=False).theta == pytest.approx(
        peak.x, abs=1e-3
    )


@pytest.mark.slow
def test_icb_finds_the_direction(offers):
    table = long_table(offers[:60], linucb(offers[:60], lambda t: THETA, np.random.default_rng(1)))
    assert direction_error(ilb.estimate(table, method="icb", checks=False).theta, THETA) < 0.5


@pytest.mark.slow
def test_a_column_in_other_units_and_an_unused_one_change_no_reward():
    rng = np.random.default_rng(0)
    arms = np.column_stack([rng.normal(size=(25, 3)) / np.sqrt(3), rng.uniform(100, 1000, 25)])
    theta = np.append(THETA, 0)
    pulls = linucb([arms] * 1500, lambda t: theta, rng, slice(3), width=3)
    units = np.array([1000, 1, 1, 1])
    table = pd.DataFrame(arms * units, columns=["a", "b", "c", "price"]).rename_axis("arm").reset_index()
    answer = ilb.estimate(pd.DataFrame({"arm": pulls}), table, best_reward=(arms @ theta).max())
    assert (
        answer.verdict == "ok" and np.linalg.norm(answer.theta * units - theta) < 0.2 and answer.theta[3] == 0
    )
    assert any("did not use feature 'price'" in check.message for check in answer.checks)


def test_any_method_warns_of_uniform_choices():
    rng = np.random.default_rng(0)
    answer = ilb.estimate(
        rng.integers(20, size=2000), rng.normal(size=(20, 3)), best_reward=1, method="lp_unified"
    )
    assert "Do not rely" in str(answer)


@pytest.mark.slow
def test_a_learner_that_played_on_raw_prices():
    rng, units = np.random.default_rng(3), np.array([1000.0, 1.0, 1.0])
    arms = rng.normal(size=(30, 3)) / np.sqrt(3) * units
    means = arms @ (THETA / units)
    pulls = linucb([arms] * 2000, lambda t: THETA / units, rng, width=10)
    found = ilb.estimate(pulls, arms, best_reward=means.max())
    assert np.linalg.norm(found.arms.reward - means) < 0.15 * np.linalg.norm(means)


@pytest.mark.slow
def test_sessions_on_features_that_nearly_hold_a_constant_give_no_scale():
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 20)
    arms = np.exp(-(((places[:, None] - np.linspace(0, 1, 4)) / 0.35) ** 2))
    means = arms @ [1.0, 3.0, 0.5, 0.2]
    # The learner subtracts a baseline from its rewards.
    centred = np.linalg.lstsq(arms, means - means.mean())[0]
    pulls = np.concatenate([linucb([arms] * 30, lambda t: centred, rng) for _ in range(10)])
    table = pd.DataFrame({"session": np.repeat(np.arange(10), 30), "arm": pulls})
    found = ilb.estimate(table, arms, best_reward=means.max(), session_column="session")
    assert found.verdict == "ranking_only" and "baseline" in found.reason


def test_the_limit_on_features_holds_per_session_too():
    rng = np.random.default_rng(0)
    table = long_table(rng.normal(size=(60, 3, 41)), rng.integers(3, size=60))
    with pytest.raises(ilb.InputError, match="at most 40 features"):
        ilb.estimate(table.assign(session=table["round"] // 20), session_column="session", per_session=True)


@pytest.mark.slow
def test_peoples_blocks_differ_and_do_not_drift(shared_data):
    answer = ilb.estimate(shared_data / "choices" / "gershman_data1.csv")
    assert [check.name for check in answer.checks if not check.passed] == ["sessions"]
