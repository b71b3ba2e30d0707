"""A checked configuration, ready to run, and the options that all of an invocation's jobs share."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib

from ilb.plugins.components import Component

# By task, the axes that the first release did not have, with the values that all its results had.
LATER_AXES: dict[str, dict[str, Any]] = {
    "inverse": {"sessions": 1, "score": "relative_error"},
    "pac": {"score": "samples"},
}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def identity(axes: Mapping[str, Any]) -> str:
    """A configuration's id. An axis that older results lack changes it only when it has another value."""
    later = LATER_AXES.get(axes["task"], {})
    return digest({name: value for name, value in axes.items() if (name, value) not in later.items()})


def cell(value: Any) -> Any:
    """A setting as one value of a table."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, sort_keys=True, default=str)
    return value if value is None or isinstance(value, bool | int | float) else str(value)


@dataclass(frozen=True)
class Job:
    # Every value that tells this configuration from another, flat: `d`, `instance.p`, `seed`.
    # A method's settings are not among them, so the jobs of a sweep over one share their `id`.
    axes: Mapping[str, Any]
    components: Mapping[str, Component]
    # The built instance, which travels to the workers since they may not share a disk with the driver.
    source: Any
    methods: Mapping[str, Component]
    trials: int
    experiment: str | None
    # For each method, its YAML as it was read, and the settings that overrides replace there.
    yamls: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    given: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        return identity(self.axes)


@dataclass(frozen=True)
class Options:
    output: Path
    n_jobs: int = 1
    backend: str = "local"
    address: str | None = None
    time_limit: float | None = None
    recompute: bool = False
    # For the invocation's MLflow runs.
    tags: Mapping[str, str] = field(default_factory=dict)
    debug: bool = False
    objective: str | None = None


def worker_count(n_jobs: int) -> int:
    return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)
