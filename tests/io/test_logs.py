import numpy as np
import pandas as pd
import pytest

from ilb.errors import InputError
from ilb.io import limits
from ilb.io.logs import ReadOptions, read_log
from ilb.io.tables import encoding

ARMS = "arm,x,y\nb,0.5,1\na,1.5,0\nc,-1,0.25\n"
MATRIX = [[0.5, 1], [1.5, 0], [-1, 0.25]]
PULLS = "arm\na\na\nc\nb\n"


@pytest.fixture
def read(tmp_path):
    def read(pulls=PULLS, arms=ARMS, **options):
        sources = []
        for name, content in (("pulls.csv", pulls), ("arms.csv", arms)):
            if isinstance(content, str):
                (tmp_path / name).write_text(content, "utf-8")
            sources.append(tmp_path / name if isinstance(content, str) else content)
        return read_log(*sources, ReadOptions(**options))

    return read


def pulled(log):
    return " ".join(log.ids[arm] for arm in np.repeat(log.decisions.pulled, log.decisions.counts))


@pytest.mark.parametrize(
    ("pulls", "options"),
    [
        (PULLS, {}),
        ("a\na\nc\nb\n", {}),
        ("picked\na\na\nc\nb\n", {}),
        ("arm,count\na,2\nb,0\nc,1\nb,1\n", {}),
        ("Item ID,N\na,2.0\nc,1\nb,1\n", {}),
        (",count\na,2\nc,1\nb,1\n", {}),
        (",id,user,action,reward\n0,9,u,a,1\n1,8,u,a,0\n2,7,v,c,0\n3,6,u,b,1\n", {}),
        ("action,item_id\nview,a\nview,a\nbuy,c\nview,b\n", {}),
        ("who,what\nu,a\nu,a\nv,c\nu,b\n", {}),
        ("t,arm\n10,b\n9,c\n1,a\n2,a\n", {}),
        ("t;arm\n998;a\n999;a\n1.000;c\n1.001;b\n", {}),
        ("date,arm\n2024-01-02,b\n2024-01-02,c\n2024-01-01,a\n2024-01-01,a\n", {}),
        ("date,time,arm\n2024-01-02,9:00,c\n2024-01-01,23:00,a\n2024-01-02,10:00,b\n2024-01-01,8:00,a\n", {}),
        ("date,round,arm\n2024-01-01,3,c\n2024-01-01,1,a\n2024-01-02,4,b\n2024-01-01,2,a\n", {}),
        ("2024-01-01,a\n2024-01-02,a\n2024-01-03,c\n2024-01-04,b\n", {}),
        ("t,arm\n4,a\n1,a\n3,c\n2,b\n", {"file_order": True}),
        ("t,arm,Zeit\n4,b,4\n1,a,1\n3,a,2\n2,c,3\n", {"time_column": "zeit"}),
        ("a,2\nc,1\nb,1\n", {"arm_column": 1, "count_column": 2}),
        ("arm,count\na,5\na,5\nc,5\nb,5\n", {"ignore": "count"}),
        ("y,x,reward\n0,1.5,1\n0,1.5,0\n0.25,-1,0\n1,0.50001,1\n", {}),
        ("1.5,0\n1.5,0\n-1,0.25\n0.5,1\n", {}),
        (np.array(MATRIX, dtype=np.float32)[[1, 1, 2, 0]], {}),
        (["a", "a", "c", "b"], {}),
        (pd.Series(list("baca"), pd.to_datetime([9, 1, 5, 2], unit="D").rename("time")), {}),
        (pd.DataFrame({"arm": pd.Categorical(list("aacb"))}, index=[7, 3, 9, 1]), {}),
    ],
)
def test_every_layout_of_pulls(read, pulls, options):
    log = read(pulls, **options)
    assert pulled(log) == "a a c b"
    assert (log.ids, log.features, log.decisions.arms.tolist()) == (list("bac"), list("xy"), MATRIX)


