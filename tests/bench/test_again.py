"""What is shared, run again or replayed gives the same results, and nothing good is lost."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import ilb
from ilb.cli import main
from ilb.io import source_code

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TINY = [
    "d=2",
    "instance.arms=12",
    "T=300",
    "demonstrator=thompson",
    "trials=2",
    "checkpoints=2",
    "debug=true",
]
PLUGIN = """
import os
from pathlib import Path
import numpy as np
import ilb

PLAYED = []

class Counted(ilb.Thompson):
    def play(self, *arguments):
        PLAYED.append(1)
        return super().play(*arguments)

def read(log, best, given, table):
    assert "BREAK" not in os.environ, "no luck"
    return ilb.Estimate(np.loadtxt(table["path"]))

def turned(log, best, given, angle):
    x, y = log.arms[log.totals.argmax()]
    return ilb.Estimate(np.array([[x, -y], [y, x]]) @ [np.cos(angle), np.sin(angle)])
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {
        "again.py": PLUGIN,
        "theta.txt": "1 0",
        "conf/demonstrator/counted.yaml": "_target_: again.Counted",
        "conf/methods/read.yaml": "_target_: again.read\n_partial_: true\ntable: {path: theta.txt}",
        "conf/methods/turned.yaml": "_target_: again.turned\n_partial_: true\nangle: 0.0",
        "conf/experiment/two.yaml": "# @package _global_\nseed: 3\ngrids: ['kappa=0,0.1']",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def run(line):
        words = {word.partition("=")[0]: word for word in (*TINY, *line.split())}
        return ilb.run(list(words.values()), True, ["conf"], views=False)

    yield run
    sys.modules.pop("again", None)


@pytest.fixture
def command(monkeypatch):
    """`ilb run` without its views, which take seconds. Returns the exported trials.csv."""
    monkeypatch.setattr("ilb.bench.views.publish.publish", lambda *_: [])

    def command(*words):
        assert main(["run", "--config-dir", "conf", "--export", "out", *map(str, words)]) == 0
        return Path("out/trials.csv").read_bytes()

    return command


@pytest.mark.slow
def test_a_log_is_played_once_for_the_axes_that_do_not_affect_it(run):
    line = "demonstrator=counted methods=[auto,lp_time,turned] n_jobs=1"
    together = run(f"{line} kappa=0,0.2 delta=0.1,0.01 method.turned.angle=0,1")
    assert len(sys.modules["again"].PLAYED) == 2
    for kappa in (0.2, 0):
        apart = run(f"{line} kappa={kappa} delta=0.01 method.turned.angle=0,1 output=apart").trials
        pd.testing.assert_frame_equal(together.where(kappa=kappa, delta=0.01).trials, apart, check_exact=True)
    assert len(run(f"{line} methods=[top_arm] noise=0.1,0.3 seed=1,2").summary()["median"]) == 4
    assert len(sys.modules["again"].PLAYED) == 2 + 4 + 8


def test_a_changed_data_file_or_package_outdates_its_results(run, monkeypatch):
    before = run("methods=[read]").summary()["median"][0]
    Path("theta.txt").write_text("0 1")
    assert run("methods=[read]").summary()["median"][0] != before
    assert len(ilb.load_results("results").summary()) == 1
    real = source_code.metadata.version
    monkeypatch.setattr(source_code.metadata, "version", lambda name: real(name) + "1" * (name == "numpy"))
    assert "the package numpy" in run("methods=[read] trials=1").warnings[0]


def test_a_failure_does_not_replace_a_good_result(run, monkeypatch):
    before = run("methods=[read]").trials
    monkeypatch.setenv("BREAK", "1")
    again = run("methods=[read] recompute=true")
    assert "2 result(s) failed when computed again" in again.problems[0] and "no luck" in again.problems[0]
    assert "no luck" in Path("results/traceback.txt").read_text()
    pd.testing.assert_frame_equal(ilb.load_results("results").trials, before)
    assert not run("methods=[read]").problems


def test_loaded_results_replay_unless_their_code_has_changed(run):
    errors = run("methods=[turned,top_arm] method.turned.angle=0.3 kappa=0.1").trials.query("final")
    loaded = ilb.load_results("results", ["conf"])
    replay = loaded.replay(1)
    for row in errors.query("trial == 1").itertuples():
        error = replay.estimate(row.method).theta - replay.instance.theta
        assert np.linalg.norm(error) / np.linalg.norm(replay.instance.theta) == pytest.approx(
            row.relative_error
        )
    Path("again.py").write_text(PLUGIN + "EDITED = True")
    with pytest.raises(ilb.InputError, match="another version of the inverse method turned"):
        loaded.replay(1).estimate("turned")


@pytest.mark.parametrize(
    "line",
    [
        f"{' '.join(TINY)} experiment=two methods=[turned] method.turned.angle=1e-5 delta=1/T hints=[noise]",
        "instance=contextual demonstrator=linucb T=50 trials=1 methods=[forward] tags.a=b debug=true",
        "task=pac instance.m=4 trials=2 methods=[uniform] debug=true",
    ],
    ids=["grid", "offers", "pac"],
)
def test_a_jobs_config_runs_again_by_itself(line, run, command):
    command(*line.split())
    whole = pd.read_csv("out/trials.csv")
    job = max(Path("results/jobs").iterdir())
    shutil.copy(job / ".hydra/config.yaml", "alone.yaml")
    command("--from", "alone.yaml", "output=other")
    if "kappa" in whole:
        whole = whole[whole.kappa == yaml.safe_load(Path("alone.yaml").read_text())["kappa"]]
    pd.testing.assert_frame_equal(pd.read_csv("out/trials.csv"), whole.reset_index(drop=True))


def test_overrides_win_over_the_file_and_a_nameless_file_is_asked_for_its_names(run, command, capsys):
    first = command(*TINY, "demonstrator.scale=2", "methods=[turned]", "method.turned.angle=1")
    [file] = Path("results/jobs").glob("*/.hydra/config.yaml")
    changes = ["d=3", "demonstrator=linucb", "methods=[top_arm]"]
    kept = [word for word in TINY if not word.startswith(("d=", "demonstrator="))]
    assert command("--from", file, *changes) == command(*kept, *changes, "output=direct")

    # As the jobs of an earlier release have it.
    file.write_text("".join(line for line in file.read_text().splitlines(True) if "_name_" not in line))
    assert command("--from", file, "output=earlier") == first
    shutil.copy(file, "alone.yaml")
    assert main(["run", "--from", "alone.yaml"]) == main(["run", "--from", "absent.yaml"]) == 2
    assert "nothing says which instance" in capsys.readouterr().err


def test_metrics_are_named_and_finite(run, command):
    command(*TINY, "methods=[top_arm,guha]")
    metrics = json.loads(Path("out/metrics.json").read_text())
    error = pd.read_csv("out/trials.csv").query("final and method == 'top_arm'").relative_error.median()
    assert metrics["top_arm"]["relative_error"] == pytest.approx(error, rel=1e-3)
    assert metrics["guha"] == {"relative_error": None, "ratio_to_guha": None, "share_answered": 0}
    command("task=pac", "instance.m=4", "trials=2", "methods=[uniform]", "budget=10", "debug=true")
    assert set(json.loads(Path("out/metrics.json").read_text())["uniform"]) >= {"samples_at_least"}
    assert not list(Path("out/curves").iterdir())


@pytest.mark.parametrize(("words", "best"), [("", True), ("hydra.sweeper.direction=minimize", False)])
def test_a_sweeper_follows_the_objectives_direction(words, best, run):
    sweeper = "hydra/sweeper=optuna hydra.sweeper.n_trials=8 hydra.sweeper.sampler.seed=0"
    line = f"methods=[turned] method.turned.angle=choice(0,3) objective=rank_correlation {sweeper}"
    [row] = run(f"{line} {words}").summary().to_dict("records")
    assert (row["method.turned.angle"] == 0) == (row["rank_correlation"] > 0) == best
    with pytest.raises(ilb.InputError, match="needs SQLAlchemy 1"):
        run(f"{line} hydra.sweeper.storage=sqlite:///a.db")


@pytest.mark.slow
def test_it_runs_inside_a_hydra_app_and_leaves_that_as_it_was(run):
    Path("conf/config.yaml").write_text("defaults: [own, _self_]")
    Path("app.py").write_text(f"""
import logging, hydra, ilb
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime

ConfigStore.instance().store("own", {{"size": 2}})
ConfigStore.instance().store("config", {{"other": 3}})
ConfigStore.instance().store("sphere", {{"other": 3}}, group="instance")

def state():
    names = HydraConfig.get().job.name, JobRuntime().get("name"), str(version.getbase())
    return names, hydra.compose("config"), list(logging.getLogger().handlers)

@hydra.main("conf", "config", version_base="1.2")
def main(config):
    before = state()
    words = {TINY} + ["methods=[turned]", "method.turned.angle=choice(0,1)", "hydra/sweeper=optuna"]
    assert not ilb.run([*words, "hydra.sweeper.n_trials=2"], True, ["conf"]).problems
    assert state() == before
    logging.getLogger("app").info("still heard")

main()
""")
    subprocess.run([sys.executable, "app.py", "hydra.run.dir=app"], check=True)
    assert "still heard" in Path("app/app.log").read_text()


def test_a_path_that_cannot_be_written_gets_a_message(run, capsys):
    run("methods=[top_arm]")
    assert main(["report", "results", "--output", "theta.txt"]) == 2
    Path("results/trials.csv").mkdir()
    assert main(["report", "results"]) == 1
    assert "trials.csv: that is a folder" in capsys.readouterr().err
