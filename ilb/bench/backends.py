"""Where joblib runs the trials: local worker processes, or a Dask cluster."""

import io
import logging
import os
import signal
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from ilb.bench.fingerprint import code_hash, source_files
from ilb.bench.jobs import Job, Options, digest
from ilb.bench.tasks import get_task
from ilb.bench.worker import serve
from ilb.errors import InputError, require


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


@contextmanager
def open_backend(options: Options, jobs: Sequence[Job], units: int) -> Iterator[Backend]:
    workers = min(worker_count(options.n_jobs), units)
    if options.backend == "local":
        yield local_backend(workers)
        return
    with _dask_client(options.address, workers) as client:
        from distributed import KilledWorker

        _send_code(client, jobs)
        if options.address and options.n_jobs < 0:
            workers = sum(client.nthreads().values())
        with joblib.parallel_config(backend="dask"):
            yield Backend(workers, (KilledWorker,), {})


@contextmanager
def _dask_client(address: str | None, workers: int) -> Iterator[Any]:
    import dask
    from distributed import Client, LocalCluster

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if address:
        try:
            client = Client(address, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(f"backend.address={address}: no Dask scheduler answered ({error})") from error
        with client:
            try:
                client.wait_for_workers(1, timeout=600)
            except TimeoutError as error:
                raise InputError(f"backend.address={address}: no worker joined in ten minutes") from error
            yield client
        return
    # The runner, not Dask, retries a trial whose worker died.
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        with deaf_to_interrupts():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                worker_dashboard_address="127.0.0.1:0",
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                death_timeout=10,
            )
        with cluster, Client(cluster) as client:
            yield client


def _send_code(client: Any, jobs: Sequence[Job]) -> None:
    """Send the user's own modules, and refuse workers whose ilb differs from the driver's."""
    modules = {part.module for job in jobs for part in (*job.components.values(), *job.methods.values())}
    modules |= {get_task(job.axes["task"]).code for job in jobs}
    built_in = sorted(module for module in modules if module.startswith("ilb."))
    try:
        theirs = client.run(_hashes, built_in)
    except ImportError as error:
        raise InputError(f"the Dask workers need this version of ilb installed: {error}") from error
    for worker, hashes in theirs.items():
        require(hashes == _hashes(built_in), f"the Dask worker {worker} runs other ilb code than this driver")

    own = sorted(modules.difference(built_in))
    if not own:
        return
    archive = io.BytesIO()
    files = {path.relative_to(root): path for root, paths in map(source_files, own) for path in paths}
    with zipfile.ZipFile(archive, "w") as bundle:
        for folder in {parent for name in files for parent in name.parents[:-1]}:
            bundle.mkdir(str(folder))
        for name, path in files.items():
            bundle.writestr(str(name), path.read_bytes())
    with TemporaryDirectory() as folder_name:
        path = Path(folder_name, f"ilb_plugins_{digest(_hashes(own))}.zip")
        path.write_bytes(archive.getvalue())
        # A worker that outlives the run would otherwise keep the code as it was before an edit.
        client.run(_forget, sorted({name.parts[0].removesuffix(".py") for name in files}))
        client.upload_file(str(path))


def _hashes(modules: list[str]) -> list[str]:
    return [code_hash(module) for module in modules]


def _forget(packages: list[str]) -> None:
    import sys

    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
