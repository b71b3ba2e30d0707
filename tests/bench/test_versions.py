"""No summary mixes two versions, and a method's setting is an axis of that method alone."""

import json
import shutil
import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

import ilb
from ilb.bench.store.contents import read_contents
from ilb.bench.store.merge import merge
from ilb.bench.store.store import Store
from ilb.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PLUGIN = """
import ilb

class Wls:
    def __init__(self, c: float, power: float):
        self.scale = c**power

    def __call__(self, log, best, given):
        return ilb.Estimate(+self.scale * log.totals @ log.arms / log.rounds)
"""
YAML = "_target_: versioned.Wls\nc: 1.0\npower: 0.5\n"
RELEASED = Path(__file__).parents[1] / "fixtures/results_v1"


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "conf/methods").mkdir(parents=True)
    (tmp_path / "conf/methods/wls.yaml").write_text(YAML)
    (tmp_path / "versioned.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "versioned", raising=False)

    def run(line, views=False):
        usual = ["d=3", "instance.arms=30", "phases=3", "n_jobs=1", "methods=[wls,top_arm]"]
        words = {word.partition("=")[0]: word for word in (*usual, *line.split())}
        return ilb.run(list(words.values()), True, ["conf"], views=views)

    return run


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def medians(results):
    return results.summary().set_index("method")[["median", "trials"]].T.to_dict("list")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "old", "new"), [("versioned.py", "+self", "-self"), ("conf/methods/wls.yaml", "1.0", "9.0")]
)
def test_an_edit_sets_the_older_results_aside_and_undoing_it_brings_them_back(run, path, old, new):
    before = medians(run("trials=5 d=3,4").where(d=3))
    edit(path, old, new)
    after = medians(run("trials=2", views=True))
    folder = ilb.load_results("results")
    assert medians(folder.where(d=3)) == {"wls": after["wls"], "top_arm": before["top_arm"]}
    assert after["wls"][0] != before["wls"][0]
    assert list(medians(folder.where(d=4))) == ["top_arm"]
    [note] = folder.warnings
    assert "8 result(s) of wls" in note
    assert "d=3,4" in note.splitlines()[1]
    assert "8 result(s) of wls" in Path("results/report.html").read_text()
    assert len(pd.read_csv("results/trials.csv").query("final and method == 'wls'")) == 2
    assert len(pd.read_csv("results/older_trials.csv").query("final")) == 10

    edit(path, new, old)
    files = Store(folder.folder).files()
    assert not run("trials=1").warnings
    assert Store(folder.folder).files() == files
    assert medians(ilb.load_results("results").where(d=3)) == before


@pytest.mark.slow
def test_a_comment_or_a_docstring_outdates_nothing(run):
    files = Store(run("trials=2").folder).files()
    edit("versioned.py", "class Wls:", '# Mine.\nclass Wls:\n    """Weighs the pulls."""\n')
    del sys.modules["versioned"]
    more = run("trials=3", views=True)
    assert not more.warnings and more.summary().trials.tolist() == [3, 3]
    assert set(files) < set(Store(more.folder).files()) and len(Store(more.folder).files()) == 6
    assert "Weighs the pulls" in Path("results/report.html").read_text()


@pytest.mark.slow
def test_after_an_upgrade_a_configuration_with_more_trials_is_still_one(run, mlflow_runs):
    shutil.copytree(RELEASED.with_name("results_v2") / "store", "results/store")
    assert main(["report", "results"]) == 0
    client, before = mlflow_runs(Path("results").resolve())
    [old] = [each.info.run_id for each in before if each.data.params["method"] == "guha"]
    client.set_tag(old, "paper", "yes")
    assert not run("trials=3 checkpoints=2 methods=[guha,lp_time]", views=True).warnings
    summary = ilb.load_results("results").summary()
    assert dict(zip(summary.method, summary.trials, strict=True)) == {
        "guha": 3,
        "lp_time": 3,
        "anytime": 2,
        "uniform": 2,
    }
    after = {each.data.params["method"]: each.data for each in mlflow_runs(Path("results").resolve())[1]}
    assert (len(summary), after["guha"].params["trials"], after["guha"].tags["paper"]) == (4, "3", "yes")
    assert len(pd.read_csv("results/older_trials.csv").query("final")) == 4


