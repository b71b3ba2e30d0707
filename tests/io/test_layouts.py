"""One set of choices, written in the layouts of several fields, must read as one log."""

import json

import numpy as np
import pandas as pd
import pytest

from ilb.errors import InputError
from ilb.io.logs import ReadOptions, read_log

ROUNDS, PEOPLE = 60, 10
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROUNDS, 3, 2)).round(2)
CHOSEN = np.argmax(X @ [-1, 1] + RNG.gumbel(size=(ROUNDS, 3)), axis=1)
ROUND, PLACE = np.divmod(np.arange(3 * ROUNDS), 3)
FLAG = CHOSEN[ROUND] == PLACE
PERSON, TASK = np.divmod(np.arange(ROUNDS), ROUNDS // PEOPLE)
MODES = np.array(["bus", "car", "rail"])
FEATURES = {"price": X[..., 0].ravel(), "quality": X[..., 1].ravel()}
ON = FLAG.reshape(-1, 3) | (RNG.random((ROUNDS, 3)) < 0.5)


def read(table, arms=None, **options):
    return read_log(pd.DataFrame(table) if isinstance(table, dict) else table, arms, ReadOptions(**options))


def assert_same(log, on=None):
    on, decisions = np.ones((ROUNDS, 3), bool) if on is None else on, log.decisions
    assert [name.lower() for name in log.features] == ["price", "quality"]
    assert np.array_equal(decisions.features[decisions.rows], X[np.arange(ROUNDS), CHOSEN])
    totals = np.add.reduceat(decisions.features, decisions.offsets[:-1])
    assert totals == pytest.approx((X * on[..., None]).sum(axis=1))


@pytest.mark.parametrize("name", ["chosen", "CHOICE", "wahl"])
@pytest.mark.parametrize(
    "codes",
    [(1, 0), (1, 2), (2, 1), (0, 1), (1, -1), ("yes", "no"), ("won", "lost"), ("x", ""), (True, False)],
)
def test_a_round_is_a_group_with_one_chosen_row_whatever_the_names_and_codes(name, codes):
    log = read({"fall": ROUND + 1, "mittel": PLACE + 1, name: np.where(FLAG, *codes), **FEATURES})
    assert_same(log)
    assert log.ids == ["1", "2", "3"]


@pytest.mark.parametrize(
    "columns",
    [
        {"obs": ROUND, "mode": MODES[PLACE], "took": MODES[CHOSEN][ROUND]},
        {"obs": ROUND, "mode": PLACE + 1, "took": CHOSEN[ROUND] + 1, "sex": PERSON[ROUND] % 2 + 1},
        {"obs": ROUND, "mode": MODES[PLACE], "y": FLAG * 1, "sex": PERSON[ROUND] % 2 + 1},
        {"obs": ROUND, "y": FLAG * 1},
        {"obs": ROUND, "alt": PLACE, "choice": FLAG, "purchased": FLAG, "paid": np.where(FLAG, 2.5, np.nan)},
        {"obs": ROUND, "alt": PLACE, "y": FLAG, "clicked": FLAG & (ROUND % 9 > 0), "row_no": np.arange(180)},
        {"hh": PERSON[ROUND], "q": TASK[ROUND], "mode": MODES[PLACE], "y": FLAG * 1},
    ],
    ids=lambda columns: ",".join(columns),
)
@pytest.mark.parametrize("by_alternative", [False, True])
def test_long_layouts(columns, by_alternative):
    table = pd.DataFrame(columns | FEATURES)
    log = read(
        table.iloc[np.argsort(PLACE, kind="stable")].reset_index(drop=True) if by_alternative else table
    )
    assert_same(log)
    assert log.decisions.sessions == (PEOPLE if "hh" in columns else 1)


def test_two_readings_are_a_question_that_a_flag_settles():
    pairs = (CHOSEN[ROUND] == PLACE) | ((CHOSEN[ROUND] + 1) % 3 == PLACE)
    table = pd.DataFrame({"round": ROUND, "chosen": 2 - FLAG, **FEATURES})[pairs].reset_index(drop=True)
    with pytest.raises(InputError, match="'chosen=1', 'chosen=2' could each mark"):
        read(table)
    assert_same(read(table, chosen_column="chosen=1"), pairs.reshape(-1, 3))
    cheapest = X[..., 0].argmin(axis=1)[ROUND] == PLACE
    with pytest.raises(InputError, match="'y', 'z' could each mark"):
        read({"obs": ROUND, "y": FLAG, "z": cheapest, **FEATURES})
    assert "z" in read({"obs": ROUND, "choice": FLAG, "z": cheapest, **FEATURES}).features
    with pytest.raises(InputError, match="'y' marks one row for each 'obs'"):
        read({"obs": ROUND, "y": FLAG & (ROUND % 5 < 3), **FEATURES, "item": PLACE}, ignore="price")


def test_a_flag_in_the_first_row_of_each_group_may_or_may_not_be_the_choice():
    table = pd.DataFrame({"obs": ROUND, "arm": PLACE, "y": FLAG, **FEATURES})
    table = table.sort_values(["obs", "y"], ascending=[True, False], ignore_index=True)
    with pytest.raises(InputError, match="'y' marks one row for each 'obs'"):
        read(table)
    assert_same(read(table, chosen_column="y"))


def test_what_is_known_for_every_candidate_is_a_feature_and_a_hidden_flag_is_found():
    base = {"round": ROUND, "arm": PLACE, "chosen": FLAG}
    assert read(base | {"cost": X[..., 0].ravel(), "score": X[..., 1].ravel()}).features == ["cost", "score"]
    log = read(
        base | FEATURES | {"score": FLAG + 0.1, "true_mean": (X @ [-1, 1]).ravel(), "im_regal": ON.ravel()}
    )
    assert_same(log, ON)


def wide(pattern, labels, **columns):
    names = [
        (pattern.format(stem, label), k, n)
        for n, stem in enumerate(FEATURES)
        for k, label in enumerate(labels)
    ]
    return pd.DataFrame(columns | {name: X[:, k, n] for name, k, n in names})


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("pattern", "labels", "column", "values"),
    [
        ("{}_{}", "ABC", "choice", "ABC"),
        ("{}{}", "ABC", "choice", "ABC"),
        ("{}.{}", ["gas", "heat_pump", "oil"], "depvar", ["gas", "heat pump", "oil"]),
        ("{1}_{0}", ["TRAIN", "SM", "CAR"], "mode", ["train", "sm", "car"]),
        ("{}{}", [1, 2, 3], "y", [1, 2, 3]),
        ("{}{}", [1, 2, 11], "choice", ["choice1", "choice2", "choice11"]),
        ("alt{1}.{0}", [1, 2, 3], "choice", [1.0, 2.0, 3.0]),
        ("{} ({})", MODES, "item", MODES),
    ],
)
def test_wide_layouts(case, pattern, labels, column, values):
    table = wide(pattern, labels, id=PERSON, **{column: np.array(list(values))[CHOSEN]}, income=PERSON % 4)
    log = read(table.rename(columns=case))
    assert_same(log)
    assert log.decisions.sessions == PEOPLE