@pytest.mark.parametrize(
    ("arms", "options"),
    [
        (",arm,x,y\n0,b,0.5,1\n1,a,1.5,0\n2,c,-1,0.25\n", {}),
        ("Unnamed: 0,x,y,id\n0,0.5,1,b\n1,1.5,0,a\n2,-1,0.25,c\n", {}),
        (",x,y\nb,0.5,1\na,1.5,0\nc,-1,0.25\n", {}),
        ("thing,x,y\nb,0.5,1\na,1.5,0\nc,-1,0.25\n", {}),
        ("b,0.5,1\na,1.5,0\nc,-1,0.25\n", {}),
        (
            "arm,title,x,y,added,ok\nb,B,0.5,1,2024-01-01,z\na,A,1.5,0,2024-01-01,z\nc,C,-1,0.25,2024-01-02,z\n",
            {},
        ),
        ("arm,x,y,reward\nb,0.5,1,1\na,1.5,0,2\nc,-1,0.25,3\n", {}),
        ("n,x,y,s\n1,0.5,1,b\n2,1.5,0,a\n3,-1,0.25,c\n", {"id_column": "s", "features": ["x", "y"]}),
        ('{"id":"b","v":[0.5,1]}\n{"id":"a","v":[1.5,0]}\n{"id":"c","v":[-1,0.25]}\n', {}),
        (pd.DataFrame(MATRIX, index=list("bac")), {}),
        (pd.DataFrame({"arm": list("bac"), "embedding": list(np.array(MATRIX))}), {}),
    ],
)
def test_every_layout_of_arms(read, arms, options):
    log = read(arms=arms, **options)
    assert (pulled(log), log.ids, log.decisions.arms.tolist()) == ("a a c b", list("bac"), MATRIX)


@pytest.mark.parametrize(
    "arms",
    [
        np.array(MATRIX),
        "x,y\n0.5,1\n1.5,0\n-1,0.25\n",
        "0.5 1\n1.5 0\n-1 0.25\n",
        ",0,1\n0,0.5,1\n1,1.5,0\n2,-1,0.25\n",
    ],
)
@pytest.mark.parametrize("pulls", [np.array([1.0, 1, 2, 0]), "1.000e+00\n1.000e+00\n2.000e+00\n0.000e+00\n"])
def test_arms_without_ids_are_numbered_from_zero(read, pulls, arms):
    log = read(pulls, arms)
    assert (pulled(log), log.decisions.arms.tolist()) == ("1 1 2 0", MATRIX)


def test_an_index_held_only_in_parquet_metadata_is_the_id(read, tmp_path):
    pd.DataFrame(MATRIX, pd.RangeIndex(1, 4, name="arm"), list("xy")).to_parquet(tmp_path / "a.parquet")
    assert read([1, 2, 2], tmp_path / "a.parquet").decisions.totals.tolist() == [1, 2, 0]


def test_categories_and_truth_values_are_encoded(read):
    log = read(
        arms="arm,colour,new,shop_id,n\na,red,TRUE,10,1\nb,blue,false,9,1\nc,red,False,10,2\n",
        categorical="n",
    )
    assert log.features == ["colour=blue", "colour=red", "new", "shop_id=9", "shop_id=10", "n=1", "n=2"]
    assert log.decisions.arms.tolist() == [
        [0, 1, 1, 0, 1, 1, 0],
        [1, 0, 0, 1, 0, 1, 0],
        [0, 1, 0, 0, 1, 0, 1],
    ]
    assert "one-hot encoded" in log.notes[-1]


def test_without_arms_ids_are_independent_and_stay_text(read):
    log = read("arm,x\n10,1\n007,2\n7,3\nn7,4\n1.0,5\n7,6\n", None)
    assert log.ids == log.features == ["1.0", "7", "10", "007", "n7"]
    assert pulled(log) == "10 007 7 n7 1.0 7"
    assert (log.decisions.arms == np.eye(5)).all()