@pytest.mark.slow
def test_an_edit_to_the_instance_sets_every_method_aside(run):
    Path("conf/instance").mkdir()
    Path("conf/instance/own.yaml").write_text("_target_: ball.Ball\nd: ${d}\narms: 30\n")
    Path("ball.py").write_text("import ilb\n\ndef Ball(d, arms):\n    return ilb.Sphere(d, 2.0, arms)\n")
    run("instance=own trials=2")
    edit("ball.py", "2.0", "1.0")
    assert "instance own" in run("instance=own trials=2 methods=[wls]").warnings[0]
    assert list(medians(ilb.load_results("results"))) == ["wls"]


@pytest.mark.slow
def test_a_setting_is_an_axis_of_its_method_alone(run):
    results = run("trials=2 method.wls.c=1,4,8 method.wls.power=0,0.5")
    assert len(Store(results.folder).files()) == 2 * (6 + 1)
    last = results.trials.query("final")
    assert last.groupby(["method.wls.c", "method.wls.power"]).size().tolist() == [2] * 6
    assert last.method.value_counts().to_dict() == {"wls": 12, "top_arm": 2}
    assert results.ratio("wls", "top_arm")["method.wls.c"].tolist() == [1, 1, 4, 4, 8, 8]
    usual, other = (results.where(method__wls__c=c, method__wls__power=0.5) for c in (1, 4))
    assert set(usual.summary().method) == {"wls", "top_arm"}
    assert other.replay().estimate("wls").theta == pytest.approx(2 * usual.replay().estimate("wls").theta)

    # Adopting one of the values keeps the sweep, and computes nothing.
    edit("conf/methods/wls.yaml", "1.0", "4.0")
    assert not run("trials=2").warnings
    assert len(Store(results.folder).files()) == 14
    assert len(ilb.load_results("results").summary()) == 7


def test_format_1_shows_all_its_results_split_where_keys_differ(tmp_path):
    shutil.copytree(RELEASED / "store", tmp_path / "store")
    path = next(tmp_path.glob("store/*/guha/1.jsonl"))
    body = (json.dumps(json.loads(path.read_text().splitlines()[1]) | {"key": "edited00"}) + "\n").encode()
    path.write_bytes(json.dumps({"format": 1, "sha256": sha256(body).hexdigest()}).encode() + b"\n" + body)
    results = ilb.load_results(tmp_path)
    assert len(results.trials) == len(pd.read_csv(RELEASED / "trials.csv"))
    split = results.where(method="guha").summary()
    assert split[["method", "trials"]].to_numpy().tolist() == [["guha@3aecab96", 1], ["guha@edited00", 1]]


@pytest.mark.slow
def test_format_1_stands_until_its_configuration_is_run_again(run):
    shutil.copytree(RELEASED / "store", "results/store")
    run("d=4 trials=1 methods=[guha]")
    assert {"guha", "guha@format1", "lp_time"} <= set(ilb.load_results("results").summary().method)
    assert "5 result(s) of guha, guo, lp_time" in run("trials=1 methods=[guha]").warnings[0]
    assert set(ilb.load_results("results").summary().method) == {"guha", "anytime", "uniform"}


@pytest.mark.slow
def test_folders_merge_unless_they_conflict(run, shell, tmp_path):
    run("trials=2 output=a")
    run("trials=3 d=3,4 methods=[wls] output=b")
    assert "--output" in shell("report a b", 2).stderr
    shell("report a b --output c")
    counts = pd.read_csv("c/trials.csv").query("final").groupby(["d", "method"]).size()
    assert counts.to_dict() == {(3, "top_arm"): 2, (3, "wls"): 3, (4, "wls"): 3}

    a, b, refused = tmp_path / "a", tmp_path / "b", tmp_path / "refused"
    entry = next(e for e in read_contents(Store(a)).current if e.method == "wls")
    Store(a).write(replace(entry, rows=[{"status": "ok", "relative_error": 0.5}]))
    with pytest.raises(ilb.InputError, match="different results of wls for trial 0"):
        merge([a, b], refused)
    edit("versioned.py", "+self", "-self")
    run("trials=1 d=5 output=a")
    with pytest.raises(ilb.InputError, match="different versions of the inverse method wls"):
        merge([a, b], refused)
    assert not refused.exists()
