"""The store: one self-contained file for each result. All else is a view of it.

A file is replaced atomically, so writers need no lock. docs/formats.md describes the format.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from ilb.bench.jobs import LATER_AXES, cell, digest, identity
from ilb.errors import InputError, require
from ilb.io.atomic import write_atomically
from ilb.numerics.arrays import Row

FORMAT = 2
# A failure never replaces a good result. It waits beside it, with this suffix, until it is reported.
SET_ASIDE = ".failed"


@dataclass(frozen=True)
class Entry:
    axes: dict[str, Any]
    method: str
    trial: int
    key: str
    rows: list[Row]
    # The targets and settings that were run, by config key.
    components: dict[str, Any]
    provenance: dict[str, Any]
    experiment: str | None = None
    traceback: str | None = None
    # Format 1 has none of the rest. A hash for each part that made the result.
    version: dict[str, str] = field(default_factory=dict)
    # The method's YAML, and the settings that overrides replaced there.
    yaml: dict[str, Any] = field(default_factory=dict)
    given: list[str] = field(default_factory=list)
    date: str | None = None
    seconds: float | None = None
    # What the method's docstring says, so that a report needs none of the user's code.
    about: str = ""

    @cached_property
    def configuration(self) -> str:
        return identity(self.axes)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The method's, with the values that it ran with."""
        node = self.components.get(f"method.{self.method}", {})
        return {name: cell(value) for name, value in node.items() if name not in ("_target_", "_partial_")}

    @cached_property
    def overridden(self) -> dict[str, Any]:
        """The settings that differ from the YAML's. Format 1 has them among its axes."""
        return {
            name: value
            for name, value in self.settings.items()
            if f"method.{self.method}.{name}" in self.axes
            or (name in self.given and (name not in self.yaml or value != cell(self.yaml[name])))
        }

    @property
    def failed(self) -> bool:
        return any(row["status"] == "error" for row in self.rows)


@dataclass
class Store:
    output: Path
    # Files that could not be read. Each counts as missing, so that a rerun replaces it.
    damaged: set[Path] = field(default_factory=set)

    @property
    def folder(self) -> Path:
        return self.output / "store"

    def path(self, configuration: str, method: str, trial: int, key: str) -> Path:
        return self.folder / configuration / method / f"{trial}-{key}.jsonl"

    def require_writable(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for folder in (self.output, self.folder):
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"output={self.output}: cannot write there: {error.strerror}") from error

    def write(self, entry: Entry) -> None:
        values = {part.name: getattr(entry, part.name) for part in fields(entry)}
        body = json.dumps(values, default=str).encode() + b"\n"
        header = json.dumps({"format": FORMAT, "sha256": hashlib.sha256(body).hexdigest()})
        path = self.path(entry.configuration, entry.method, entry.trial, entry.key)
        if entry.failed and (stored := self.read(path)) and not stored.failed:
            path = path.with_suffix(SET_ASIDE)
        # Waiting for the disk slows every trial. After a power cut, the hash shows what to compute again.
        write_atomically(path, header.encode() + b"\n" + body, durable=False)

    def read(self, path: Path) -> Entry | None:
        try:
            first, _, body = path.read_bytes().partition(b"\n")
            header = json.loads(first)
            version, intact = int(header["format"]), header.get("sha256") == hashlib.sha256(body).hexdigest()
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, KeyError):
            version, intact = FORMAT, False
        require(version <= FORMAT, f"{path} has format {version}, which needs a newer ilb")
        if not intact:
            self.damaged.add(path)
            return None
        self.damaged.discard(path)
        entry = Entry(**json.loads(body))
        for name, value in LATER_AXES.get(entry.axes["task"], {}).items():
            entry.axes.setdefault(name, value)
        return entry

    def take_set_aside(self, paths: Iterable[Path]) -> list[Entry]:
        """The failed attempts at these entries, which are then deleted."""
        files = [path.with_suffix(SET_ASIDE) for path in paths]
        failures = [entry for file in files if (entry := Store(self.output).read(file))]
        for file in files:
            file.unlink(missing_ok=True)
        return failures

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*/*/*.jsonl"))

    def entries(self) -> Iterator[Entry]:
        """Of every version."""
        return (entry for path in self.files() if (entry := self.read(path)))


def listing(folder: Path, pattern: str) -> str:
    """A hash that changes when a matching file under the folder does, and that reads none."""
    files = []
    for path in sorted(folder.rglob(pattern)):
        # A writer's temporary file may be gone already.
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((str(path), status.st_size, status.st_mtime_ns))
    return digest(files)
