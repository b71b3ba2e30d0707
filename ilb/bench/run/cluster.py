"""Trials on a Dask cluster, whose workers need share no disk with the driver."""

import io
import logging
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed

from ilb.bench.jobs import Job, Options, digest
from ilb.bench.run.executors import Backend, deaf_to_interrupts
from ilb.bench.tasks import get_task
from ilb.errors import InputError, require
from ilb.io.source_code import code_hash, is_installed, package_versions, source_files


@contextmanager
def dask_backend(options: Options, jobs: Sequence[Job], workers: int) -> Iterator[Backend]:
    with _dask_client(options.address, workers) as client:
        _send_code(client, jobs)
        if options.address and options.n_jobs < 0:
            workers = sum(client.nthreads().values())
        yield partial(_on_dask, client, workers)


def _on_dask(
    client: Any, workers: int, work: Callable[[Any], Any], items: Iterable[Any], done: Callable[[Any], None]
) -> None:
    """joblib's own Dask backend hangs when a worker dies."""
    futures = (client.submit(work, item, pure=False) for item in items)
    # A trial queued on a worker could kill it before the last one's result was fetched.
    running, died = as_completed(list(islice(futures, workers)), loop=client.loop), False
    for future in running:
        try:
            done(future.result())
        except KilledWorker:
            died = True
        except CancelledError as error:
            raise ConnectionError("the Dask scheduler went away") from error
        running.update([] if died else list(islice(futures, 1)))
    if died:
        raise BrokenExecutor


@contextmanager
def _dask_client(address: str | None, workers: int) -> Iterator[Any]:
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
                # Without an address of its own, the scheduler's health page listens on every interface.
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
    parts = [part for job in jobs for part in (*job.components.values(), *job.methods.values())]
    modules = {module for part in parts for module in part.modules}
    modules |= {get_task(job.axes["task"]).code for job in jobs}
    built_in = sorted(module for module in modules if module.startswith("ilb."))
    try:
        theirs = client.run(_hashes, built_in)
    except ImportError as error:
        raise InputError(f"the Dask workers need this version of ilb installed: {error}") from error
    for worker, hashes in theirs.items():
        require(
            hashes == _hashes(built_in),
            f"the Dask worker {worker} has other ilb code or packages than this driver",
        )

    own = sorted(modules.difference(built_in))
    # A nested target may be a library's, such as scikit-learn's, which cannot run from its .py files alone.
    files = {
        path.relative_to(root): path
        for module in own
        for path, root in source_files(module).items()
        if not is_installed(root) or any(module == part.modules[0] for part in parts)
        if path.relative_to(root).parts[0] != "ilb"
    }
    if not files:
        return
    archive = io.BytesIO()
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
    return [digest([code_hash(module), package_versions(module)]) for module in modules]


def _forget(packages: list[str]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
