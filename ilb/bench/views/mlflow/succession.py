"""MLflow cannot rewrite a parameter or a point, so a successor takes over what users added to a run."""

import re
from dataclasses import dataclass
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

DESCRIPTION, NAME, SUCCESSOR = "mlflow.note.content", "mlflow.runName", "ilb.superseded_by"
# Stands for a successor that has yet to be computed.
AWAITED = "none yet"
_MARKS = re.compile(r"ilb\..*|mlflow\.(runName|user)")
# What ilb sets, for a run of which the folder has no record.
_USUAL = re.compile(r"sees|command|versions|ratio_to_.*_reason|mlflow\.source\.git\.commit")
_OUR_FILES = re.compile(r"config\.yaml|(inverse|pac)-.*-[0-9a-f]{8}\.png")
_BANNER = re.compile(r"\A\*\*(Superseded by|Outdated:) .*\n*")
_PREFIX = re.compile(r"\A(superseded|outdated): ")


@dataclass(frozen=True)
class Logged:
    """One of the folder's runs in MLflow."""

    client: MlflowClient
    run: Any
    # The folder's record of it: its marks, and the tags and parameters that ilb gave it.
    record: dict[str, Any]

    @property
    def info(self) -> Any:
        return self.run.info

    @cached_property
    def tags(self) -> dict[str, str]:
        """With any of ilb's marks that were removed."""
        return self.record.get("marks", {}) | self.run.data.tags

    @property
    def active(self) -> bool:
        return self.info.lifecycle_stage == "active"

    @property
    def name(self) -> str:
        return _PREFIX.sub("", self.info.run_name)

    @property
    def renamed(self) -> bool:
        return self.name != self.tags.get("ilb.name", self.name)

    def notes(self) -> dict[str, str]:
        """The description, tags and name that the user gave it."""
        notes = {name: value for name, value in self.tags.items() if not self._is_ours(name, value)}
        if description := _BANNER.sub("", notes.pop(DESCRIPTION, "")):
            notes[DESCRIPTION] = description
        return notes | ({NAME: self.name} if self.renamed else {})

    def _is_ours(self, name: str, value: str) -> bool:
        if _MARKS.fullmatch(name):
            return True
        if "tags" in self.record:
            return self.record["tags"].get(name) == value
        reference = (name, value) == ("reference", "true") and "(reference)" in self.tags.get("ilb.name", "")
        return reference or bool(_USUAL.fullmatch(name))

    def added(self) -> tuple[list[Metric], list[Param], list[str]]:
        """The metrics, parameters and files that the user gave it."""
        # ilb logs all its metrics with one timestamp.
        times = {metric.key: metric.timestamp for metric in self.run.data.to_proto().metrics}
        ours = times.get("trials_ok")
        series = (
            self.client.get_metric_history(self.info.run_id, key) for key in times if times[key] != ours
        )
        metrics = [
            Metric(p.key, p.value, p.timestamp, p.step)
            for each in series
            for p in each
            if p.timestamp != ours
        ]
        parameters = self.run.data.params
        known = self.record.get("parameters", parameters)
        files = [file.path for file in self.client.list_artifacts(self.info.run_id)]
        return (
            metrics,
            [Param(name, value) for name, value in parameters.items() if name not in known],
            [name for name in files if not _OUR_FILES.fullmatch(name)],
        )


def hand_on(old: Logged, client: MlflowClient, number: str) -> None:
    """Gives that run the metrics, parameters and files that the user gave `old`, and replaces none."""
    metrics, parameters, files = old.added()
    if metrics or parameters:
        taken = client.get_run(number).data.params
        client.log_batch(number, metrics, [p for p in parameters if p.key not in taken], synchronous=True)
    present = {file.path for file in client.list_artifacts(number)} if files else set()
    for name in files:
        with TemporaryDirectory() as folder:
            old.client.download_artifacts(old.info.run_id, name, folder)
            client.log_artifacts(number, folder, old.info.run_id if name in present else None)


def join_notes(old: Logged, new: Logged) -> None:
    """Adds the notes of another folder's run to those that this one has."""
    own, tags = new.notes(), []
    for name, value in old.notes().items():
        between = "\n\n" if name == DESCRIPTION else "; "
        known = between + value + between in between + own.get(name, "") + between
        # A parent belongs to the other folder's database.
        if not known and name != "mlflow.parentRunId":
            tags.append(RunTag(name, between.join(filter(None, [own.get(name), value]))[:MAX_TAG_VAL_LENGTH]))
    new.client.log_batch(new.info.run_id, tags=tags, synchronous=True)


def retire(old: Logged, successor: Any | None) -> None:
    """Its page says so, and it leaves the table, unless it holds notes that no successor has yet."""
    client, run, notes = old.client, old.info.run_id, old.notes()
    if successor:
        link = f"#/experiments/{successor.experiment_id}/runs/{successor.run_id}"
        word, banner = "superseded", f"**Superseded by [{successor.run_id}]({link}).**"
    else:
        word, banner = "outdated", "**Outdated: the folder has no current result for this run.**"
    tags = {SUCCESSOR: successor.run_id if successor else AWAITED}
    if len(description := f"{banner}\n\n{notes.get(DESCRIPTION, '')}".strip()) <= MAX_TAG_VAL_LENGTH:
        tags[DESCRIPTION] = description
    if not old.active:
        client.restore_run(run)
    client.update_run(run, "KILLED", f"{word}: {old.name}"[:250])
    client.log_batch(run, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)
    if successor or not (notes or any(old.added())):
        client.delete_run(run)
