"""Ordinary use that could break a certificate's assumptions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilb
from ilb.cli import main

GOAL = {"epsilon": 0.05, "delta": 0.05, "reward_range": (0, 1), "seed": 0}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def begun(policies=("a", "b"), **settings):
    return ilb.Experiment(policies, **GOAL | settings)


def users(count, first=0):
    return pd.DataFrame({"user": first + np.arange(count), "a": "a", "b": "b"})


def played(rows, rng, a, b):
    return rows.assign(reward=1 * (rng.random(len(rows)) < np.where(rows.action == "a", a, b)))


def logged(rows, rng):
    return played(rows.assign(action=rng.choice(["a", "b"], len(rows)), probability=0.5), rng, 0.2, 0.6)


@pytest.mark.parametrize("lost", [0, 5])
def test_later_outcomes_withdraw_a_certificate_even_while_some_are_missing(lost, rng):
    experiment = begun()
    first, second = experiment.assign(users(300)), experiment.assign(users(3000, 300))
    experiment.record(played(first, rng, 0.8, 0.2))
    assert (experiment.status.leader, experiment.status.stopped) == ("a", True)
    experiment.record(played(second, rng, 0.3, 0.5)[lost:])
    status = experiment.status
    assert status.withdrawn == "a" and "certificate for a is withdrawn" in str(status)
    assert (status.stopped and status.leader) == (not lost and "b")


def test_late_and_corrected_outcomes_end_where_timely_ones_do(rng, tmp_path):
    timely, late = begun(default_reward=0), begun(default_reward=0)
    rows = played(timely.assign(users(2000)), rng, 0.2, 0.4)
    timely.record(rows)
    rows = late.assign(users(2000)).assign(reward=rows.reward)
    wrong = rows[rows.action == "a"].assign(reward=1)
    late.record(wrong, close=True)
    assert late.status.leader == "a" and "counted as 0" in late.status.covers
    late.save(tmp_path / "state")
    late = ilb.Experiment.load(tmp_path / "state")
    notes = " ".join(late.record(rows))
    assert "were corrected" in notes and "after their assignment was closed" in notes
    assert "keep their corrections" in " ".join(late.record(wrong))
    assert late.status.to_dict() == timely.status.to_dict() | {"withdrawn": "a"}


def test_closing_touches_only_the_assignments_at_hand(rng):
    experiment = begun(default_reward=0)
    first, second = experiment.assign(users(100)), experiment.assign(users(200, 100))
    with pytest.raises(ilb.InputError, match="say what to close"):
        experiment.record(close=True)
    experiment.record(played(first, rng, 0.5, 0.5)[:50], close=True)
    assert (experiment.status.samples, experiment.status.missing) == (100, 200)
    experiment.record(second, close=True)
    assert (experiment.status.samples, experiment.status.missing) == (300, 0)


def test_only_a_whole_assignment_without_outcomes_can_be_cancelled(rng):
    experiment = begun()
    unserved = experiment.assign(users(100))
    served = played(experiment.assign(users(200, 100)), rng, 0.5, 0.5)
    for table, cause in (served, "has outcomes"), (unserved[:50], "whole assignment"):
        with pytest.raises(ilb.InputError, match=cause):
            experiment.cancel(table)
    experiment.record(served)
    with pytest.raises(ilb.InputError, match="has outcomes"):
        experiment.cancel(served.drop(columns="reward"))
    experiment.cancel(unserved)
    assert experiment.status.samples == 200 and "1 cancelled assignment" in experiment.status.covers
    experiment.record(played(unserved, rng, 0.5, 0.5))
    assert experiment.status.samples == 300


def test_the_same_seed_repeats_the_draws_but_not_the_ids(rng):
    ours = begun()
    mine, theirs = ours.assign(users(50)), begun().assign(users(50))
    assert (mine.action == theirs.action).all() and not mine.ilb_id.isin(theirs.ilb_id).any()
    with pytest.raises(ilb.InputError, match="no row of this experiment"):
        ours.record(played(theirs, rng, 0.5, 0.5))


@pytest.mark.parametrize("name", ["user", "Customer ID"])
def test_an_id_that_repeats_is_refused_until_the_unit_is_declared(name):
    def table(*ids):
        return users(len(ids)).drop(columns="user").assign(**{name: [f"u{k}" for k in ids]})

    experiment = begun()
    experiment.assign(table(*range(30)))
    for ids in (*range(30, 60), 31), range(29, 60):
        with pytest.raises(ilb.InputError, match="unit="):
            experiment.assign(table(*ids))
    assert len(experiment.assign(table(*range(29, 60)), unit="none")) == 31


@pytest.mark.parametrize(
    "ids", [{}, {"event_id": range(50)}, {"id": range(50)}, {"user": [*map(str, range(40)), *[""] * 10]}]
)
def test_rows_are_not_taken_for_users_unless_that_is_shown_or_declared(ids, rng):
    experiment, table = begun(), users(50).drop(columns="user").assign(**ids)
    with pytest.raises(ilb.InputError, match="every row's user"):
        experiment.assign(table)
    with pytest.raises(ilb.InputError, match="every row's user"):
        experiment.record(logged(table, rng), held_out=True)
    experiment.record(logged(table, rng))
    experiment.record(played(experiment.assign(table, unit="none"), rng, 0.5, 0.5))
    assert "50 users" in experiment.status.covers and "declared" in experiment.status.covers


def test_users_cannot_come_back_unnoticed_under_another_column(rng):
    experiment, again = begun(), users(50).rename(columns={"user": "user_id"})
    rows = played(experiment.assign(users(50)), rng, 0.5, 0.5)
    for unit in None, "user_id":
        with pytest.raises(ilb.InputError, match="known by the column 'user'"):
            experiment.assign(again, unit=unit)
    with pytest.raises(ilb.InputError, match="known by the column 'user'"):
        experiment.record(rows, unit="usr")
    assert (experiment.assign(users(50), unit="user").action == rows.action).all()


@pytest.mark.parametrize("unit", [None, "user"])
def test_a_log_that_runs_into_the_experiment_does_not_count_its_rows_twice(unit, rng):
    experiment = begun(unit=unit)
    rows = played(experiment.assign(users(100)), rng, 0.5, 0.5)
    experiment.record(rows)
    export = pd.concat([logged(users(300, 100), rng), rows.drop(columns="ilb_id")[:60]])
    with pytest.raises(ilb.InputError, match="without their column"):
        experiment.record(export, held_out=True)
    experiment.record(logged(users(300), rng), held_out=True)
    assert experiment.status.samples == 400 and "count in each" in experiment.status.covers


def test_categories_and_other_ids_may_repeat_beside_distinct_users():
    assert len(begun().assign(users(50).assign(store_id=7, member="yes"))) == 50


def test_a_user_keeps_one_action_and_counts_once(rng):
    experiment = begun(unit="user")
    visits = [users(300).sample(900, replace=True, random_state=day) for day in range(3)]
    days = [played(experiment.assign(table), rng, 0.5, 0.5) for table in visits]
    rows = pd.concat(days)
    experiment.record(rows)
    assert (
        rows.ilb_id.is_unique and (rows.groupby("user")[["action", "probability"]].nunique() == 1).all().all()
    )
    assert experiment.status.samples == rows.user.nunique() and "each 'user' counted once" in str(
        experiment.status
    )


def test_returning_users_can_withdraw_a_certificate(rng):
    experiment = begun(unit="user")
    days = [experiment.assign(users(500)) for _ in range(3)]
    experiment.record(played(days[0], rng, 0.7, 0.3))
    assert experiment.status.stopped
    experiment.record(played(pd.concat(days[1:]), rng, 0.1, 0.9))
    assert not experiment.status.stopped and "returning users" in experiment.status.withheld


def test_a_certificate_waits_for_the_end_of_a_cycle(rng):
    experiment = begun(cycle=3)
    for day in range(3):
        assert not experiment.status.stopped
        experiment.record(played(experiment.assign(users(500, 500 * day)), rng, 0.2, 0.7))
        assert experiment.status.epsilon == 0
    assert experiment.status.stopped and "1 whole cycle" in experiment.status.covers


def test_history_certifies_only_once_it_is_declared_held_out(rng):
    experiment, fresh, log = begun(), begun(), logged(users(1000), rng)
    experiment.record(log)
    assert (experiment.status.stopped, experiment.status.history) == (False, 1000)
    for each in experiment, fresh:
        each.record(log, held_out=True)
    assert experiment.status == fresh.status and fresh.status.stopped


def test_history_shapes_the_design(rng):
    experiment = begun(["a", "b", "c"])
    log = users(9000).assign(c="c", action=rng.choice(["a", "b", "c"], 9000), probability=1 / 3)
    experiment.record(log.assign(reward=rng.random(9000) < np.where(log.action == "c", 0.1, 0.5)))
    assert (experiment.assign(users(3000).assign(c="c")).action == "c").mean() < 0.15


def test_history_counts_once_through_a_spreadsheet_and_overlaps_need_ids(rng):
    experiment, log = begun(unit="none"), logged(users(300), rng).rename(columns={"user": "id"})
    experiment.record(log[:200].assign(id=[f"{k:05}" for k in range(200)]), held_out=True)
    experiment.record(log[100:].astype({"id": float}), held_out=True)
    assert experiment.status.samples == 300
    with pytest.raises(ilb.InputError, match="count twice"):
        experiment.record(log[50:].drop(columns="id"), held_out=True)


def test_history_with_a_unit_counts_each_user_once(rng):
    log = logged(users(40).loc[np.arange(800) % 40], rng)
    with pytest.raises(ilb.InputError, match="unit="):
        begun().record(log, held_out=True)
    (experiment := begun(unit="user")).record(log, held_out=True)
    assert experiment.status.samples == 40


def test_a_column_from_before_is_never_the_reward():
    experiment = begun()
    rows = experiment.assign(users(100).assign(revenue=1, reward=1))
    for how in {}, {"reward_column": "revenue"}:
        with pytest.raises(ilb.InputError, match="before the actions were drawn"):
            experiment.record(rows, **how)
    experiment.record(rows.assign(clicked=0))
    assert max(policy.value for policy in experiment.status.policies) < 0.2


def test_na_is_no_action():
    with pytest.raises(ilb.InputError, match="missing value"):
        begun().assign(users(3).assign(a=["none", "NA", "x"]))


@pytest.mark.parametrize("actions", [["true", "false"], ["0.0", "0.50"]])
@pytest.mark.parametrize("trees", [True, False])
def test_actions_survive_a_table_program(actions, trees, tmp_path):
    table = users(60).assign(a=actions[0], b=actions[1], age=np.arange(60))
    experiment = begun(None, trees=table, features=["age"], actions=actions) if trees else begun()
    experiment.assign(table, tmp_path / "day.csv")
    experiment.record(pd.read_csv(tmp_path / "day.csv").assign(reward=1))
    assert experiment.status.samples == 60


def test_saving_replaces_no_other_file(tmp_path):
    begun().save(tmp_path / "other")
    (tmp_path / "notes").write_text("mine")
    for name in "other", "notes":
        before = (tmp_path / name).read_bytes()
        for write in begun().save, begun().report:
            with pytest.raises(ilb.InputError, match="exists"):
                write(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_loading_notices_a_model_that_acts_differently(tmp_path):
    def model(limit):
        return lambda frame: np.where(frame.user < limit, "a", "b")

    (experiment := begun({"model": model(500), "b": "b"})).assign(users(1000))
    experiment.save(tmp_path / "state")
    ilb.Experiment.load(tmp_path / "state").save(tmp_path / "again")
    assert ilb.Experiment.load(tmp_path / "again", {"model": model(500)}).status.missing == 1000
    with pytest.raises(ilb.InputError, match="acts differently"):
        ilb.Experiment.load(tmp_path / "again", {"model": model(520)})


def test_a_baseline_narrows_the_bound_as_its_share_of_the_variance_says(rng):
    before, noise, widths = rng.gamma(2, 15, 60_000), rng.gamma(2, 16.6, 60_000), []
    for baseline in None, "before":
        experiment = begun(epsilon=0, reward_range=(0, 400), cap=True, baseline=baseline)
        experiment.record(
            experiment.assign(users(60_000).assign(before=before)).assign(reward=before + noise)
        )
        widths.append(experiment.status.runner_up_lead - experiment.status.runner_up_least_lead)
    assert 0.45 < (widths[1] / widths[0]) ** 2 < 0.65


def test_the_commands_cancel_and_name_their_flags(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    users(50).to_csv("users.csv", index=False)
    assert (
        main(["experiment", "new", "s", "--policies", "a,b", "--epsilon", "0", "--reward-range", "0,1"]) == 0
    )
    assert main(["experiment", "assign", "s", "users.csv", "--output", "lost.csv"]) == 0
    again = ["experiment", "assign", "s", "users.csv", "--output", "day.csv"]
    assert main(again) == 2 and "--unit user" in capsys.readouterr().err
    assert main(["experiment", "cancel", "s", "lost.csv"]) == 0 and main(again) == 0


def test_format_3_opens_whole_and_goes_on(rng):
    folder = Path(__file__).parents[1] / "fixtures" / "pac_states_v3"
    experiment = ilb.Experiment.load(folder / "experiment.ilb")
    saved, status = json.loads((folder / "status.json").read_text()), experiment.status.to_dict()
    assert status.pop("epsilon") == pytest.approx(saved.pop("epsilon"))
    assert saved.items() <= status.items()
    experiment.record(folder / "open.csv")
    for day in range(1, 4):
        table = users(2000, 2000 * day).assign(spend=rng.random(2000))
        experiment.record(played(experiment.assign(table), rng, 0.3, 0.5))
    assert (experiment.status.leader, experiment.status.stopped) == ("b", True)
    assert ilb.load_state(folder / "anytime.ilb").ask([]).size > 0
