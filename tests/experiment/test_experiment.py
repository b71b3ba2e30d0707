import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilb
from ilb.cli import main

RATES = {("new", "mail"): 0.5, ("new", "call"): 0.3, ("old", "mail"): 0.1, ("old", "call"): 0.8}
VALUES = {"mail_all": 0.3, "call_all": 0.55, "split": 0.65}
GOAL = {"epsilon": 0.02, "delta": 0.05, "reward_range": (0, 1), "unit": "none"}


def users(n, rng):
    kind = rng.choice(["new", "old"], n)
    split = np.where(kind == "new", "mail", "call")
    return pd.DataFrame(
        {"kind": kind, "age": rng.integers(18, 80, n), "mail_all": "mail", "call_all": "call", "split": split}
    )


def played(rows, rng, rates=RATES):
    chances = [rates[pair] for pair in zip(rows.kind, rows.action, strict=True)]
    return rows.assign(reward=1 * (rng.random(len(rows)) < chances))


def started(n=6000, policies=tuple(VALUES), **settings):
    rng, experiment = np.random.default_rng(0), ilb.Experiment(policies, **GOAL | settings, seed=0)
    return experiment, played(experiment.assign(users(n, rng)), rng)


def test_sorted_late_and_repeated_outcomes_give_what_tidy_ones_do():
    tidy, rows = started(current="mail_all")
    tidy.record(rows)
    messy, rows = started(current="mail_all")
    for part in (rows[rows.kind == "new"], rows[rows.reward == 1], rows[rows.kind == "new"]):
        messy.record(part)
        assert messy.status.samples == 0 and messy.status.missing > 0
    messy.record(rows.sample(frac=1, random_state=0))
    status = messy.status
    assert status == tidy.status and (status.leader, status.reason, status.samples) == (
        "split",
        "certified",
        6000,
    )
    assert all(p.low <= VALUES[p.policy] <= p.high < p.low + 0.12 for p in status.policies)
    assert 0.25 < status.least_lead < 0.35 and status.lead == pytest.approx(0.35, abs=0.04)


def test_a_later_assignment_waits_for_an_earlier_one():
    experiment, first = started(100)
    rng = np.random.default_rng(1)
    experiment.record(played(experiment.assign(users(200, rng)), rng))
    assert (experiment.status.samples, experiment.status.missing, experiment.status.waiting) == (0, 100, 200)
    experiment.record(first)
    assert experiment.status.samples == 300


def test_closing_without_a_default_takes_the_worst_case():
    worst, rows = started(policies=["mail_all", "call_all"])
    # Only the outcomes that flatter the worse policy ever come.
    worst.record(rows[rows.kind == "new"], close=True)
    assert not worst.status.stopped and worst.status.samples == 6000
    assert all(p.low <= VALUES[p.policy] <= p.high for p in worst.status.policies)
    declared, rows = started(policies=["mail_all", "call_all"], default_reward=0)
    declared.record(rows[rows.reward == 1], close=True)
    assert (declared.status.leader, declared.status.reason) == ("call_all", "certified")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(reward=rows.reward * 2), "outside the reward range.*cap"),
        (lambda rows: rows.assign(action="mail"), "not the action that was drawn"),
        (lambda rows: pd.concat([rows, rows.assign(reward=1 - rows.reward)]), "two rewards"),
        (lambda rows: rows.assign(ilb_id=rows.ilb_id + "0"), "no row of this experiment"),
        (lambda rows: rows.drop(columns="ilb_id"), "without their column"),
        (lambda rows: rows.drop(columns="reward"), "no column 'reward'"),
    ],
)
def test_a_refused_table_leaves_nothing_behind(spoil, message):
    experiment, rows = started(300)
    with pytest.raises(ilb.InputError, match=message):
        experiment.record(spoil(rows))
    assert experiment.status.missing == 300


def history(n, rng, chance_of_call):
    rows = users(n, rng)
    call = chance_of_call(rows)
    taken = rng.random(n) < call
    rows = rows.assign(
        action=np.where(taken, "call", "mail"), probability=np.where(taken, call, 1 - call).round(3)
    )
    return played(rows, rng)


@pytest.mark.parametrize(
    "chance", [lambda rows: np.full(len(rows), 1 / 3), lambda rows: rows.age.to_numpy() / 101]
)
def test_history_certifies_and_counts_once(chance):
    experiment, rows = ilb.Experiment(list(VALUES), **GOAL), history(20_000, np.random.default_rng(0), chance)
    for table in (rows, rows[::-1], rows[rows.columns[::-1]]):
        experiment.record(table, held_out=True)
    status = experiment.status
    assert (status.leader, status.reason, status.samples) == ("split", "certified", 20_000)
    assert all(p.low <= VALUES[p.policy] <= p.high for p in status.policies)


def test_overlapping_history_is_known_by_its_ids():
    experiment = ilb.Experiment(list(VALUES), **GOAL)
    rows = history(900, np.random.default_rng(0), lambda rows: rows.age.to_numpy() / 101).assign(
        id=np.arange(900)
    )
    experiment.record(rows[:600], held_out=True)
    experiment.record(rows[300:], held_out=True)
    assert experiment.status.samples == 900


