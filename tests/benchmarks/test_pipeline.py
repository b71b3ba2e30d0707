"""The real dvc.yaml under real DVC, in a copy of the project."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.__main__ import names

ROOT = Path(__file__).parents[2]
# DVC calls a deprecated method of one of its own dependencies.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")

STAGE = "study@constant"
CONFIG = (
    "# @package _global_\ntrials: {}\nn_jobs: 1\nmethods: [lp_fixed, lp_phase]\ngrids: [instance.arms=50]\n"
)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    dvc = pytest.importorskip("dvc.repo")
    clone = tmp_path / "a clone"
    for folder in ("benchmarks", "conf", "ilb", "scripts"):
        shutil.copytree(ROOT / folder, clone / folder, ignore=shutil.ignore_patterns("results", "data"))
    (clone / ".dvc").mkdir()
    for file in (
        ".dvc/config",
        ".dvc/.gitignore",
        ".dvcignore",
        ".gitignore",
        "dvc.yaml",
        "requirements.lock",
    ):
        shutil.copy(ROOT / file, clone / file)
    subprocess.run(["git", "init", "-q"], cwd=clone, check=True)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("ILB_PYTHON", sys.executable)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    with dvc.Repo(str(clone)) as opened:
        yield opened


def test_every_study_is_a_stage_and_only_the_ratings_need_data(repo):
    stages = {stage.name: stage for stage in repo.index.stages}
    studies = {f"study@{name}" for name in names() if name != "ratings"}
    assert set(stages) == studies | {"pages", "ratings"}
    assert {stage.name for stage in repo.index.graph.successors(stages["pages"])} == studies
    assert not repo.index.graph.degree(stages["ratings"])
    assert repo.config["core"]["analytics"] is repo.config["core"]["check_update"] is False


def test_a_stage_runs_once_and_again_only_when_it_must(repo):
    config, output = Path("conf/experiment/constant.yaml"), Path("results/constant/study.csv")
    config.write_text(CONFIG.format(2))
    assert [stage.name for stage in repo.reproduce(STAGE)] == [STAGE]
    with closing(sqlite3.connect("results/mlflow.db")) as database:
        runs = database.execute("SELECT e.name FROM runs JOIN experiments e USING (experiment_id)").fetchall()
    assert runs == [("constant",)] * 2
    metrics = "benchmarks/constant/results/metrics.json"
    assert repo.metrics.show([metrics])[""]["data"][metrics]["data"] == json.loads(Path(metrics).read_text())
    assert str(Path.cwd()) not in Path("dvc.lock").read_text()

    other = Path("conf/experiment/spheres.yaml")
    other.write_text(other.read_text() + "seed: 1\n")
    assert repo.reproduce(STAGE) == []
    config.write_text(CONFIG.format(3))
    assert list(repo.status([STAGE])) == [STAGE]
    config.write_text(CONFIG.format(2))
    assert repo.status([STAGE]) == {}
    # As in a fresh clone, which has the tracked results but no MLflow database.
    subprocess.run(["git", "check-ignore", "-q", output], check=True)
    output.unlink()
    assert list(repo.status([STAGE])) == [STAGE]
