"""Runs the trials that the store lacks, and stores each as it finishes."""

import math
import os
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tqdm import tqdm

from ilb.bench.jobs import Job, Options, worker_count
from ilb.bench.run.deadline import GRACE, overran
from ilb.bench.run.executors import Backend, LocalPool, in_driver
from ilb.bench.run.worker import Outcome, Unit, execute
from ilb.bench.store.store import Store
from ilb.bench.store.versions import new_entry, result_keys


def missing_units(jobs: Sequence[Job], store: Store, recompute: bool = False) -> list[Unit]:
    """The work left: results that are absent, damaged, failed or made by other code."""
    units, seen = [], set()
    for job in jobs:
        keys = result_keys(job)
        for trial in range(job.trials):
            methods = []
            for method, key in keys.items():
                path = store.path(job.id, method, trial, key)
                entry = store.read(path)
                if path not in seen and (recompute or entry is None or entry.failed):
                    methods.append(method)
                seen.add(path)
            if methods:
                units.append(Unit(job, trial, tuple(methods)))
    return units


@dataclass
class Runner:
    options: Options
    provenance: dict[str, Any]

    def run(self, units: Sequence[Unit], progress: bool = True) -> None:
        shown, pause = progress and not self.options.debug, 0.1 if sys.stderr.isatty() else 10
        work = partial(_numbered, self.options.time_limit, os.getpid() if shown else None)
        # A dead worker takes with it all that were handed out and are not stored.
        handed_out: dict[int, Sequence[Unit]] = {}
        waiting = deque(enumerate(_sharing(units, worker_count(self.options.n_jobs))))

        def hand_out() -> Iterator[tuple[int, Sequence[Unit]]]:
            while waiting:
                number, group = waiting.popleft()
                handed_out[number] = group
                yield number, group

        def finish(result: tuple[int, list[dict[str, Outcome]]]) -> None:
            self._store(handed_out.pop(result[0]), result[1])
            bar.update(len(result[1]))

        with (
            self._backend(units) as backend,
            tqdm(total=len(units), unit="trial", mininterval=pause, disable=not shown) as bar,
        ):
            while waiting:
                with suppress(BrokenExecutor):
                    backend(work, hand_out(), finish)
                for unit in [unit for number in list(handed_out) for unit in handed_out.pop(number)]:
                    self._alone(backend, unit)
                    bar.update()

    def _backend(self, units: Sequence[Unit]) -> AbstractContextManager[Backend]:
        workers = min(worker_count(self.options.n_jobs), len(units))
        if self.options.debug:
            return nullcontext(in_driver)
        if self.options.backend == "local":
            return nullcontext(LocalPool(workers))
        from ilb.bench.run.cluster import dask_backend

        return dask_backend(self.options, list({id(unit.job): unit.job for unit in units}.values()), workers)

    def _alone(self, backend: Backend, unit: Unit) -> None:
        """Run a suspect with nothing beside it, and then its methods singly, to find the one at fault."""
        started, limit = time.monotonic(), self.options.time_limit
        try:
            backend(partial(execute, time_limit=limit), [[unit]], partial(self._store, [unit]))
        except BrokenExecutor:
            if len(unit.methods) > 1:
                for method in unit.methods:
                    self._alone(backend, replace(unit, methods=(method,)))
                return
            reason = "its worker process died (a crash, or out of memory)"
            if limit is not None and time.monotonic() - started >= limit + GRACE:
                reason = overran(limit)
            self._store([unit], [{unit.methods[0]: Outcome.failure(reason)}])

    def _store(self, units: Sequence[Unit], results: Sequence[dict[str, Outcome]]) -> None:
        for unit, outcomes in zip(units, results, strict=True):
            for method, outcome in outcomes.items():
                facts = outcome.rows, self.provenance, outcome.seconds, outcome.traceback
                Store(self.options.output).write(new_entry(unit.job, method, unit.trial, *facts))


def _sharing(units: Sequence[Unit], workers: int) -> list[list[Unit]]:
    """In groups whose log is played once, unless that would leave workers idle."""
    groups = defaultdict(list)
    for unit in units:
        groups[unit.world_key].append(unit)
    pieces = math.ceil(workers / len(groups))
    return [group[start::pieces] for group in groups.values() for start in range(min(pieces, len(group)))]


def _numbered(limit: float | None, verbose: int | None, item: tuple[int, Sequence[Unit]]) -> tuple[int, Any]:
    return item[0], execute(item[1], limit, verbose)