def test_a_wide_table_with_flags_gaps_and_attributes_of_one_alternative():
    flags = {f"chosen_{mode}": k == CHOSEN for k, mode in enumerate(MODES)}
    assert_same(read(wide("{}_{}", MODES, **flags)))
    table = wide("{}_{}", MODES, choice=MODES[CHOSEN])
    assert_same(read(table.assign(**{f"av_{mode}": ON[:, k] * 1 for k, mode in enumerate(MODES)})), ON)
    assert_same(read(table.mask(np.column_stack([np.zeros(ROUNDS, bool), ~ON, ~ON]))), ON)
    log = read(table.assign(rail_seats=TASK), ignore="quality")
    assert log.features == ["price", "rail_seats"]
    assert log.decisions.features[:, 1].reshape(-1, 3).tolist() == [[0, 0, task] for task in TASK]
    assert read(table[CHOSEN < 2].reset_index(drop=True)).ids == list(MODES)
    assert read(table, arm_column="choice").independent


def test_codes_that_the_names_lack_are_shown_by_availability_or_asked_for():
    table = wide("{1}_{0}", ["SM", "TRAIN", "CAR"], CHOICE=np.array([2, 1, 3])[CHOSEN])
    with pytest.raises(InputError, match=r"'SM', 'TRAIN', 'CAR', but nothing shows which.*`alternatives="):
        read(table)
    assert_same(read(table.assign(SM_AV=ON[:, 0] * 1, TRAIN_AV=ON[:, 1] * 1, CAR_AV=ON[:, 2] * 1)), ON)
    unknown = pd.concat([table, table[:2].assign(CHOICE=0)], ignore_index=True)
    log = read(unknown, alternatives=["1=TRAIN", "2=SM", "3=CAR"])
    assert_same(log)
    assert "Skipped 2 missed" in log.notes[0]
    with pytest.raises(InputError, match="nothing shows which"):
        read(wide("{}{}", [1, 2, 3], choice=CHOSEN))


PULLS = MODES[CHOSEN]


