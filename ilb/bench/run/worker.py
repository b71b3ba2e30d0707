"""What runs in a worker process: one trial of some of a job's methods. It touches no file of the run."""

import atexit
import gc
import math
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numba.core.registry import cpu_target
from threadpoolctl import ThreadpoolController

from ilb.bench.jobs import Job, digest
from ilb.bench.passwords import masked
from ilb.bench.run.deadline import Overran, deadline
from ilb.bench.run.seeds import TrialSeeds
from ilb.bench.tasks import get_task
from ilb.errors import NotApplicable
from ilb.numerics.arrays import Row
from ilb.numerics.compiling import announced, in_turns
from ilb.plugins.targets import describe


@dataclass(frozen=True)
class Unit:
    job: Job
    trial: int
    methods: tuple[str, ...]

    @property
    def world_key(self) -> str:
        """Equal for units whose trial can be set up once."""
        axes = self.job.axes
        settings = get_task(axes["task"]).shared_settings(axes)
        return digest([axes["task"], axes["seed"], self.trial, repr(self.job.components), settings])


@dataclass(frozen=True)
class Outcome:
    rows: list[Row]
    traceback: str | None = None
    seconds: float | None = None

    @classmethod
    def failure(cls, reason: str, traceback: str | None = None) -> "Outcome":
        return cls([{"status": "error", "reason": masked(reason)}], traceback and masked(traceback))


def execute(
    units: Sequence[Unit], time_limit: float | None = None, verbose: int | None = None
) -> list[dict[str, Outcome]]:
    """The units have one `world_key`. `verbose` is the driver's process id, if it announces compiling."""
    with announced(verbose) if verbose else nullcontext():
        shared = _guarded(set_up, units[0], time_limit)
        if isinstance(shared, Outcome):
            return [dict.fromkeys(unit.methods, shared) for unit in units]
        outcomes: list[dict[str, Outcome]] = []
        firsts: dict[str, float] = {}
        for unit in units:
            world = get_task(unit.job.axes["task"]).adapt(shared, unit.job.axes)
            outcomes.append({})
            for name in unit.methods:
                outcome = _guarded(_score, unit.job, world, name, time_limit)
                if outcome.seconds is not None:
                    # A fit that an earlier unit made is part of the method's time here too.
                    first = firsts.setdefault(repr(unit.job.methods[name]), outcome.seconds)
                    outcome = replace(outcome, seconds=max(first, outcome.seconds))
                outcomes[-1][name] = outcome
        return outcomes


def set_up(unit: Unit, time_limit: float | None = None) -> Any:
    job, task = unit.job, get_task(unit.job.axes["task"])
    seeds = TrialSeeds(job.axes["seed"], job.axes["instance"], unit.trial)
    parts = {group: part.build() for group, part in job.components.items() if group != "instance"}
    with _one_thread(), deadline(time_limit), in_turns():
        return task.setup(job.axes, parts | {"instance": job.source}, seeds, unit.trial)


def _score(job: Job, world: Any, name: str, time_limit: float | None) -> Outcome:
    method = job.methods[name].build()
    with _one_thread(), deadline(time_limit), in_turns():
        started = time.perf_counter()
        rows = get_task(job.axes["task"]).score(world, method)
        seconds = time.perf_counter() - started
    return Outcome([{key: _plain(value) for key, value in row.items()} for row in rows], seconds=seconds)


def _guarded(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except NotApplicable as reason:
        return Outcome([{"status": "skipped", "reason": str(reason)}])
    except Overran as error:
        return Outcome.failure(str(error), traceback.format_exc())
    except (Exception, SystemExit) as error:
        return Outcome.failure(describe(error), traceback.format_exc())


def _one_thread() -> Any:
    """The number of BLAS threads changes the last bits of a result."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@cache
def _thread_pools(_modules: int) -> ThreadpoolController:
    """The search is slow, so it is repeated only after an import that may have brought a library."""
    return ThreadpoolController()


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, int | float) else str(value)


def serve(driver: int) -> None:
    """Leave Ctrl-C to the driver, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Loading the libraries makes many objects and little garbage, and so does ending the process.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Otherwise Numba sets itself up with its first kernel, while the other workers wait for their turn.
    cpu_target.target_context.refresh()
