"""Joining the stores of several folders, such as those of two machines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ilb.bench.store.store import Entry, Store
from ilb.bench.store.versions import current_versions, record
from ilb.errors import require
from ilb.io.atomic import write_atomically


def merge(folders: Sequence[Path], output: Path) -> list[str]:
    """Adds to what `output` holds, and writes nothing if there is a conflict. Returns the damage found."""
    for folder in folders:
        require(Store(folder).folder.is_dir(), f"{folder} is not a results folder: it has no store/")
    target = Store(output)
    stores = [Store(folder) for folder in dict.fromkeys((output, *folders))]
    chosen: dict[Path, tuple[Path, Entry]] = {}
    versions: dict[str, tuple[Path, Any]] = {}
    for store in stores:
        entries = {path: entry for path in store.files() if (entry := store.read(path))}
        for part, version in current_versions(store, list(entries.values())).items():
            other, theirs = versions.setdefault(part, (store.output, version))
            require(
                theirs == version,
                f"{other} and {store.output} have different versions of {part}, so nothing was merged. "
                "Rerun one folder's commands with the other's code",
            )
        for path, entry in entries.items():
            place = target.folder / path.relative_to(store.folder)
            other, known = chosen.setdefault(place, (path, entry))
            if known.failed and not entry.failed:
                chosen[place] = path, entry
            require(
                known.failed or entry.failed or (known.key, known.rows) == (entry.key, entry.rows),
                f"{other} and {path} hold different results of {entry.method} for trial {entry.trial} "
                "of one configuration, so nothing was merged. Delete the one that you do not want",
            )
    target.require_writable()
    for place, (path, _) in chosen.items():
        if path != place:
            write_atomically(place, path.read_bytes(), durable=False)
    record(target, {part: version for part, (_, version) in versions.items()})
    return [f"{path} is damaged and was left out" for store in stores[1:] for path in sorted(store.damaged)]
