"""What happens to MLflow's runs as a folder changes, in real databases."""

import logging
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
from mlflow import MlflowClient

import ilb
from ilb.bench.store.contents import read_contents
from ilb.bench.store.store import Entry, Store
from ilb.bench.views.mlflow.client import connect
from ilb.bench.views.mlflow.database import Database, sqlite_uri
from ilb.bench.views.publish import publish as publish_views
from ilb.cli import main

pytestmark = pytest.mark.slow

DESCRIPTION = "mlflow.note.content"
AXES = {"task": "inverse", "instance": "sphere", "demonstrator": "linucb", "d": 2}
ORIGIN = {"command": "ilb run", "commit": "0", "machine": "", "versions": {}}


def add(folder, method="mine", trials=2, version="1", **axes):
    """Stores results, which is quicker than computing them."""
    for trial in range(trials):
        rows = [{"status": "ok", "rounds": 9, "relative_error": trial + float(version)}]
        key, parts = f"{method}{version}{sorted(axes.values())}", {method: version}
        Store(folder).write(
            Entry(AXES | axes, method, trial, key, rows, {}, ORIGIN, version=parts, date=version)
        )


@pytest.fixture(autouse=True)
def elsewhere(tmp_path_factory, monkeypatch):
    """MLflow puts the artifacts of an experiment that a test makes itself in the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("working"))


def publish(folder, tags=None):
    store = Store(folder)
    return publish_views(store, read_contents(store), tags=tags)


def runs(client, view=1):
    found = client.search_runs(
        [e.experiment_id for e in client.search_experiments(max_results=5000)], "", view
    )
    return sorted(found, key=lambda run: (run.info.run_name, run.info.start_time))


def opened(folder):
    return MlflowClient(sqlite_uri(folder / "mlflow.db"))


def execute(database, statement, rows=((),)):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executemany(statement, rows)


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(tmp_path / "shared/mlflow.db"))
    return connect(Database.of(tmp_path))


def test_a_successor_gets_the_notes_and_an_unchanged_run_is_left_alone(tmp_path):
    add(tmp_path)
    publish(tmp_path)
    client = opened(tmp_path)
    [first] = (run.info.run_id for run in runs(client))
    client.set_tag(first, DESCRIPTION, "Figure 2")
    client.set_tag(first, "paper", "yes")
    client.update_run(first, name="a keeper")
    for name in ("reference", "command"):
        client.set_tag(first, name, "true")
    for step in range(3):
        client.log_metric(first, "regret", step, step=step)
    client.log_param(first, "machine", "big")
    client.log_text(first, "a note", "notes/a.txt")
    for name in [name for name in client.get_run(first).data.tags if name.startswith("ilb.")]:
        client.delete_tag(first, name)

    add(tmp_path, "other")
    assert publish(tmp_path) == []
    assert [run.info.run_name for run in runs(client, 3)] == ["a keeper", "other"]

    for change in ({"trials": 3}, {"version": "2"}):
        old = runs(client)[0].info.run_id
        add(tmp_path, **change)
        publish(tmp_path)
        new, _ = runs(client)
        assert (new.info.run_name, new.data.tags[DESCRIPTION], new.data.tags["paper"]) == (
            "a keeper",
            "Figure 2",
            "yes",
        )
        assert [new.data.tags["reference"], new.data.tags["command"]] == ["true", "true"]
        assert sorted(point.value for point in client.get_metric_history(new.info.run_id, "regret")) == [
            0,
            1,
            2,
        ]
        assert new.data.params["machine"] == "big"
        assert Path(client.download_artifacts(new.info.run_id, "notes/a.txt", ".")).read_text() == "a note"
        then = client.get_run(old)
        assert then.data.tags["ilb.superseded_by"] == new.info.run_id != old
        assert then.data.tags[DESCRIPTION].startswith(f"**Superseded by [{new.info.run_id}]")
        assert (then.info.run_name, then.info.status) == ("superseded: a keeper", "KILLED")
    assert new.data.metrics["relative_error"] == 2.5


def test_merged_folders_keep_the_notes_of_both(tmp_path):
    for name, trials in (("a", 2), ("b", 3)):
        add(tmp_path / name, trials=trials)
        publish(tmp_path / name)
        client = opened(tmp_path / name)
        [number] = (run.info.run_id for run in runs(client))
        client.set_tag(number, DESCRIPTION, f"from {name}")
        client.log_metric(number, f"only_{name}", 1)
        client.log_text(number, name, "same.txt")
    for _ in range(2):
        assert (
            main(["report", *(str(tmp_path / name) for name in "ab"), "--output", str(tmp_path / "c")]) == 0
        )
    [run] = runs(opened(tmp_path / "c"))
    assert run.data.tags[DESCRIPTION] == "from a\n\nfrom b" and {"only_a", "only_b"} <= set(run.data.metrics)
    assert {path.read_text() for path in (tmp_path / "c").rglob("same.txt")} == {"a", "b"}


def test_notes_wait_for_a_result_that_is_not_yet_up_to_date(tmp_path):
    add(tmp_path)
    publish(tmp_path)
    client = opened(tmp_path)
    client.set_tag(runs(client)[0].info.run_id, DESCRIPTION, "Figure 2")
    add(tmp_path, version="2", d=3)
    publish(tmp_path)
    assert [run.info.run_name for run in runs(client)] == ["mine", "outdated: mine"]
    add(tmp_path, version="2")
    publish(tmp_path)
    assert [run.data.tags.get(DESCRIPTION) for run in runs(client)] == ["Figure 2", None]


def test_a_run_of_the_first_release_hands_on_its_notes(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/results_v1/store", tmp_path / "store")
    (tmp_path / "store/id").write_text("abc")
    client = connect(Database.of(tmp_path))
    marks = {"ilb.folder": "abc", "ilb.key": "018a6985e807e556/guha", "ilb.digest": "0", "ilb.name": "guha"}
    experiment = client.create_experiment("inverse", (tmp_path / "mlflow-artifacts/inverse").as_uri())
    old = client.create_run(experiment, run_name="guha", tags=marks | {DESCRIPTION: "Figure 2"}).info.run_id
    client.set_terminated(old)
    with pytest.warns(RuntimeWarning, match="older version"):
        ilb.run(
            [
                "d=3",
                "instance.arms=30",
                "phases=3",
                "trials=3",
                "methods=guha",
                f"output={tmp_path}",
                "n_jobs=1",
            ]
        )
    new = client.get_run(client.get_run(old).data.tags["ilb.superseded_by"])
    assert (new.data.tags[DESCRIPTION], new.data.params["trials"]) == ("Figure 2", "3")


def test_a_moved_folder_repoints_only_its_own_artifacts(tmp_path):
    add(tmp_path / "a")
    publish(tmp_path / "a")
    places = {"cloud": "s3://bucket/mlflow-artifacts/7", "disk": "file:///theirs/mlflow-artifacts/inverse"}
    for name, place in places.items():
        opened(tmp_path / "a").create_experiment(name, place)
    publish((tmp_path / "a").rename(tmp_path / "b"))
    client = opened(tmp_path / "b")
    assert {name: client.get_experiment_by_name(name).artifact_location for name in places} == places
    [run] = runs(client, 3)
    assert run.info.artifact_uri.startswith((tmp_path / "b").as_uri())


def test_a_copy_leaves_the_originals_runs_among_a_thousand_experiments(tmp_path, shared):
    add(tmp_path / "a")
    publish(tmp_path / "a")
    [original] = runs(shared)
    execute(
        tmp_path / "shared/mlflow.db",
        "INSERT INTO experiments (name, lifecycle_stage, creation_time) VALUES (?, 'active', 9e12)",
        [(f"other {number}",) for number in range(1100)],
    )
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    add(tmp_path / "copy", trials=3)
    shutil.rmtree(tmp_path / "a/.views")
    assert publish(tmp_path / "copy") == publish((tmp_path / "a").rename(tmp_path / "moved")) == []
    kept, copied = runs(shared, 3)
    assert (kept.info.run_id, kept.info.lifecycle_stage) == (original.info.run_id, "active")
    assert copied.data.params["trials"] == "3"


def test_a_database_of_another_version_gets_the_upgrade_command(tmp_path):
    add(tmp_path)
    shutil.copy(connect(Database.of(tmp_path / "new")).tracking_uri.removeprefix("sqlite:///"), tmp_path)
    execute(tmp_path / "mlflow.db", "UPDATE alembic_version SET version_num = '451aebb31d03'")
    [problem] = publish(tmp_path)
    assert f"mlflow db upgrade {sqlite_uri(tmp_path / 'mlflow.db')}" in problem
    assert "delete" not in problem


def test_the_named_experiment_an_active_parent_and_tags_are_honoured(tmp_path, shared, monkeypatch):
    words = ["d=3", "instance.arms=30", "phases=3", "trials=1", "n_jobs=1", f"output={tmp_path}"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "my paper")
    ilb.run([*words, "methods=guha", "tags.round=2", "hints=[noise]"])
    [run] = runs(shared)
    assert shared.get_experiment(run.info.experiment_id).name == "my paper"
    assert run.data.tags["round"] == "2"
    assert 0 < run.data.metrics["seconds"] < 60
    spelled = {"method.guha.iota": "0.8", "instance.normalize": "false", "hints": "[noise]"}
    assert spelled.items() <= run.data.params.items()

    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    with mlflow.start_run(run_name="parent", experiment_id=shared.create_experiment("outer")) as parent:
        ilb.run([*words, "methods=guha_all", "hints=[noise]"])
    same, child, _ = runs(shared)
    assert (same.info.run_id, same.data.tags) == (run.info.run_id, run.data.tags)
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.info.experiment_id == parent.info.experiment_id
    assert "round" not in child.data.tags


def test_nothing_is_redone_unless_a_view_is_gone_or_the_target_is_new(tmp_path, monkeypatch):
    def times():
        return {
            path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.suffix not in ("", ".lock")
        }

    add(tmp_path)
    publish(tmp_path)
    before = times()
    publish(tmp_path)
    assert times() == before
    views = [tmp_path / "report.html", next(tmp_path.glob("figures/*.png")), tmp_path / "mlflow.db"]
    for view in views:
        view.unlink()
        publish(tmp_path)
        assert view.exists()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(tmp_path / "new/mlflow.db"))
    publish(tmp_path)
    assert len(runs(opened(tmp_path))) == len(runs(opened(tmp_path / "new"))) == 1


def test_a_broken_mlflow_is_named_and_the_files_are_still_written(shell):
    add(shell.folder / "results")
    (shell.folder / "broken").mkdir()
    (shell.folder / "broken/mlflow.py").write_text("raise ImportError('half installed')")
    path = os.pathsep.join(filter(None, ["broken", os.environ.get("PYTHONPATH")]))
    assert "not updated: ImportError: half installed" in shell("report results", 1, PYTHONPATH=path).stderr
    assert (shell.folder / "results/report.html").is_file()


def test_a_folder_can_be_deleted_and_filled_again_and_the_caller_keeps_its_settings(tmp_path):
    before = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    for trials in (2, 3):
        shutil.rmtree(tmp_path / "a", ignore_errors=True)
        add(tmp_path / "a", trials=trials)
        assert publish(tmp_path / "a") == []
        with closing(sqlite3.connect(tmp_path / "a/mlflow.db")) as database:
            logged = database.execute("SELECT value FROM params WHERE key = 'trials'").fetchall()
        assert logged == [(str(trials),)]
    assert {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")} == before
    assert logging.getLogger("mine").isEnabledFor(logging.ERROR)
