"""One trial set up again from its seeds, for what the stored rows do not hold."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from threadpoolctl import threadpool_limits

from ilb.bench.jobs import Job
from ilb.bench.run.worker import Unit, set_up
from ilb.bench.store.results import Result
from ilb.bench.store.store import Entry
from ilb.bench.store.versions import method_version, world_version
from ilb.bench.tasks import get_task
from ilb.errors import InputError, require
from ilb.io.source_code import reread_sources
from ilb.plugins.components import Component


def replay_of(result: Result, trial: int, job: Job | None) -> "Replay":
    """`job` is this invocation's, if it has one. It spares building the instance again."""
    firsts = {method.method: method.entries[0] for method in result.methods.values()}
    if job is None:
        entry = result.entries[0]
        reread_sources()
        keys = [key for key in entry.components if not key.startswith("method.")]
        components = {key: _component(entry, key) for key in keys}
        job = Job(result.axes, components, components["instance"].build(), {}, 0, entry.experiment)
        _require_unchanged(entry, world_version(job))
        same = getattr(job.source, "sha256", None) == result.axes.get("instance.sha256")
        require(same, "the instance's file has changed since these results were computed")
    return Replay(job, trial, firsts)


def _component(entry: Entry, key: str) -> Component:
    named = {own: axis for axis, own in get_task(entry.axes["task"]).named.items()}
    name = entry.method if key.startswith("method.") else entry.axes[named.get(key, key)]
    try:
        return Component.from_node(key, name, entry.components[key]).checked()
    except InputError as error:
        raise InputError(
            f"{error}. A replay needs the run's code: give load_results its config_dirs"
        ) from error


def _require_unchanged(entry: Entry, version: Mapping[str, str]) -> None:
    changed = ", ".join(part for part, now in version.items() if entry.version.get(part) != now)
    require(
        not changed,
        f"these results come from another version of {changed}, so a replay might not be their trial. "
        f"To bring them up to date, rerun: {entry.provenance['command']}",
    )


class Replay:
    """Nothing is computed until it is asked for, so a replay is cheap to send to a worker."""

    def __init__(self, job: Job, trial: int, methods: Mapping[str, Entry]) -> None:
        self.trial = trial
        self.axes: Mapping[str, Any] = job.axes
        # What the trial's instance is drawn from.
        self.source: Any = job.source
        self._job, self._methods = job, methods

    @property
    def instance(self) -> Any:
        """The truth: an `ilb.Instance` or an `ilb.PacInstance`."""
        return self._world.instance

    @property
    def demonstrator(self) -> Any:
        """The learner that played, or None if the trial has none."""
        component = self._job.components.get("demonstrator")
        return component and component.build()

    @property
    def log(self) -> Any:
        return self._end.log

    def estimate(self, method: str) -> Any:
        """The method's answer on the whole log. It raises if the method was skipped or infeasible."""
        # The PAC studies must not load the inverse half.
        from ilb.inverse.trial import ask

        end, methods = self._end, self._methods
        require(method in methods, f"unknown method {method!r}; this trial ran {', '.join(methods)}")
        component = _component(methods[method], f"method.{method}")
        _require_unchanged(methods[method], method_version("inverse", component))
        estimator = component.build()
        # As in the trial: the number of BLAS threads changes the last bits of a result.
        with threadpool_limits(1):
            return ask(self._world, end, estimator)

    @property
    def _end(self) -> Any:
        require(self.axes["task"] == "inverse", "only a trial of task=inverse has a log and estimates")
        return self._world.checkpoints[-1]

    @cached_property
    def _world(self) -> Any:
        return set_up(Unit(self._job, self.trial, ()))
