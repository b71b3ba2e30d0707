"""Which of MLflow's runs are a results folder's own."""

import json
import socket
import uuid
from pathlib import Path
from typing import Any

from ilb.bench.passwords import masked
from ilb.bench.views.mlflow.database import Database
from ilb.io.atomic import write_atomically


class Owner:
    def __init__(self, output: Path, database: Database) -> None:
        marker = output / "store" / "id"
        if not marker.exists() or not marker.read_bytes().isalnum():
            write_atomically(marker, uuid.uuid4().hex)
        self.id = marker.read_text()
        # A copy has the same id. A moved folder keeps the marker's inode, and a remounted one its place.
        self._signs = {
            "ilb.inode": str(marker.stat().st_ino),
            "ilb.place": uuid.uuid5(uuid.NAMESPACE_URL, f"{socket.gethostname()}{output.as_uri()}").hex,
        }
        self._alone = database.is_in(output)

    @property
    def tags(self) -> dict[str, str]:
        return {"ilb.folder": self.id} | ({} if self._alone else self._signs)

    def owns(self, tags: dict[str, str]) -> bool:
        signs = [tags[name] == value for name, value in self._signs.items() if name in tags]
        return tags.get("ilb.folder") == self.id and (self._alone or not signs or any(signs))


class RunIndex:
    """The folder's own list of its runs with their marks, since anyone can remove a tag."""

    def __init__(self, output: Path, database: Database) -> None:
        target = "own" if database.is_in(output) else uuid.uuid5(uuid.NAMESPACE_URL, masked(database.uri)).hex
        self._path = output / ".views" / f"mlflow-{target}.json"
        try:
            self.runs: dict[str, dict[str, Any]] = dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            self.runs = {}

    def save(self, runs: dict[str, dict[str, Any]]) -> None:
        self.runs = runs
        write_atomically(self._path, json.dumps(runs))
