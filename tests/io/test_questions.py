"""Logs with two readings: the data settle it, or one message asks and its flag gives the right log."""

import numpy as np
import pandas as pd
import pytest

from ilb.errors import InputError
from ilb.io.logs import ReadOptions, read_log

ROUNDS = 60
PULLS = np.random.default_rng(0).choice(list("abc"), ROUNDS).tolist()


@pytest.fixture
def read(tmp_path):
    def read(table, arms=None, **options):
        pd.DataFrame(table).to_csv(tmp_path / "pulls.csv", index=False)
        if arms is not None:
            pd.DataFrame(arms).to_csv(tmp_path / "arms.csv", index=False)
        return read_log(tmp_path, None, ReadOptions(**options))

    return read


def pulled(log):
    return [log.ids[arm] for arm in np.repeat(log.decisions.chosen, log.decisions.counts)]


def night(day="2024-10-27", zone="Europe/Berlin"):
    return pd.date_range(day, periods=ROUNDS, freq="7min", tz=zone)


def shuffled(table):
    return pd.DataFrame(table).sample(frac=1, random_state=0, ignore_index=True)


SPELLINGS = {
    "iso": lambda t: {"timestamp": t},
    "german": lambda t: {"Zeit": t.strftime("%d.%m.%Y %H:%M")},
    "two columns": lambda t: {"date": t.date, "time": t.strftime("%I:%M %p")},
    "spreadsheet": lambda t: {"timestamp": (t - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)},
    "digits": lambda t: {"timestamp": t.strftime("%Y%m%d%H%M%S")},
    "with a counter": lambda t: {"timestamp": t, "round": range(ROUNDS)},
}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "times", [night(), night("2023-11-05", "America/Denver"), night("2025-04-06", "Australia/Melbourne")]
)
def test_the_order_of_the_rows_settles_an_hour_that_comes_twice(read, times, spelling, step):
    table = pd.DataFrame({"arm": PULLS, **SPELLINGS[spelling](times.tz_localize(None))})
    assert pulled(read(table[::step])) == PULLS


def test_so_it_does_in_typed_columns_and_in_sessions(read):
    times = night().tz_localize(None)
    for columns in ({"timestamp": times}, {"date": times.date, "time": times.time}):
        assert pulled(read_log(pd.DataFrame({"arm": PULLS, **columns}))) == PULLS
    table = {"arm": np.repeat(PULLS, 2), "timestamp": times.repeat(2), "run": [1, 2] * ROUNDS}
    assert pulled(read(table)) == pulled(read(table, time_column="timestamp")) == 2 * PULLS


def test_shuffled_local_times_in_that_hour_are_a_question(read):
    local = night().tz_localize(None)
    as_written = [PULLS[n] for n in local.argsort()]
    for spelling, columns in (("iso", "timestamp"), ("two columns", ["date", "time"])):
        table = shuffled({"arm": PULLS, **SPELLINGS[spelling](local)})
        with pytest.raises(InputError, match=r"line \d+: .*summer time ends.*`time_column="):
            read(table)
        assert pulled(read(table, time_column=columns)) == as_written
    utc = night(zone="UTC").tz_localize(None)
    for columns in (
        {"timestamp": night()},
        {"timestamp": night("2024-10-20").tz_localize(None)},
        {"timestamp": utc.strftime("%Y-%m-%d %H:%M:%S UTC")},
        {"time_utc": utc},
    ):
        assert pulled(read(shuffled({"arm": PULLS, **columns}))) == PULLS


DAYS = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6).repeat(10), "arm": PULLS})


def test_dates_do_not_restore_the_order_within_a_day(read):
    for table in (shuffled(DAYS), DAYS.sort_values("arm", kind="stable")):
        with pytest.raises(InputError, match=r"their order is unknown.*`time_column='date'`"):
            read(table)
        assert pulled(read(table, time_column="date")) == list(table.sort_values("date", kind="stable").arm)
    assert pulled(read(pd.concat([DAYS[30:], DAYS[:30]]))) == PULLS


def test_daily_totals_are_no_runs(read):
    totals = DAYS.groupby(["date", "arm"]).size().reset_index(name="count")
    with pytest.raises(InputError, match=r"look like totals.*`file_order`"):
        read(totals)
    assert pulled(read(totals, file_order=True)) == list(totals.arm.repeat(totals["count"]))
    assert pulled(read(DAYS.assign(count=1))) == PULLS


def test_rows_without_ids_may_be_numbered_from_one(read):
    arms = {"x": [0.5, 1.5, 2.5]}
    with pytest.raises(InputError, match="`first_arm` with 0 or 1"):
        read({"arm": [1, 2, 2]}, arms)
    assert read({"arm": [1, 2, 2]}, arms, first_arm=1).decisions.totals.tolist() == [1, 2, 0]
    assert read({"arm": [1, 2, 2]}, arms, first_arm=0).decisions.totals.tolist() == [0, 1, 2]
    assert read({"arm": [0, 2, 2]}, arms).decisions.totals.tolist() == [1, 0, 2]
    assert read_log([1, 2, 2], pd.DataFrame(arms)).decisions.totals.tolist() == [0, 1, 2]


