"""The pool that joblib runs trials on, and the default one: worker processes on this machine."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import Any

import joblib
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from ilb.bench.jobs import Options
from ilb.bench.worker import serve
from ilb.errors import require


@dataclass(frozen=True)
class Backend:
    workers: int
    # What joblib raises when a worker has died.
    deaths: tuple[type[BaseException], ...]
    arguments: dict[str, Any]

    def parallel(self) -> joblib.Parallel:
        """With n_jobs=1 joblib would run in the driver, so one worker is two that take turns."""
        return joblib.Parallel(
            n_jobs=max(self.workers, 2),
            pre_dispatch=1 if self.workers == 1 else 2 * self.workers,
            batch_size=1,
            return_as="generator_unordered",
            **self.arguments,
        )


def local_backend(workers: int) -> Backend:
    arguments = {"backend": "loky", "max_nbytes": None, "initializer": serve, "initargs": (os.getpid(),)}
    return Backend(workers, (BrokenExecutor,), arguments)


def worker_count(n_jobs: int) -> int:
    return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)


def check_backend(options: Options) -> None:
    require(
        options.backend in ("local", "dask"), f"backend.name must be local or dask, not {options.backend}"
    )
    require(options.backend == "dask" or options.address is None, "backend.address needs backend=dask")
    require(options.backend != "dask" or find_spec("distributed"), "backend=dask needs ilb's `dask` extra")


@contextmanager
def deaf_to_interrupts() -> Iterator[None]:
    """Processes started in here inherit a blocked SIGINT, so none prints a traceback while it loads."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting these would lift the block.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