@pytest.mark.parametrize(
    "columns",
    [
        {"time": RNG.integers(300, 900, ROUNDS)},
        {"time": np.where(TASK == 2, np.nan, RNG.random(ROUNDS)), "trial": np.arange(ROUNDS)},
        {"time": RNG.integers(1, 9, ROUNDS) / 2},
        {"subject": PERSON, "trial": TASK, "first": TASK == 0, "sex": PERSON % 2 + 1, "correct": CHOSEN == 0},
        {"vp": PERSON, "trial": TASK, "mu_bus": X[:, 0, 0], "mu_car": X[:, 1, 0], "mu_rail": X[:, 2, 0]},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_a_table_of_trials_keeps_its_order(columns):
    log = read({"choice": PULLS, **columns})
    assert np.repeat(log.decisions.chosen, log.decisions.counts).tolist() == CHOSEN.tolist()
    assert log.independent and log.decisions.sessions == (PEOPLE if len(columns) > 2 else 1)


@pytest.mark.parametrize("times", [np.arange(ROUNDS) + 1, 1.7e9 + 7.5 * np.arange(ROUNDS)])
def test_a_clock_or_a_counter_sorts_the_rows_and_says_so(times):
    log = read(pd.DataFrame({"time": times, "arm": PULLS}).sample(frac=1, random_state=0, ignore_index=True))
    assert np.repeat(log.decisions.chosen, log.decisions.counts).tolist() == CHOSEN.tolist()
    assert any("sorted by 'time'" in note for note in log.notes)


@pytest.mark.parametrize("missed", ["NA", "NaN", "", "None", "n/a"])
@pytest.mark.parametrize("arms", ["ABC", "123"])
def test_a_missed_trial_is_no_arm(tmp_path, missed, arms):
    (path := tmp_path / "log.csv").write_text(
        "trial,choice\n1,{1}\n2,{0}\n3,{2}\n4,{3}\n".format(missed, *arms)
    )
    log = read(path)
    assert (log.ids, log.decisions.rounds, list(log.numbers)) == (list(arms), 3, [1, 3, 4])
    assert "1 missed trial" in log.notes[0] and "line 3" in log.notes[0]


def test_an_arm_of_the_arms_table_may_be_called_na():
    assert read(["NA", "EU"], pd.DataFrame({"arm": ["NA", "EU"], "x": [1, 2]})).decisions.rounds == 2


@pytest.fixture
def vowpal(tmp_path):
    def vowpal(lines, **options):
        (tmp_path / "log").write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines))
        return read(tmp_path / "log", **options)

    return vowpal


def test_vowpal_text(vowpal):
    log = vowpal(["|f :1 :2 article=a", "0:-3:0.5 |f :3 :5 article=b", ""] * 2, outcomes="reward")
    assert (log.features, log.ids) == (["article=a", "article=b", "f[0]", "f[1]"], ["a", "b"])
    assert log.decisions.features[:2].tolist() == [[1, 0, 1, 2], [0, 1, 3, 5]]
    assert log.outcomes["reward"].tolist() == [3, 3]


def test_vowpal_json_with_every_kind_of_label_and_line(vowpal):
    first, second = {"f": {"x": 1}}, {"f": {"x": 2}}
    outer = {"_labelIndex": 1, "_label_Probability": 0.25, "c": {"_multi": [first, second]}}
    log = vowpal(
        [
            {"_multi": [first, second | {"_label": "0:-1:0.25"}]},
            {"_multi": [first, second | {"_label": {"Action": 1, "Cost": 0, "Probability": 0.25}}]},
            outer | {"pdrop": 0.5},
            outer | {"_skipLearn": True},
            {"RewardValue": 1, "EventId": "a"},
            {"checkpoint": 1},
            json.dumps(outer)[:30],
        ]
    )
    assert log.decisions.features[log.decisions.rows].tolist() == [[2]] * 3
    assert log.decisions.probabilities[log.decisions.rows].tolist() == [0.25] * 3
    assert all(said in " ".join(log.notes) for said in ("_skipLearn`): 4", ": 5, 6", "no JSON: 7", "50%"))


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (["ccb shared | u", "ccb action | a", "ccb slot 0:1:0.5 | s"], "CCB"),
        ([{"c": {"_multi": [{"a": 1}], "_slots": [{}]}}], "CCB"),
        (["slates shared 0.8 | u", "slates action 0 | a"], "slates"),
        (["left:1:0.5 | a b", "right:0:0.5 | a c"], "named actions"),
        (["1:2:0.4 | a c", "3:0.5:0.2 | b d"], "single-line --cb"),
        (["ca 185.1:0.6:6e-05 | a b"], "continuous"),
        (["1 |f x:0.5 y:2", "-1 |f x:1 y:3"], "supervised"),
    ],
)
def test_other_kinds_of_vowpal_log_are_refused_by_name(vowpal, lines, kind):
    with pytest.raises(InputError, match=kind):
        vowpal(lines)