def test_rows_of_features_define_the_arms(read):
    log = read("t,x0,x1,count,wait,reward\n2,0.5,1,3,7,1\n1,1.5,0,1,8,0\n3,0.50,1.0,2,9,1\n", None)
    assert (log.features, log.decisions.arms.tolist()) == (["x0", "x1"], [[0.5, 1], [1.5, 0]])
    assert pulled(log) == "1 0 0 0 0 0"
    assert read("t,price\n1,0.5\n2,0.25\n3,0.5\n", None).decisions.arms.tolist() == [[0.5], [0.25]]
    log = read("arm,p,q\na,1,2\nb,1,2\na,1,2\n", None, features=["p", "q"])
    assert (pulled(log), log.decisions.arms.tolist()) == ("a b a", [[1, 2], [1, 2]])


def test_huge_counts_stay_exact(read):
    assert read("arm,count\na,9007199254740993\nb,1\n").decisions.rounds == 9007199254740994
    assert read('arm,count\na,"1,234"\nb,1\n').decisions.rounds == 1235


NOISY = "p,q,wait\n" + "".join(f"{n % 3}.5,{n % 2}.5,{n}.25\n" for n in range(300))


@pytest.mark.parametrize(
    ("pulls", "arms", "options", "message"),
    [
        (
            "Log\n\nt,arm\n1,a\n\n2,d\n",
            ARMS,
            {},
            r"pulls.csv, line 6: 'd' in 'arm' is an unknown arm.*arms.csv",
        ),
        ("arm\n7\n", "arm,x\n007,1\n", {}, "line 2: .*ids are text, and it has '007'"),
        ([1, 2, 3], np.array(MATRIX), {}, "row 2: .*unknown arm.*numbered from 0"),
        ("x,y\n0.5,1\n0.7,1\n", ARMS, {}, "line 3: an unknown arm"),
        ("x,y\n0.5,1\n", ARMS + "d,0.5,1\n", {}, "line 2: these features fit both the arms 'b' and 'd'"),
        (PULLS, ARMS + "a,1,1\n", {}, "arms.csv, line 5: 'a' in 'arm' is a duplicate id: line 3"),
        (PULLS, ARMS + "d,,1\n", {}, "arms.csv, line 5: the value of 'x' is missing"),
        (PULLS, ARMS + "d,-inf,1\n", {}, "line 5: '-inf' in 'x' is infinite"),
        (PULLS, ARMS + "d,1e200,1\n", {}, "line 5: .* too large"),
        (PULLS, ARMS + "d,high,1\n", {}, "line 5: 'high' in 'x' is not a number"),
        (PULLS, "arm,x1,x2\na,1,\nb,2,\nc,3,\n", {}, "line 2: the value of 'x2' is missing"),
        (PULLS, "arm,x,x\na,1,2\nb,2,3\nc,3,4\n", {}, "two columns are called 'x'"),
        (PULLS, "arm,k\na,red\nb,Red\nc,red\n", {}, "line 3: 'Red' in 'k' is nearly 'red'"),
        (PULLS, "arm,k\na,red\nb,\nc,red\nd,blue\n", {}, "line 3: the value of 'k' is missing"),
        (PULLS, 'arm,x,v\na,1,"[1, 2]"\nb,2,"[1, 3]"\nc,3,"[2, 2]"\n', {}, "line 2: .*several numbers"),
        (PULLS, "arm\na\nb\nc\n", {}, "no column can be a feature"),
        ("arm\n1\n", "film,x\n1,0.5\n2,0.1\n3,0.2\n", {}, "whether 'film' holds the arm ids or a feature"),
        ("arm\n1\n", "1,0.5\n2,0.1\n3,0.2\n", {}, "`id_column='1'`"),
        ("t,arm\n1,NA\n2,\n", ARMS, {}, "no row has a choice in 'arm'"),
        ("arm\nshoe\nShoe\n", None, {}, "line 3: 'Shoe' in 'arm' is nearly 'shoe'"),
        ("a\nb\nc\nb\n", None, {}, "whether 'a' is the header or the first pull"),
        ("1,5\n2,6\n3,5\n", None, {}, "cannot tell which column holds the pulled arm"),
        ("action,item\na,b\n", ARMS, {}, "'action', 'item' could each hold the pulled arm"),
        ("arm,count\na,1\nb,-1\n", ARMS, {}, "line 3: '-1' in 'count' is not a number of pulls"),
        ("arm,count\na,1.5\n", ARMS, {}, "line 2: .* not a number of pulls"),
        ("arm,count\na,0\n", ARMS, {}, "every count"),
        ("arm,count\n" + "a,4e18\n" * 3, ARMS, {}, "more than 2.62"),
        ("arm,Anzahl\na,5\nb,7\n", ARMS, {}, "'Anzahl' may hold its number of pulls"),
        ("arm,n\n" + "".join(f"{'ab'[n % 2]},{n}\n" for n in range(20)), ARMS, {}, "running total"),
        ("t,time,arm\n1,5,a\n2,4,b\n3,6,a\n", ARMS, {}, "'t', 'time' put the rows in different orders"),
        ("born,arm\n2001-01-01,a\n1990-01-01,b\n1995-01-01,a\n", ARMS, {}, "'born', which may or may not"),
        ("time,arm\n23:59,a\n00:01,b\n00:02,a\n", ARMS, {}, "times of day out of order"),
        ("t,arm\n2.5,a\n0.5,b\n1.5,a\n", ARMS, {}, "not plainly a clock or a counter"),
        (NOISY, None, {}, "'wait' changes from round to round"),
        ("arm,p\na,1\na,2\n", None, {"features": "p"}, "line 3: .* other features than in line 2"),
        (PULLS, ARMS, {"arm_column": "z"}, "no column 'z' for `arm_column`; its columns are 'arm'"),
        (PULLS, ARMS, {"ignore": "z"}, "no column 'z' for `ignore`"),
        (PULLS, ARMS, {"time_column": "arm", "arm_column": 1}, "different columns"),
        ([], ARMS, {}, "the pulls: it is empty"),
        (PULLS, [[1, 2], [3]], {}, "the arms: not a table"),
        ([0], np.array([[1, np.nan]]), {}, "the arms, row 0: the value of column 2 is missing"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_or_ambiguous_logs_are_refused(read, pulls, arms, options, message):
    with pytest.raises(InputError, match=message):
        read(pulls, arms, **options)


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="5,001 different ids"):
        read(np.arange(5001), None)
    monkeypatch.setattr(limits, "FEATURES", 1)
    with pytest.raises(InputError, match="2 features, but the limit is 1"):
        read()


def test_open_bandit_files_as_they_are(shared_data):
    files = [shared_data / "open-bandit" / name for name in ("bts.csv", "bts_item_context.csv")]
    log, (pulls, items) = read_log(*files), map(pd.read_csv, files)
    assert (
        pulled(log).split() == pulls.sort_values("timestamp", kind="stable")["item_id"].astype(str).tolist()
    )
    assert log.decisions.arms[:, 0] == pytest.approx(items["item_feature_0"].to_numpy())
    assert list(log.categorical) == ["item_feature_1", "item_feature_2", "item_feature_3"]
    assert log.decisions.d == 1 + items[list(log.categorical)].nunique().sum()


def test_the_log_shows_which_column_has_the_ids(read):
    assert read(arms="id,name,x\n1,b,0.5\n2,a,1.5\n3,c,-1\n").ids == list("bac")
    assert read("film\n3\n1\n", "name,film,x\nb,1,0.5\na,2,1.5\nc,3,-1\n").features == ["x"]
    assert read("arm\n0\n2\n", "price,x\n10,0.5\n25,1.5\n30,-1\n").features == ["price", "x"]
    assert read("arm\n0\n2\n", ",title,x\n0,b,0.5\n1,a,1.5\n2,c,-1\n").ids == ["0", "1", "2"]
    for pulls, arms, message in (
        ("arm\n1\n2\n", ",film,x\n0,1,0.5\n1,2,1.5\n2,3,-1\n", "whether 'film' holds the arm ids"),
        ("p,x\n1,0.5\n2,1.5\n", "p,x\n1,0.5\n2,1.5\n3,-1\n", "whether 'p' holds the arm ids"),
        ("arm\n1\n", ",arm,x\n0,01,0.5\n1,02,1.5\n2,03,-1\n", "unknown arm"),
        (PULLS, "thing,x\na,1\nb,2\nc,3\na,4\n", "line 5: 'a' in 'thing' is a duplicate id"),
    ):
        with pytest.raises(InputError, match=message):
            read(pulls, arms)


def test_a_feature_may_share_a_name_with_a_time_or_an_outcome(read):
    assert pulled(read("time,y\n1.5,0\n1.5,0\n-1,0.25\n0.5,1\n", ARMS.replace("x", "time"))) == "a a c b"
    assert read("price,rating,score\n1.5,4,0\n2.5,3,1\n1.5,4,1\n", None).features == ["price", "rating"]


def test_rounds_are_sorted_across_the_blocks_of_a_long_file(read, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 15)
    assert pulled(read("t,arm\n30,c\n" + "40,b\n" * 2 + "10,a\n" * 3, time_column="t")) == "a a a c b b"
    with pytest.raises(InputError, match="line 8: 'z'"):
        read("t,arm\n" + "10,a\n" * 6 + "10,z\n")


def grounds(roles):
    return {(role.column, role.part): role.basis for role in roles}


def test_each_column_of_the_pulls_has_a_role_with_its_grounds(read):
    pulls = "user,trial,what,click\n" + "".join(f"{u},{t},{'abc'[t]},0\n" for u in "uv" for t in range(3))
    log = read(pulls)
    assert grounds(log.roles) == {
        ("user", "session"): "shown",
        ("trial", "time"): "shown",
        ("what", "arm"): "assumed",
        ("click", "ignored"): "assumed",
    }
    assert [(role.column, role.part) for role in log.arm_roles] == [
        ("arm", "arm"),
        ("x", "feature"),
        ("y", "feature"),
    ]
    overridden = read(pulls, arm_column="what", ignore="click", session_column="user", time_column=2)
    assert {role.basis for role in overridden.roles} == {"declared"}


LONG = pd.DataFrame(
    {
        "round": np.repeat(np.arange(30), 2),
        "alt": ["bus", "car"] * 30,
        "chosen": [1, 0, 0, 1] * 15,
        "price": np.arange(60) % 7 / 2,
        "income": np.repeat(np.arange(30) % 4, 2),
        "spent": [3, 0, 0, 2] * 15,
    }
)


def test_each_column_of_a_long_table_has_a_role_with_its_grounds(read):
    log = read(LONG, None)
    assert grounds(log.roles) == {
        ("round", "round"): "shown",
        ("round", "time"): "shown",
        ("alt", "arm"): "assumed",
        ("chosen", "chosen"): "shown",
        ("price", "feature"): "shown",
        ("income", "ignored"): "shown",
        ("spent", "outcome"): "shown",
    }
    assert log.decisions.features[:, 0].tolist() == LONG["price"].tolist()
    assert log.decisions.chosen.tolist() == [0, 1] * 15
    log = read(LONG, None, context="income", features=["spent"])
    assert log.features == ["bus:income", "car:income", "spent"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"chosen": [1, 1] + [1, 0] * 29}, "row 1: round '0' has 2 chosen rows"),
        ({"chosen": [1, "maybe"] + [1, 0] * 29}, "row 1: 'maybe' in 'chosen' is not 1 or 0"),
        ({"chosen": ["tram"] * 2 + ["bus"] * 58}, "row 0: 'tram' in 'chosen' is not among the candidates"),
        ({"alt": ["bus"] * 2 + ["bus", "car"] * 29}, "row 1: 'bus' in 'alt' is offered twice"),
        ({"available": [0] + [1] * 59}, "row 0: the choice of round '0' is marked as not available"),
    ],
)
def test_a_broken_round_is_reported_with_its_row(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(LONG.assign(**changes), None)