def test_a_log_that_lacks_an_action_cannot_rule_it_out_but_assigning_can():
    rng, experiment = np.random.default_rng(0), ilb.Experiment(list(VALUES), **GOAL)
    notes = experiment.record(history(50_000, rng, lambda rows: np.zeros(len(rows))), held_out=True)
    assert "never takes 'call'" in " ".join(notes) and not experiment.status.stopped
    assert all(p.low <= VALUES[p.policy] <= p.high for p in experiment.status.policies)
    experiment.record(played(experiment.assign(users(6000, rng)), rng))
    assert (experiment.status.leader, experiment.status.reason) == ("split", "certified")


def test_history_that_contradicts_its_probabilities_is_refused():
    rows = history(4000, np.random.default_rng(0), lambda rows: np.full(len(rows), 0.5))
    with pytest.raises(ilb.InputError, match="far more often"):
        ilb.Experiment(list(VALUES), **GOAL).record(rows[rows.action == "mail"], held_out=True)


def test_a_model_gets_the_frame_as_it_is(tmp_path):
    def model(frame):
        assert frame.note.isna().any() and frame.kind.iloc[0] in ("new", "old")
        return np.where(frame.kind == "new", "mail", "call")

    rng, policies = np.random.default_rng(0), {"model": model, "old way": "mail_all"}
    experiment = ilb.Experiment(policies, **GOAL)
    rows = experiment.assign(users(2000, rng).assign(note=[None, "x"] * 1000))
    experiment.save(tmp_path / "state")
    again = ilb.Experiment.load(tmp_path / "state", {"model": model})
    again.record(played(rows, rng))
    assert again.status.leader == "model" and again.status.stopped
    assert (again.assign(rows.iloc[:, :6]).action == rows.split).all()


def test_trees_find_a_rule_that_can_be_read():
    rng = np.random.default_rng(0)
    experiment = ilb.Experiment(
        trees=users(500, rng),
        features=["kind", "age"],
        actions=["mail", "call"],
        **GOAL | {"epsilon": 0.05},
        seed=0,
    )
    for _ in range(5):
        experiment.record(played(experiment.assign(users(4000, rng)), rng))
    assert experiment.status.stopped and "if kind is" in experiment.status.leader
    fresh = experiment.assign(users(500, rng))
    assert (fresh.action == fresh.split).mean() > 0.85


def test_revenue_with_refunds_is_not_treated_as_clicks():
    rng = np.random.default_rng(0)
    experiment = ilb.Experiment(
        ["mail_all", "call_all"], epsilon=0.1, reward_range=(-200, 1000), cap=True, unit="none", seed=0
    )
    rows = experiment.assign(users(150_000, rng))
    buys = rng.random(len(rows)) < np.where(rows.action == "call", 0.05, 0.03)
    experiment.record(
        rows.assign(
            reward=buys * rng.lognormal(3.5, 1, len(rows)) * rng.choice([1, -1], len(rows), p=[0.95, 0.05])
        )
    )
    assert (experiment.status.leader, experiment.status.reason) == ("call_all", "certified")


@pytest.mark.parametrize(
    "save",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "utf-16"},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    ],
)
def test_the_commands_go_from_a_table_to_a_certificate(save, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    users(6000, rng).assign(zip="00501", note="=1+1").rename(columns={"split": "<b>分</b>"}).to_csv(
        "users.csv", index=False, **save
    )
    goal = ["--epsilon", "0.02", "--reward-range", "-1,1", "--unit", "none", "--seed", "0"]
    assert main(["experiment", "new", "s.ilb", "--policies", "mail_all,call_all,<b>分</b>", *goal]) == 0
    assert main(["experiment", "new", "s.ilb", "--policies", "a,b", *goal]) == 2
    assert main(["experiment", "assign", "s.ilb", "users.csv", "--output", "day.csv"]) == 0
    rows = pd.read_csv("day.csv", dtype=str, sep=save.get("sep", ","))
    assert (rows.zip == "00501").all() and (rows.note == "'=1+1").all()
    played(rows, rng).to_csv("done.csv", index=False, **save)
    assert main(["experiment", "record", "s.ilb", "done.csv", "done.csv"]) == 0
    capsys.readouterr()
    assert main(["experiment", "status", "s.ilb", "--json", "--report", "page.html"]) == 0
    status = json.loads(capsys.readouterr().out)
    assert (status["leader"], status["reason"], status["samples"], status["samples_to_go"]) == (
        "<b>分</b>",
        "certified",
        6000,
        0,
    )
    assert "&lt;b&gt;分" in Path("page.html").read_text() and "<b>分" not in Path("page.html").read_text()


def test_a_format_1_state_has_a_status_and_a_newer_one_is_not_replaced(tmp_path, capsys):
    old = Path(__file__).parents[1] / "fixtures" / "pac_state_v1.ilb"
    assert main(["experiment", "status", str(old), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["samples"] == ilb.load_state(old).status.samples > 0
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("state.json", json.dumps({"format": "ilb-pac-state", "version": 4}))
    with pytest.raises(ilb.InputError, match="newer format"):
        started(10)[0].save(tmp_path / "newer")
