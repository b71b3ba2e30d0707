from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import ilb
from ilb.pac.betting import winnings

RATES = np.array([[0.5, 0.3], [0.1, 0.8]])


def a_day(known, lookup=False, seed=0):
    rng = np.random.default_rng(seed)
    given = {"context_probabilities": [0.5, 0.5]} if known else {}
    table = ilb.PolicyTable([[0, 0], [1, 1]])
    test = ilb.Anytime(ilb.PacProblem(table, epsilon=0.01, delta=0.05, reward_range=(0, 1), **given))
    contexts = rng.integers(2, size=40_000)
    chances = test.ask([0, 1]).probabilities[contexts] if lookup else test.ask(contexts).probabilities
    actions = (rng.random(len(contexts)) < chances[:, 1]).astype(int)
    return test, contexts, actions, 1.0 * (rng.random(len(contexts)) < RATES[contexts, actions])


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("lookup", [True, False])
@pytest.mark.parametrize("by", ["context", "action"])
def test_a_sorted_half_certifies_nothing_until_the_rest_comes(known, lookup, by):
    test, *day = a_day(known, lookup)
    first = day[by == "action"] == 0
    test.tell(*(column[first] for column in day))
    with pytest.warns(UserWarning, match=f"withheld, as {by}") if lookup else nullcontext():
        assert not test.status.stopped and (by if lookup else "not whole") in test.status.withheld
    test.tell(*(column[~first] for column in day))
    status = test.status
    assert (status.reason, status.leader, status.withheld) == ("certified", 1, "")


def test_a_list_of_contexts_says_nothing_of_their_shares():
    rng, table = np.random.default_rng(0), ilb.PolicyTable([[0, 0, 0], [1, 1, 1]])
    test = ilb.Anytime(ilb.PacProblem(table, epsilon=0.01, delta=0.05, reward_range=(0, 1)))
    while not test.status.stopped:
        chances, size = test.ask([0, 1, 2])
        contexts = rng.choice(2, size, p=[0.9, 0.1])
        actions = (rng.random(size) < chances[contexts, 1]).astype(int)
        test.tell(contexts, actions, 1.0 * (rng.random(size) < RATES[contexts, actions]))
        assert not test.status.withheld
    assert test.status.leader == 0


def test_one_large_batch_is_nearly_as_good_as_growing_ones():
    def certified(seed, ends):
        rng, table = np.random.default_rng(seed), ilb.PolicyTable(np.arange(4)[:, None])
        test = ilb.Uniform(ilb.PacProblem(table, epsilon=0, delta=0.05, reward_range=(0, 1)))
        actions = rng.integers(4, size=300_000)
        rewards = 1.0 * (rng.random(len(actions)) < np.array([0.01, 0.01, 0.011, 0.012])[actions])
        for part in np.split(np.arange(len(actions)), ends):
            test.ask([0])
            counts = np.bincount((2 * actions + rewards)[part].astype(int), minlength=8)
            test.tell([0] * 8, np.arange(8) // 2, np.arange(8) % 2, counts)
            if test.status.stopped:
                break
        return test.status.epsilon

    pairs = np.array(
        [(certified(s, []), certified(s, [100, 400, 1600, 6400, 25_000, 100_000])) for s in range(12)]
    )
    assert np.median(pairs[:, 0]) <= 1.3 * np.median(pairs[:, 1])


def test_the_bound_on_winnings_is_below_the_true_sum_and_close_to_it():
    rng = np.random.default_rng(0)
    for _ in range(200):
        rewards = np.where(rng.random(500) < 0.05, rng.random(500) ** 3, 0.1)
        slope = rng.uniform(-0.6, 2)
        at_zero = -0.1 * slope
        exact = np.log1p(at_zero + slope * rewards).sum()
        bound = winnings(at_zero, slope, 500.0, rewards.sum(), 500 * rewards.var())
        chord = winnings(at_zero, slope, 500.0, rewards.sum(), np.inf)
        assert bound <= exact + 1e-9 and exact - bound <= (exact - chord) / 3 + 1e-9


def test_a_frame_is_read_by_its_column_names():
    rules = ilb.PolicyList([lambda x: 1 * (x[:, 0] > 0), lambda x: 0 * x[:, 0].astype(int)], actions=2)
    test = ilb.Anytime(ilb.PacProblem(rules, epsilon=0.1, delta=0.05, reward_range=(0, 1)))
    frame = pd.DataFrame({"age": [1.0, -1.0], "spend": [-1.0, 1.0]})
    first = test.ask(frame).probabilities
    assert np.array_equal(test.ask(frame[["spend", "age"]]).probabilities, first) and first[1, 1] == 0
    with pytest.raises(ilb.InputError, match="earlier ones had"):
        test.ask(frame.rename(columns={"age": "years"}))


def test_saving_keeps_links_and_permissions_and_never_loses_anothers_outcomes(tmp_path):
    test, *day = a_day(known=True)
    real, link = tmp_path / "real.ilb", tmp_path / "link.ilb"
    ilb.save_state(test, real)
    real.chmod(0o600)
    link.symlink_to(real)
    one, other = ilb.load_state(link), ilb.load_state(real)
    one.tell(*(column[:100] for column in day))
    ilb.save_state(one, link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ilb.InputError, match="another process"):
        ilb.save_state(other, real)
    assert ilb.load_state(real).samples == 100


@pytest.mark.parametrize("least", [200, 5000])
def test_a_line_that_holds_a_mean_is_not_taken_for_equal_rewards(least):
    problem = ilb.PacProblem(ilb.PolicyTable([[0], [1]]), epsilon=0, delta=0.05, reward_range=(0, 1))
    certified = 0
    for seed in range(20):
        rng, search = np.random.default_rng(seed), ilb.Uniform(problem)
        while not search.status.stopped and search.status.batches < 10:
            shown = rng.multinomial(max(search.ask([0]).size, least), [0.5, 0.5])
            search.tell([0, 0], [0, 1], rng.binomial(shown, 0.5) / shown, shown)
        certified += search.status.stopped
    assert certified <= 2
