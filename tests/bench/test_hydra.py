import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest
import yaml

import ilb
from ilb.cli import main

TINY = ["d=2", "instance.arms=12", "T=300", "demonstrator=thompson", "trials=2", "n_jobs=1", "debug=true"]
PLUGIN = """
import os
import numpy as np
import ilb
from hydra.experimental.callback import Callback

class Shrunk:
    needs = ("theta_norm",)

    def __init__(self, c):
        self.c = c

    def __call__(self, log, best, given):
        top = log.arms[log.totals.argmax()]
        if self.c > 2.5:
            raise ValueError("too large")
        return ilb.Estimate(self.c * top * best.mu / (top @ top), diagnostics={"pid": os.getpid()})

class Diary(Callback):
    def on_multirun_start(self, config, **_):
        print("start", file=open("diary", "a"))

    def on_job_end(self, config, job_return, **_):
        print(config.d, job_return.return_value > 0, file=open("diary", "a"))

    def on_multirun_end(self, config, **_):
        print("end", file=open("diary", "a"))
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {
        "hydra_parts.py": PLUGIN,
        "conf/methods/shrunk.yaml": "_target_: hydra_parts.Shrunk\nc: 1.0\n",
        "conf/mine.yaml": "defaults: [config, _self_]\ntrials: 7\n",
        "conf/experiment/here.yaml": "# @package _global_\nd: 3\n",
        "conf/experiment/there.yaml": (
            "# @package _global_\ndefaults:\n  - override /hydra/launcher: joblib\n"
        ),
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))
    yield lambda *words, **how: ilb.run([*TINY, *words], config_dirs=["conf"], **{"views": False} | how)
    sys.modules.pop("hydra_parts", None)


def test_jobs_get_their_folders_true_configs_and_callbacks(own):
    diary = "+hydra.callbacks.diary._target_=hydra_parts.Diary"
    own(
        "methods=[shrunk]",
        "method.shrunk.c=2",
        "++d=3,4",
        diary,
        "hydra.sweep.dir=s",
        "hydra.sweep.subdir=d${d}",
        multirun=True,
    )
    config = yaml.safe_load(Path("s/d4/.hydra/config.yaml").read_text())
    assert (config["d"], config["methods"], config["method"]) == (4, ["shrunk"], {"shrunk": {"c": 2}})
    assert "++d=4" in yaml.safe_load(Path("s/d4/.hydra/overrides.yaml").read_text())
    assert Path("diary").read_text().split("\n") == ["start", "3 True", "4 True", "end", ""]
    assert Path("results/store").is_dir()


@pytest.mark.slow
def test_a_launched_job_keeps_its_true_config(own):
    own(
        "methods=[top_arm]",
        "debug=false",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=1",
        "d=3,4",
        multirun=True,
    )
    saved = [yaml.safe_load(path.read_text())["d"] for path in Path("results").rglob("config.yaml")]
    assert sorted(saved) == [3, 4]


def test_a_sweeper_tunes_a_plug_in_and_the_winner_meets_fresh_seeds(own):
    sweeper = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=14", "hydra.sweeper.sampler.seed=0"]
    with pytest.warns(RuntimeWarning, match="had a problem"):
        results = own(
            "methods=[shrunk]", "method.shrunk.c=interval(0,3)", "trials=3", *sweeper, multirun=True
        )
    [row] = results.summary().to_dict("records")
    assert row["seed"] == 1 and 0.6 < row["method.shrunk.c"] < 1.4 and "best of 14" in results.tuned


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["experiment=here,there"], "hydra/launcher differs"),
        (["experiment=there,here"], "hydra/launcher differs"),
        (["hydra.job.chdir=true"], "chdir cannot apply"),
        (["kappa=interval(0,1)"], "needs a sweeper"),
        (["objective=nothing"], "must be one of the methods"),
        (["+hydra.callbacks.x._target_=no.such"], "hydra.callbacks"),
    ],
)
def test_what_cannot_apply_is_refused_before_any_trial(own, words, message):
    with pytest.raises(ilb.InputError, match=message):
        own("methods=[top_arm]", *words, multirun=True)
    assert not list(Path().rglob("store/*/*"))


def test_hydras_flags_print_and_run_nothing(own, capsys):
    def printed(*words):
        assert main(["run", "--config-dir", "conf", *words]) == 0
        return capsys.readouterr().out

    job = yaml.safe_load(
        printed("--cfg", "job", "--config-name", "mine", "methods=glob([shr*,guha*],exclude=*_*)")
    )
    assert (job["trials"], job["methods"], job["method"]["shrunk"]) == (7, ["guha", "shrunk"], {"c": 1.0})
    assert (
        yaml.safe_load(printed("--cfg", "hydra", "--resolve", "hydra.run.dir=at${d}", "d=5"))["hydra"]["run"][
            "dir"
        ]
        == "at5"
    )
    assert printed("--cfg", "job", "-m", "demonstrator=glob([linu*,ucb])").count("demonstrator: ") == 2
    assert "phased_elimination" in printed("--info", "defaults") and not Path("results").exists()


def test_an_axis_that_changes_nothing_is_named(own):
    with pytest.warns(RuntimeWarning) as caught:
        own("methods=[forward]", "demonstrator=thompson,linucb", "delta=0.5,1e-9", multirun=True)
    [message] = [str(warning.message) for warning in caught]
    assert "delta has no effect" in message and "thompson" in message and "linucb" not in message


def test_debug_runs_in_this_process_and_simulate_writes_that_trial(own):
    import os

    results = own("methods=[shrunk]")
    assert set(results.trials["diagnostics.pid"]) == {os.getpid()}
    assert main(["simulate", *TINY, "trial=1", "output=log"]) == 0
    assert list(pd.read_csv("log/pulls.csv").arm) == list(results.replay(1).log.pulled)


@pytest.mark.slow
def test_a_clash_with_highspy_is_named():
    code = "import sys; sys.modules.update(highspy=sys, ortools=None); import ilb.numerics.lp"
    assert (
        "clashes with the highspy"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