def test_a_serial_number_is_no_feature_unless_declared(read):
    arms = {"arm": list("abcde"), "serial": range(1, 6), "x": [0.5, 0.1, 0.2, 0.9, 0.3]}
    with pytest.raises(InputError, match="'serial' counts the rows"):
        read({"arm": PULLS}, arms)
    assert read({"arm": PULLS}, arms, ignore="serial").features == ["x"]
    assert read({"arm": PULLS}, arms, features=["serial", "x"]).features == ["serial", "x"]


@pytest.mark.parametrize("ids", [["1", "2", "1.0"], ["a", "b", "A"]])
def test_ids_that_look_alike_are_two_arms_only_if_declared(read, ids):
    with pytest.raises(InputError, match=r"line 4: .* is nearly"):
        read({"arm": ids})
    assert pulled(read({"arm": ids}, arm_column="arm")) == ids


def test_the_commonest_choice_is_not_dropped_as_missed(read):
    pulls = {"arm": ["mail", "None", "call", "None"]}
    with pytest.raises(InputError, match="line 3: 'None' in 'arm' is the commonest choice"):
        read(pulls)
    assert pulled(read(pulls, {"arm": ["None", "mail", "call"], "x": [0.5, 1, 3]})) == pulls["arm"]


def test_columns_named_as_a_context_are_not_passed_over(read):
    table = {"arm": PULLS, "x0": np.sin(range(ROUNDS)), "x1": np.cos(range(ROUNDS))}
    with pytest.raises(InputError, match="if the learner saw 'x0', 'x1'"):
        read(table)
    assert read(table, context=["x0", "x1"]).context == ["x0", "x1"]
    assert pulled(read(table, arm_column="arm")) == PULLS


def test_the_learners_own_rank_is_no_feature(read):
    rng = np.random.default_rng(0)
    rank = rng.permuted(np.tile([1, 2, 3], (ROUNDS, 1)), axis=1).ravel()
    table = {"round": np.arange(ROUNDS).repeat(3), "arm": list("abc") * ROUNDS, "rank": rank}
    table["price"] = rng.random(3 * ROUNDS)
    assert read(table | {"chosen": rank == 1}).features == ["price"]
    assert read(table | {"chosen": np.repeat(PULLS, 3) == table["arm"]}).features == ["rank", "price"]


def test_trials_that_run_through_blocks_show_no_fresh_start(read):
    subject, trial = np.divmod(range(ROUNDS), 20)
    table = {"subject": subject, "block": trial // 10, "trial": trial, "arm": PULLS}
    with pytest.raises(InputError, match="`session_column='subject,block'` if the learner starts afresh"):
        read(table)
    assert read(table, session_column="subject").decisions.sessions == 3
    assert read(table | {"trial": trial % 10}).decisions.sessions == 6


def test_rows_that_share_a_trial_may_be_a_batch_or_several_people(read):
    trial, person = np.divmod(range(ROUNDS), 3)
    table = {"trial": trial, "vp": person, "arm": PULLS}
    with pytest.raises(InputError, match="`session_column='vp'`; if they are one run, use `file_order`"):
        read(table)
    assert pulled(read(table, session_column="vp")) == PULLS[::3] + PULLS[1::3] + PULLS[2::3]
    assert pulled(read(table, file_order=True)) == PULLS


def test_pulls_that_follow_each_user_are_not_one_learners(read):
    rounds = np.arange(300)
    table = {"t": rounds, "user": (user := np.random.default_rng(0).integers(5, size=300))}
    with pytest.raises(InputError, match="follow the history of each 'user'"):
        read(table | {"arm": user % 3})
    assert read(table | {"arm": user % 3}, ignore="user").decisions.sessions == 1
    assert read(table | {"arm": rounds // 20 % 3}).decisions.sessions == 1


def test_a_slip_makes_no_new_session_or_candidate(read):
    subject, trial = np.divmod(range(ROUNDS), 20)
    for slip, message in (("NaN", "stands for a missing value"), ("2.0", "is nearly '2'")):
        with pytest.raises(InputError, match=f"line 61: .*{message}"):
            read({"subject": [*map(str, subject[:-1]), slip], "trial": trial, "arm": PULLS})
    table = {"round": np.arange(ROUNDS) // 2, "chosen": [1, 0, 0, 1] * 15, "price": np.sin(range(ROUNDS))}
    with pytest.raises(InputError, match="line 61: 'Car' in 'alt' is nearly 'car'"):
        read(table | {"alt": ["bus", "car"] * 29 + ["bus", "Car"]})


def test_measurements_beside_an_unfamiliar_arm_column_are_no_features(read):
    table = {"flavour": PULLS, "revenue": np.sin(range(ROUNDS)), "minutes": np.cos(range(ROUNDS))}
    with pytest.raises(InputError, match="'revenue', 'minutes' changes from round to round"):
        read(table)
    assert pulled(read(table, arm_column="flavour")) == PULLS


def test_a_folder_in_the_home_folder_brings_its_arms(read, tmp_path, monkeypatch):
    read({"arm": PULLS}, {"arm": list("abc"), "x": [0.5, 1, 3]})
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert read_log("~").features == ["x"]


def test_dates_at_the_ends_of_the_calendar_sort_too():
    dates = np.array(["9999-12-31T23:30", "0001-01-01", "2024-01-01"], "M8[s]")
    assert pulled(read_log(pd.DataFrame({"date": dates, "arm": list("cab")}))) == list("abc")
