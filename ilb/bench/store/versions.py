"""Which version of each method, instance and task a folder shows: the one that was last asked for."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ilb.bench.jobs import Job, digest
from ilb.bench.store.store import Entry, Store
from ilb.bench.tasks import get_task
from ilb.io.atomic import write_atomically
from ilb.io.source_code import code_hash, file_hash, package_versions, reread_sources
from ilb.numerics.arrays import Row
from ilb.plugins.components import Component

# Keys of a method's YAML that only say when it is run.
_INERT = ("task", "default")


def result_keys(job: Job) -> dict[str, str]:
    return {method: result_key(job, method) for method in job.methods}


def result_key(job: Job, method: str) -> str:
    return digest([job.id, version_of(job, method), job.methods[method].settings])


def version_of(job: Job, method: str) -> dict[str, str]:
    """A hash for each part that makes the method's result. A file that none of them imports plays no part."""
    return world_version(job) | method_version(job.axes["task"], job.methods[method])


def world_version(job: Job) -> dict[str, str]:
    """Of the parts that all of a trial's methods share."""
    task = job.axes["task"]
    harness = (get_task(task).code, f"ilb.bench.tasks.{task}", "ilb.bench.run.worker", "ilb.bench.run.seeds")
    version = {f"ilb's {task} task": digest([code_hash(module) for module in harness])} | _packages(harness)
    for group, part in job.components.items():
        # An instance that hashes its own file has the hash among its axes.
        hashed = group == "instance" and "instance.sha256" in job.axes
        version |= _version(f"the {task} {group} {part.name}", part, files=not hashed)
    return version


def method_version(task: str, method: Component) -> dict[str, str]:
    return _version(f"the {task} method {method.name}", method)


def _version(name: str, part: Component, files: bool = True) -> dict[str, str]:
    own, *nested = modules = part.modules
    # A setting chooses these, so two of them are not two versions of the part.
    chosen = {f"the module {module}": code_hash(module) for module in nested}
    chosen |= {
        f"the file {path}": file_hash(path) for path in _texts(part.settings) if files and file_hash(path)
    }
    return {name: digest([part.target, part.partial, code_hash(own)])} | chosen | _packages(modules)


def _packages(modules: Iterable[str]) -> dict[str, str]:
    return {f"the package {name}": v for module in modules for name, v in package_versions(module).items()}


def _texts(value: Any) -> list[str]:
    """The settings, at any depth, that could be a file's path."""
    if isinstance(value, Mapping):
        return _texts(list(value.values()))
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [str(value)] if isinstance(value, str | Path) else []


def new_entry(
    job: Job,
    method: str,
    trial: int,
    rows: list[Row],
    provenance: dict[str, Any],
    seconds: float | None = None,
    traceback: str | None = None,
) -> Entry:
    parts = (*job.components.values(), job.methods[method])
    return Entry(
        axes=dict(job.axes),
        method=method,
        trial=trial,
        key=result_key(job, method),
        rows=rows,
        components={part.key: part.node() for part in parts},
        provenance=provenance,
        experiment=job.experiment,
        traceback=traceback,
        version=version_of(job, method),
        yaml=_yaml(job, method),
        given=sorted(job.given.get(method, ())),
        date=datetime.now(UTC).isoformat(timespec="microseconds"),
        seconds=seconds,
        about=about(job.methods[method].locate()),
    )


def about(target: Any) -> str:
    """The first paragraph of its own docstring: not an inherited one, nor a dataclass's signature."""
    for owner in (target, target.__self__) if inspect.ismethod(target) else (target,):
        text = (owner.__doc__ or "").strip()
        if text and not text.startswith(f"{getattr(owner, '__name__', '')}("):
            return " ".join(re.split(r"\n\s*\n", text)[0].split())
    return ""


def declare(store: Store, jobs: Iterable[Job]) -> None:
    """Make these jobs' versions the current ones, also where an edit was undone and nothing is computed."""
    reread_sources()
    current: dict[str, Any] = {}
    for job in jobs:
        for method in job.methods:
            yaml = _yaml(job, method)
            current |= version_of(job, method) | {_yaml_part(job.axes["task"], method): yaml}
            # The same values may come from the YAML in one run and from an override in the next.
            if first := store.read(store.path(job.id, method, 0, result_key(job, method))):
                given = sorted({*first.given, *job.given.get(method, ())})
                now = replace(first, yaml=yaml, given=given, about=about(job.methods[method].locate()))
                if now != first:
                    store.write(now)
    record(store, current)


def record(store: Store, current: Mapping[str, Any]) -> None:
    """A file for each part, so that sweeps which share a folder need no lock."""
    for part, version in current.items():
        path = store.folder / "versions" / f"{digest(part)}.json"
        if _read(path) != {part: version}:
            write_atomically(path, json.dumps({part: version}), durable=False)


def current_versions(store: Store, entries: Sequence[Entry]) -> dict[str, Any]:
    """Those that were declared or, where no stored result has that one, those of the newest results."""
    current: dict[str, Any] = {}
    stored: set[tuple[str, ...]] = set()
    for entry in sorted((entry for entry in entries if entry.version), key=lambda entry: entry.date or ""):
        current |= entry.version | {_yaml_part(entry.axes["task"], entry.method): entry.yaml}
        stored.update(entry.version.items())
    for path in store.folder.glob("versions/*.json"):
        for part, version in _read(path).items():
            if part in current and (isinstance(version, dict) or (part, version) in stored):
                current[part] = version
    return current


def changes(entry: Entry, current: Mapping[str, Any]) -> list[str]:
    """The parts that have a newer version than this entry's."""
    changed = [part for part, version in entry.version.items() if current[part] != version]
    part = _yaml_part(entry.axes["task"], entry.method)
    then, now = (
        {name: value for name, value in yaml.items() if name not in entry.given}
        for yaml in (entry.yaml, current[part])
    )
    return changed if then == now else [*changed, part]


def _yaml_part(task: str, method: str) -> str:
    return f"the YAML of the {task} method {method}"


def _yaml(job: Job, method: str) -> dict[str, Any]:
    """As JSON gives it back, so that it equals a stored one."""
    node = {name: value for name, value in job.yamls.get(method, {}).items() if name not in _INERT}
    return json.loads(json.dumps(node, default=str))


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
