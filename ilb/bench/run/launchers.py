"""Whole jobs on one of Hydra's launchers, such as joblib or submitit. Jobs write to the store themselves."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import psutil
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from joblib import Parallel
from omegaconf import DictConfig, OmegaConf, open_dict

from ilb.bench.plan.compose import PRIMARY, Plan, open_hydra
from ilb.bench.plan.overrides import quoted
from ilb.bench.run.executors import deaf_to_interrupts
from ilb.bench.run.runner import Runner
from ilb.bench.run.worker import Unit
from ilb.plugins.catalog import Catalog
from ilb.plugins.targets import describe


@dataclass(frozen=True)
class _Batches:
    # Pickled ahead, since the user's modules can be found only once the path is set.
    path: list[str]
    pickled: list[bytes]

    def __call__(self, config: DictConfig) -> None:
        sys.path += [place for place in self.path if place not in sys.path]
        runner, units = cloudpickle.loads(self.pickled[config.batch])
        runner.run(units, progress=False)


@contextmanager
def _interrupting_only_the_driver() -> Iterator[None]:
    """What the launcher starts on this machine never hears Ctrl-C. The driver ends it, and says so once."""
    over = threading.Event()
    # The signal needs one thread that does not block it. Python then raises it in this one.
    threading.Thread(target=over.wait, daemon=True).start()
    with Parallel(2, backend="loky"), deaf_to_interrupts():
        before = psutil.Process().children(recursive=True)
        try:
            yield
        except KeyboardInterrupt:
            for process in set(psutil.Process().children(recursive=True)).difference(before):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            raise
        finally:
            over.set()


def launch(plan: Plan, folders: Sequence[Path], runner: Runner, units: Sequence[Unit]) -> list[str]:
    """One Hydra job, in its folder, for each configuration with work left. Returns why any job failed."""
    by_job: dict[str, list[Unit]] = {}
    for unit in units:
        by_job.setdefault(unit.job.id, []).append(unit)
    batches = _Batches(list(sys.path), [cloudpickle.dumps((runner, batch)) for batch in by_job.values()])
    places = {job.id: folder for job, folder in reversed(list(zip(plan.jobs, folders, strict=True)))}
    root = os.path.commonpath([folder.parent for folder in folders])

    config = plan.points[0].config.copy()
    with open_dict(config):
        config.hydra.sweep.dir = root
        # The job's own config only numbers its batch. The true one is in its folder already.
        config.hydra.overrides.hydra = [f"hydra.sweep.dir={quoted(root)}", "hydra.output_subdir=null"]
        config.hydra.overrides.task, config.hydra.job.config_name = [], PRIMARY
        variables = {name: os.environ[name] for name in config.hydra.job.env_copy} | dict(
            config.hydra.job.env_set
        )
        config.hydra.job.env_copy, config.hydra.job.env_set = [], {}
    # Launchers write these to files. Only the driver talks to MLflow, so jobs need none of its passwords.
    shared = [
        f"++hydra.job.env_set.{name}={quoted(str(value))}"
        for name, value in variables.items()
        if not name.startswith("MLFLOW_")
    ]
    jobs = [
        [f"+batch={number}", f"hydra.sweep.subdir={quoted(os.path.relpath(places[job], root))}", *shared]
        for number, job in enumerate(by_job)
    ]
    OmegaConf.set_readonly(config.hydra, True)
    with _interrupting_only_the_driver():
        context = HydraContext(open_hydra(Catalog()).config_loader, Callbacks(None))
        try:
            launcher = Plugins.instance().instantiate_launcher(context, batches, config)
            returns = launcher.launch(jobs, 0)
        except Exception as error:
            return [describe(error)]
    return [describe(job._return_value) for job in returns if job.status == JobStatus.FAILED]
