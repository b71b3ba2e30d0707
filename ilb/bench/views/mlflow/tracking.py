"""Bringing MLflow into line with the store. Doing so twice, or after a crash, leaves one run per result."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path

from ilb.bench.views.mlflow.client import connect, runs_of
from ilb.bench.views.mlflow.database import Database, Placement
from ilb.bench.views.mlflow.ownership import Owner, RunIndex
from ilb.bench.views.mlflow.records import WantedRun
from ilb.bench.views.mlflow.succession import AWAITED, NAME, SUCCESSOR, Logged, hand_on, join_notes, retire
from ilb.errors import require


def synchronize(
    database: Database, output: Path, runs: Sequence[WantedRun], placement: Placement, merged: Sequence[Path]
) -> None:
    """`merged` are folders whose runs hand on what the user added to them."""
    client = connect(database)
    with database.lock():
        tracking = _Tracking(client, database, output, placement)
        current = tracking.log(runs)
        tracking.attach(current)
    numbers = {key: info.run_id for run, info in current for key in (*run.earlier, run.key)}
    for old in (old for folder in merged for old in _runs_to_merge(folder)):
        if old.active and (number := numbers.get(old.tags.get("ilb.key", ""))):
            join_notes(old, Logged(client, client.get_run(number), tracking.index.runs[number]))
            hand_on(old, client, number)


def _runs_to_merge(folder: Path) -> list[Logged]:
    database = Database.of(folder)
    if not (folder / "store" / "id").is_file() or (database.file and not database.file.is_file()):
        return []
    return _find(connect(database), database, Owner(folder, database), RunIndex(folder, database))


def _find(client: MlflowClient, database: Database, owner: Owner, index: RunIndex) -> list[Logged]:
    database.relocate(owner.id)
    runs = {run.info.run_id: run for run in runs_of(client, owner.id)}
    for number in index.runs.keys() - runs.keys():
        try:
            runs[number] = client.get_run(number)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
    logged = (Logged(client, run, index.runs.get(number, {})) for number, run in runs.items())
    return [old for old in logged if owner.owns(old.tags)]


class _Tracking:
    def __init__(self, client: MlflowClient, database: Database, output: Path, placement: Placement) -> None:
        self.client, self.database, self.output, self.placement = client, database, output, placement
        self.owner, self.index = Owner(output, database), RunIndex(output, database)
        self.logged = _find(client, database, self.owner, self.index)
        self.experiment = cache(self._experiment)
        self.wanted_experiment = self._wanted_experiment()

    def log(self, runs: Sequence[WantedRun]) -> list[tuple[WantedRun, Any]]:
        """Returns each run with MLflow's information on it."""
        standing = [old for old in self.logged if old.tags.get(SUCCESSOR, AWAITED) == AWAITED]
        whole = {
            old.tags.get("ilb.digest"): old
            for old in standing
            if old.active and old.info.status == "FINISHED"
        }
        unchanged = {
            run.digest: old
            for run in runs
            if (old := whole.get(run.digest)) and self._place(run, [old]) == old.info.experiment_id
        }
        stale = defaultdict(list)
        for old in standing:
            if unchanged.get(old.tags.get("ilb.digest", "")) is not old:
                stale[old.tags.get("ilb.key")].append(old)

        current, succeeded = [], set()
        for run in runs:
            earlier = [old for key in {run.key, *run.earlier} for old in stale.get(key, ())]
            earlier.sort(key=lambda old: (old.active, old.info.start_time))
            if same := unchanged.get(run.digest):
                info = self._refresh(run, same)
                # Only a crash leaves an earlier run unmarked, after its notes were handed on.
                earlier = [
                    old for old in earlier if old.active and old.notes().items() <= same.notes().items()
                ]
            else:
                info = self._create(run, earlier)
            for old in earlier:
                if old.info.run_id not in succeeded:
                    retire(old, info)
                    succeeded.add(old.info.run_id)
            current.append((run, info))
        for old in (old for group in stale.values() for old in group):
            if old.active and old.info.run_id not in succeeded and SUCCESSOR not in old.tags:
                retire(old, None)
        return current

    def attach(self, current: Sequence[tuple[WantedRun, Any]]) -> None:
        """The figure shows the other methods too, so it is replaced in a run that is otherwise unchanged."""
        entries = {}
        with TemporaryDirectory() as folder:
            config = Path(folder) / "config.yaml"
            for run, info in current:
                record = self.index.runs.get(info.run_id, {})
                lost = self.database.file and not Path(local_file_uri_to_path(info.artifact_uri)).is_dir()
                if lost or record.get("figure") != run.figure_digest:
                    # The client would fetch the whole run again to find this.
                    repository = get_artifact_repository(info.artifact_uri, tracking_uri=self.database.uri)
                    config.write_text(run.config(), encoding="utf-8")
                    repository.log_artifact(str(config))
                    repository.log_artifact(str(run.figure))
                entries[info.run_id] = record | {"marks": self._marks(run), "figure": run.figure_digest}
        awaiting = {old.info.run_id for old in self.logged if SUCCESSOR not in old.tags or old.active}
        self.index.save({run: v for run, v in self.index.runs.items() if run in awaiting} | entries)

    def _marks(self, run: WantedRun) -> dict[str, str]:
        own = {"ilb.key": run.key, "ilb.digest": run.digest, "ilb.name": run.name}
        task = run.result.task
        return self.owner.tags | own | {"ilb.measure": task.metric.key, "ilb.baseline": task.baselines[0]}

    def _asked_tags(self, run: WantedRun) -> dict[str, str]:
        placement = self.placement
        parent = {"mlflow.parentRunId": placement.parent} if placement.parent else {}
        return placement.tags | parent if run.method.entries[0].key in self.placement.asked else {}

    def _refresh(self, run: WantedRun, old: Logged) -> Any:
        tags = self._marks(run) | self._asked_tags(run) | ({} if old.renamed else {NAME: run.name})
        if changed := [RunTag(*tag) for tag in tags.items() if tag not in old.run.data.tags.items()]:
            self.client.log_batch(old.info.run_id, tags=changed, synchronous=True)
        return old.info

    def _create(self, run: WantedRun, earlier: Sequence[Logged]) -> Any:
        notes = {name: value for old in earlier for name, value in old.notes().items()}
        tags = {NAME: run.name} | run.tags() | notes | self._asked_tags(run) | self._marks(run)
        info = self.client.create_run(self._place(run, earlier), tags=tags, run_name=tags[NAME]).info
        now = int(time.time() * 1000)
        parameters = [Param(_name(name), value) for name, value in run.parameters().items()]
        metrics = [Metric(_name(name), value, now, step) for name, value, step in run.metrics()]
        self.client.log_batch(info.run_id, metrics, parameters, synchronous=True)
        for old in earlier:
            hand_on(old, self.client, info.run_id)
        self.client.set_terminated(info.run_id)
        self.index.runs[info.run_id] = {"tags": run.tags(), "parameters": [each.key for each in parameters]}
        return info

    def _place(self, run: WantedRun, earlier: Sequence[Logged]) -> str:
        """The experiment that the user names now, or named for the earlier run, or else the default."""
        if run.method.entries[0].key in self.placement.asked and self.wanted_experiment:
            return self.wanted_experiment
        return (
            earlier[-1].info.experiment_id
            if earlier and earlier[-1].active
            else self.experiment(run.experiment)
        )

    def _wanted_experiment(self) -> str | None:
        placement = self.placement
        if placement.parent:
            # The UI nests runs within one experiment only.
            return self.client.get_run(placement.parent).info.experiment_id
        if placement.experiment_name:
            return self.experiment(placement.experiment_name)
        return placement.experiment_id and self.client.get_experiment(placement.experiment_id).experiment_id

    def _experiment(self, name: str) -> str:
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            folder = self.database.artifacts and (self.database.artifacts / re.sub(r"\W", "_", name)).as_uri()
            # Without this tag the UI opens on its view for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return self.client.create_experiment(name, folder, kind)
        number = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":
            # Restoring it brings back every run in it, even those that others deleted.
            require(
                self.database.is_in(self.output),
                f"the experiment {name} is deleted, which blocks its name. Choose another with "
                f"MLFLOW_EXPERIMENT_NAME, or run `mlflow experiments restore --experiment-id {number}`.",
            )
            self.client.restore_experiment(number)
            for old in self.logged:
                if old.info.experiment_id == number:
                    self.client.delete_run(old.info.run_id)
        return number


def _name(text: str) -> str:
    return re.sub(r"[^\w./ -]", "_", text)
