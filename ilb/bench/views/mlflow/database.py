"""Where MLflow's records go, and the care that its SQLite file needs."""

import logging
import os
import re
import shlex
import sqlite3
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock

from ilb.bench.passwords import masked
from ilb.errors import InputError

SQLITE = "sqlite:///"
# Set before MLflow is imported or started: nothing calls home.
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "DO_NOT_TRACK": "true"}
# No connection outlives a file that is then moved or deleted.
DEFAULTS = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


@contextmanager
def quietly() -> Iterator[None]:
    """Around every import and call of MLflow, so that a caller's own use of it keeps its settings."""
    settings = DEFAULTS | QUIET
    before = {name: os.environ[name] for name in settings if name in os.environ}
    level = logging.root.manager.disable
    os.environ.update(DEFAULTS | before | QUIET)
    logging.disable()
    try:
        yield
    finally:
        logging.disable(level)
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


def sqlite_uri(path: Path) -> str:
    return SQLITE + quote(path.as_posix(), safe="/:")


def loaded_mlflow() -> Any:
    """The module if the user's program has loaded it, in which case it may hold a URI or an active run."""
    return sys.modules.get("mlflow")


@dataclass(frozen=True)
class Placement:
    """Where the user wants this invocation's runs, and with which tags."""

    # The keys of the results that it applies to.
    asked: list[str]
    experiment_name: str | None
    experiment_id: str | None
    parent: str | None
    tags: dict[str, str]

    @classmethod
    def of(cls, asked: Collection[str], tags: Mapping[str, str]) -> "Placement":
        name, number, parent = (
            os.environ.get(f"MLFLOW_{key}") or None for key in ("EXPERIMENT_NAME", "EXPERIMENT_ID", "RUN_ID")
        )
        if (mlflow := loaded_mlflow()) and mlflow.active_run():
            parent = mlflow.active_run().info.run_id
        keys = sorted(asked) if name or number or parent or tags else []
        return cls(keys, name, number, parent, dict(tags))


@dataclass(frozen=True)
class Database:
    uri: str = field(repr=False)
    # None for a server, which looks after itself.
    file: Path | None

    @classmethod
    def of(cls, output: Path) -> "Database":
        uri = os.environ.get("MLFLOW_TRACKING_URI")
        if (mlflow := loaded_mlflow()) and (mlflow.is_tracking_uri_set() or mlflow.active_run()):
            uri = mlflow.get_tracking_uri()
        if not uri:
            return cls(sqlite_uri(file := (output / "mlflow.db").resolve()), file)
        if not uri.startswith(("sqlite:/", "sqlite+")):
            return cls(uri, None)
        from sqlalchemy import make_url

        file, query = Path(make_url(uri).database or "").resolve(), "".join(uri.partition("?")[1:])
        return cls(sqlite_uri(file) + query, file)

    @property
    def artifacts(self) -> Path | None:
        return self.file and self.file.parent / "mlflow-artifacts"

    @property
    def place(self) -> str:
        """For messages, so without a password."""
        return str(self.file or re.sub(r"//.*@", "//", masked(self.uri)))

    def is_in(self, output: Path) -> bool:
        return self.file == (output / "mlflow.db").resolve()

    def lock(self) -> AbstractContextManager[Any]:
        return FileLock(self.file.with_name(f".{self.file.name}.lock")) if self.file else nullcontext()

    def explain(self, error: Exception) -> str:
        """What went wrong, with a remedy that loses no notes."""
        text = " ".join(masked(str(error), self.uri).split())
        if "out-of-date database schema" in text:
            uri = shlex.quote(self.uri) if self.file else "URI"
            return (
                "another version of MLflow made this database. If that was an older one, keep a copy and run "
                f"`mlflow db upgrade {uri}`; if a newer one, upgrade MLflow."
            )
        if "not a database" in text or "malformed" in text:
            return (
                "the database is damaged. Restore a backup, or rename it and keep it, as it holds your notes."
            )
        return text if isinstance(error, InputError) else f"{type(error).__name__}: {text[:200]}"

    def relocate(self, folder_id: str) -> None:
        """MLflow stores artifact paths whole, so those of a moved folder's own runs must follow it."""
        if self.artifacts is None:
            return
        marker, root = f"/{self.artifacts.name}/", self.artifacts.as_uri() + "/"
        own = "SELECT run_uuid FROM tags WHERE key = 'ilb.folder' AND value = ?"
        columns = {
            "runs": ("run_uuid", "artifact_uri"),
            "experiments": ("experiment_id", "artifact_location"),
        }
        with closing(sqlite3.connect(str(self.file), timeout=60)) as connection, connection:
            for table, (key, column) in columns.items():
                among = f"SELECT {key} FROM runs WHERE run_uuid IN ({own})"
                rows = connection.execute(
                    f"SELECT {key}, {column} FROM {table} WHERE {key} IN ({among})", (folder_id,)
                )
                for number, old in rows.fetchall():
                    inner = old.rpartition(marker)[2]
                    moved = old.startswith("file:") and marker in old and old != root + inner
                    if moved and (self.artifacts / unquote(inner).partition("/")[0]).is_dir():
                        connection.execute(
                            f"UPDATE {table} SET {column} = ? WHERE {key} = ?", (root + inner, number)
                        )
