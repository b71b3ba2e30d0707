"""What the suite knows of a task. Nothing outside this package is specific to one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import numpy as np

from ilb.bench.tasks.schema import SuiteConfig
from ilb.numerics.arrays import Row, Seeds

if TYPE_CHECKING:
    from ilb.bench.jobs import Job


@runtime_checkable
class Hashed(Protocol):
    """A source that read a file, whose content is then an axis."""

    @property
    def sha256(self) -> str: ...


@dataclass(frozen=True)
class Measure:
    """A column of the rows, and how trials are pooled. `failures` is the share in which it is false."""

    key: str
    label: str
    pooled: Literal["median", "mean", "failures"] = "median"
    # When the terminal's table has it: `unscored` is only if some trial has no other score.
    shown: Literal["always", "unscored", "never"] = "always"
    # Whether more is better.
    higher: bool = False
    # Whether it only rises while a trial runs, so that a capped trial gives a lower bound.
    grows: bool = False

    @property
    def statistic(self) -> Callable[..., Any]:
        return np.median if self.pooled == "median" else np.mean


class Task(ABC):
    schema: type[SuiteConfig]
    # Config groups that each trial is built from. The instance is built once, in the driver.
    components: tuple[str, ...]
    # Axes whose value names a file in the folder of their name, each with the key for that file's settings.
    named: Mapping[str, str] = MappingProxyType({})
    # The module whose code, with all that it imports, decides a trial's rows.
    code: str
    # What methods are ranked by; less is better.
    metric: Measure
    extras: tuple[Measure, ...]
    # The column that a trial's rows advance along, if it has several.
    step: str | None
    # Columns that trials.csv always has.
    columns: tuple[str, ...]
    baselines: tuple[str, ...]
    # Outcomes whose counts the table shows even when they are all zero.
    counted: tuple[str, ...]
    # Methods that see too much to be called the best.
    references: tuple[str, ...] = ()
    # For an axis, the others whose values it can decide.
    decides: Mapping[str, tuple[str, ...]]
    # Axes that a title shows even when they do not vary.
    headline: tuple[str, ...]

    def at(self, axes: Mapping[str, Any]) -> "Task":
        """The task with the metric and baselines that suit this configuration."""
        return self

    @abstractmethod
    def complete(self, config: Any, source: Any, given: set[str]) -> None:
        """Fill in and check the values that depend on the instance. `given` are the keys the user set."""

    @abstractmethod
    def check(self, job: "Job") -> int:
        """Refuse a job that cannot run. Returns about how many bytes one trial takes."""

    @abstractmethod
    def setup(self, axes: Mapping[str, Any], parts: Mapping[str, Any], seeds: Seeds, number: int) -> Any:
        """What all the methods of one trial share."""

    def shared_settings(self, axes: Mapping[str, Any]) -> object:
        """What `setup` takes from the axes and `adapt` cannot change. Jobs that agree on it share trials."""
        return dict(axes)

    def adapt(self, world: Any, axes: Mapping[str, Any]) -> Any:
        """The world of another job with the same `shared_settings`, as `setup` would make it for this one."""
        return world

    @abstractmethod
    def score(self, world: Any, method: Any) -> list[Row]: ...

    @abstractmethod
    def sees(self, method: Any) -> str:
        """What a method may see, for `ilb list`."""

    def broken_promise(self, axes: Mapping[str, Any], lows: Mapping[str, float]) -> str | None:
        """Why a method cannot be called the best, if it cannot. `lows` bound its pooled measures."""
        return None


def get_task(name: str) -> Task:
    return import_module(f"ilb.bench.tasks.{name}").TASK
