"""The real dvc.yaml under real DVC, in a copy of the project."""

import ast
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from benchmarks import configs
from benchmarks.trials import names
from ilb.bench.plan.compose import plan
from ilb.bench.plan.restore import overrides_from
from ilb.bench.store.store import Store
from ilb.io.source_code import source_files
from ilb.plugins.catalog import Catalog

ROOT = Path(__file__).parents[2]
# DVC calls a deprecated method of one of its own dependencies.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")

TRIALS, STAGE = "trials@constant", "analysis@constant"
CONFIG = (
    "# @package _global_\ntrials: {}\nn_jobs: 1\nmethods: [lp_fixed, lp_phase]\ngrids: [instance.arms=50]\n"
)
# Runs a stage's function, and prints the project's files that were imported.
IMPORTED = """
import importlib, json, pathlib, sys
assert not importlib.import_module(sys.argv[1]).run(sys.argv[2], sys.argv[3:]).problems
files = [pathlib.Path(getattr(module, "__file__", None) or "/") for module in list(sys.modules.values())]
print(json.dumps([str(file) for file in files if file.is_relative_to(pathlib.Path.cwd())]))
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    dvc = pytest.importorskip("dvc.repo")
    clone = tmp_path / "a clone"
    for folder in ("benchmarks", "conf", "hydra_plugins", "ilb", "scripts", ".dvc/hydra"):
        shutil.copytree(ROOT / folder, clone / folder, ignore=shutil.ignore_patterns("results", "data"))
    for file in (
        ".dvc/config",
        ".dvc/.gitignore",
        ".dvcignore",
        ".gitignore",
        "dvc.yaml",
        "params.yaml",
        "requirements.lock",
    ):
        shutil.copy(ROOT / file, clone / file)
    subprocess.run(["git", "init", "-q"], cwd=clone, check=True)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("ILB_PYTHON", sys.executable)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    with dvc.Repo(str(clone)) as opened:
        yield opened


def uses(repo, stage, file):
    [found] = [each for each in repo.index.stages if each.name == stage]
    return any(Path(file).absolute().is_relative_to(dependency.fs_path) for dependency in found.deps)


def undeclared(repo, stage, files):
    """A file with nothing but a docstring cannot change a result."""
    code = [file for file in map(Path, files) if len(ast.parse(file.read_bytes()).body) > 1]
    return [file for file in code if not uses(repo, stage, file)]


def test_every_study_has_two_stages_and_the_pages_come_after_all(repo):
    stages = {stage.name: stage for stage in repo.index.stages}
    studies = {f"{kind}@{name}" for name in names() for kind in ("trials", "analysis")}
    assert set(stages) == studies | {"run", "pages", "references@inverse", "references@pac", "leaderboard"}
    assert not list(repo.index.graph.successors(stages["run"]))
    shown = {stage.name for stage in repo.index.graph.successors(stages["pages"])}
    assert shown == studies
    assert repo.config["core"]["analytics"] is repo.config["core"]["check_update"] is False


def test_the_shipped_references_outdate_only_the_leaderboard(repo):
    stages = {stage.name: stage for stage in repo.index.stages}
    for task in ("inverse", "pac"):
        after = repo.index.graph.predecessors(stages[f"references@{task}"])
        assert {stage.name for stage in after} == {"leaderboard"}
        assert not set(repo.index.graph.successors(stages[f"references@{task}"]))


def test_an_edit_reaches_only_the_studies_that_it_can_change(repo):
    def reached(file, kind="trials"):
        return {name for name in names() if uses(repo, f"{kind}@{name}", file)}

    for file in (
        "ilb/cli/run.py",
        "ilb/bench/views/publish.py",
        "benchmarks/pages.py",
    ):
        assert not reached(file), file
    assert reached("ilb/explain/page.py") == {"outcomes"}
    assert reached("ilb/numerics/lp.py") == set(names())
    for kind in ("trials", "analysis"):
        assert reached("ilb/pac/trial.py", kind) & {"samples", "reveal", "spheres"} == {"samples", "reveal"}
        assert reached("ilb/inverse/trial.py", kind) & {"samples", "spheres"} == {"spheres"}


def test_a_study_depends_on_all_that_its_components_can_import(repo):
    kinds = ("demonstrator", "instance", "methods", "rewards")
    groups = (ROOT / parent / group for parent in ("conf", "benchmarks/parts") for group in kinds)
    targets = {path.stem: configs.read(path)["_target_"] for group in groups for path in group.glob("*.yaml")}
    stages = {name: f"trials@{name}" for name in names()}
    stages |= {f"standard_{task}": f"references@{task}" for task in ("inverse", "pac")}
    for name, stage in stages.items():
        config = re.sub(r"#.*", "", Path(f"conf/experiment/{name}.yaml").read_text())
        task = "pac" if "/task: pac" in config else "inverse"
        # Neither a setting such as `demonstrator.uniform` nor its value is a component.
        config = re.sub(r"\w\.[\w.]+=\S+", "", config)
        named = set(re.findall(r"[\w.]+", config)) & set(targets)
        modules = {f"ilb.bench.tasks.{task}", *(targets[word].rpartition(".")[0] for word in named)}
        files = {file.relative_to(ROOT) for module in modules for file in source_files(module)}
        assert undeclared(repo, stage, files) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "stage", "grid"),
    [
        ("trials", "trials@reveal", "demonstrator=rage T=1e3 methods=[forward]"),
        ("trials", "trials@samples", "instance=digits methods=[uniform] budget=10"),
        ("__main__", "analysis@demo", "instance.arms=30 methods=[top_arm]"),
    ],
)
def test_a_stage_depends_on_the_modules_that_it_really_imports(repo, module, stage, grid):
    words = [f"benchmarks.{module}", stage.partition("@")[2], f'grids=["{grid}"]', "trials=1", "n_jobs=1"]
    files = json.loads(subprocess.check_output([sys.executable, "-c", IMPORTED, *words]))
    assert str(Path("ilb/bench/api.py").absolute()) in files
    assert undeclared(repo, stage, files) == []


@pytest.mark.slow
def test_a_stage_runs_once_and_again_only_when_it_must(repo):
    def rerun_after(*edits):
        for name, text in edits:
            Path(name).write_text(Path(name).read_text() + text)
        return [stage.name for stage in repo.reproduce(STAGE)]

    config = Path("conf/experiment/constant.yaml")
    config.write_text(CONFIG.format(2))
    assert rerun_after() == [TRIALS, STAGE]
    with closing(sqlite3.connect("results/mlflow.db")) as database:
        runs = database.execute("SELECT e.name FROM runs JOIN experiments e USING (experiment_id)").fetchall()
    assert runs == [("constant",)] * 2
    metrics = "benchmarks/constant/results/metrics.json"
    assert repo.metrics.show([metrics])[""]["data"][metrics]["data"] == json.loads(Path(metrics).read_text())
    assert str(Path.cwd()) not in Path("dvc.lock").read_text()

    assert (
        rerun_after(
            ("conf/experiment/spheres.yaml", "seed: 1\n"),
            ("ilb/pac/trial.py", "# edited\n"),
            ("ilb/cli/run.py", "# edited\n"),
        )
        == []
    )
    config.write_text(CONFIG.format(3))
    assert TRIALS in repo.status([TRIALS])
    config.write_text(CONFIG.format(2))
    assert repo.status([TRIALS, STAGE]) == {}
    # As in a fresh clone, which has the tracked results but no MLflow database.
    for stage, output in ((STAGE, "results/constant/trials.csv"), (TRIALS, "results/constant/study.csv")):
        subprocess.run(["git", "check-ignore", "-q", output], check=True)
        Path(output).unlink()
        assert stage in repo.status([stage])
    assert rerun_after() == [TRIALS, STAGE]
    Path("conf/methods/new.yaml").write_text("_target_: ilb.TopArm\n")
    assert TRIALS in repo.status([TRIALS])


@pytest.mark.slow
def test_a_comment_recomputes_no_trial_and_a_changed_lock_file_all(repo):
    def dates_after(name, old, new):
        Path(name).write_text(Path(name).read_text().replace(old, new, 1))
        assert TRIALS in [stage.name for stage in repo.reproduce(TRIALS)]
        return {entry.date for entry in Store(Path("results/constant")).entries()}

    Path("conf/experiment/constant.yaml").write_text(CONFIG.format(1))
    first = dates_after("requirements.lock", "", "")
    assert dates_after("ilb/inverse/trial.py", "", "# edited\n") == first
    again = dates_after("requirements.lock", "numpy==", "numpy==1")
    assert len(again) == len(first) == 2 and not again & first


@pytest.mark.slow
def test_the_ratings_are_kept_without_their_data_and_computed_with_it(repo):
    shutil.copytree(ROOT / "benchmarks/ratings/results", "benchmarks/ratings/results")
    data, summary = Path("benchmarks/ratings/data"), Path("benchmarks/ratings/results/summary.csv")
    data.mkdir()
    tracked = summary.read_bytes()
    assert len(repo.reproduce("analysis@ratings")) == 2
    assert summary.read_bytes() == tracked and not Path("results/ratings/study.csv").read_text()
    assert repo.reproduce("analysis@ratings") == []

    Path("conf/experiment/ratings.yaml").write_text(
        "# @package _global_\ndefaults: [{override /instance: ratings}]\n"
        "trials: 1\nn_jobs: 1\nd: 2\nphases: 3\nmethods: [top_arm]\ngrids: [instance.path=tiny]\n"
    )
    ratings = (f"{user},{item},{1 + user * item % 5}\n" for user in range(9) for item in range(9))
    (data / "tiny.csv").write_text("user,item,rating\n" + "".join(ratings))
    repo.reproduce("trials@ratings")
    assert "tiny.csv" in Path("results/ratings/study.csv").read_text()
    assert "analysis@ratings" in repo.status(["analysis@ratings"])


def test_params_yaml_is_the_default_run():
    [ours], [default] = (
        plan(overrides_from(ROOT / "params.yaml", [], Catalog(), "config")).jobs,
        plan([]).jobs,
    )
    assert (ours.axes, ours.methods, ours.trials) == (default.axes, default.methods, default.trials)


@pytest.mark.slow
def test_the_guide_leads_from_a_clone_to_two_experiments_compared(repo, monkeypatch):
    def sh(text):
        done = subprocess.run(["sh", "-ec", text], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("benchmarks/ratings/data").mkdir()
    for name in names():
        Path("benchmarks", name, "study.sha256").touch()
    sh("git config user.name Ann; git config user.email ann@example.org; git add -A; git commit -qm clone")
    assert len(repo.reproduce(dry=True)) == len(repo.index.stages)
    printed = sh("".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/dvc.md").read_text("utf-8"), re.S)))
    trials = pd.read_csv("run/trials.csv").query("final")
    assert (set(trials.d), set(trials["instance.arms"]), len(trials)) == ({6}, {200}, 12)
    errors = trials.pivot(index="trial", columns="method", values="relative_error")
    ratio = json.loads(Path("run/metrics.json").read_text())["lp_time"]["ratio_to_guha"]
    assert ratio == pytest.approx((errors.lp_time / errors.guha).median(), rel=1e-3)
    assert re.search(rf"lp_time.ratio_to_guha +[\d.]+ +{ratio} ", printed)
    page = Path("dvc_plots/index.html").read_text("utf-8")
    assert all(word in page for word in ('"rev": "small"', '"rev": "large"', '"field": "relative_error"'))
