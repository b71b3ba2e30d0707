"""MLflow cannot rewrite a parameter or a point, so a changed run hands its notes to a successor."""

import re
from dataclasses import dataclass
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import RunTag
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

DESCRIPTION, NAME, SUCCESSOR = "mlflow.note.content", "mlflow.runName", "ilb.superseded_by"
# Stands for a successor that has yet to be computed.
AWAITED = "none yet"
_OURS = re.compile(
    r"ilb\..*|sees|command|versions|reference|ratio_to_.*_reason|mlflow\.(runName|user|source\.git\.commit)"
)
_BANNER = re.compile(r"\A\*\*(Superseded by|Outdated:) .*\n*")
_PREFIX = re.compile(r"\A(superseded|outdated): ")


@dataclass(frozen=True)
class Logged:
    """One of the folder's runs in MLflow."""

    info: Any
    # As MLflow has them, and with any of ilb's that were removed.
    found: dict[str, str]
    tags: dict[str, str]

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
        notes = {name: value for name, value in self.tags.items() if not _OURS.fullmatch(name)}
        if description := _BANNER.sub("", notes.pop(DESCRIPTION, "")):
            notes[DESCRIPTION] = description
        return notes | ({NAME: self.name} if self.renamed else {})


def retire(client: MlflowClient, old: Logged, successor: Any | None) -> None:
    """Its page says so, and it leaves the table, unless it holds notes that no successor has yet."""
    run, notes = old.info.run_id, old.notes()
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
    if successor or not notes:
        client.delete_run(run)
