"""Where trials run: by default, in joblib's worker processes on this machine."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import Any

from joblib import Parallel, delayed, parallel_config

from ilb.bench.jobs import Options
from ilb.bench.run.worker import serve
from ilb.errors import require

# Called with `work`, `items` and `done`. It hands `done` each result of `work` as it comes, takes items only
# a little ahead of the workers, and raises BrokenExecutor if one dies. It can then be called again.
Backend = Callable[[Callable[[Any], Any], Iterable[Any], Callable[[Any], None]], None]


class LocalPool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        # joblib keeps its workers until their initializer is another, and they would keep code since edited.
        self.initializer = partial(serve, os.getpid())

    def __call__(self, work: Callable[[Any], Any], items: Iterable[Any], done: Callable[[Any], None]) -> None:
        # With n_jobs=1 joblib would work in this process, so one worker is two that take turns.
        n_jobs, ahead = (2, 1) if self.workers == 1 else (self.workers, 2 * self.workers)
        with (
            parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, initializer=self.initializer),
            Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch=ahead) as parallel,
        ):
            results = None
            try:
                # A Ctrl-C that came while the workers started is raised as this block ends.
                with deaf_to_interrupts():
                    results = parallel(map(delayed(work), items))
                for result in results:
                    done(result)
            except BaseException as error:
                if results is None:
                    raise
                # After Ctrl-C or a full disk, joblib then ends the trials that still run.
                results.throw(error)


def in_driver(work: Callable[[Any], Any], items: Iterable[Any], done: Callable[[Any], None]) -> None:
    """The backend that a debugger can reach."""
    for item in items:
        done(work(item))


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
    # Starting it would lift the block. So would joblib's own, which starts with the first `Parallel`.
    resource_tracker.ensure_running()
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
