"""What Hydra does around a job: its folder with the .hydra files, and the callbacks."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from ilb.bench.passwords import masked
from ilb.bench.plan.compose import Plan, Point, translated
from ilb.bench.plan.restore import saved_config
from ilb.bench.plan.settings import raw
from ilb.errors import InputError
from ilb.io.atomic import write_atomically
from ilb.plugins.targets import describe

# How Hydra's own defaults begin. In their place a job's folder is in `output`.
_DEFAULTS = ("outputs/${now:", "multirun/${now:")


class Lifecycle:
    """One invocation. Jobs start together and end together, since their trials share the workers."""

    def __init__(self, config: DictConfig, output: Path, multirun: bool, name: str) -> None:
        self.config, self.output, self.multirun, self.name = config, output, multirun, name
        self.key = "hydra.sweep.dir" if multirun else "hydra.run.dir"
        self.chosen = not str(raw(config, self.key)).startswith(_DEFAULTS)
        # Hydra names its folder by the second, which two sweeps can share.
        self.launches = output / "launches" / uuid.uuid4().hex[:12]
        self.started = 0
        try:
            self.callbacks = Callbacks(config)
        except Exception as error:
            raise InputError(f"hydra.callbacks: {describe(error.__cause__ or error)}") from error

    def start(self) -> None:
        begin = self.callbacks.on_multirun_start if self.multirun else self.callbacks.on_run_start
        begin(config=self.config, config_name=self.name)

    def end(self, returns: Sequence[JobReturn]) -> None:
        if self.multirun:
            self.callbacks.on_multirun_end(config=self.config, config_name=self.name)
        else:
            self.callbacks.on_run_end(config=self.config, config_name=self.name, job_return=returns[0])

    def start_jobs(self, plan: Plan, saved: bool) -> list[Path]:
        """Each job's folder.

        It gets the .hydra files if they are `saved`, or if the user chose the folder.
        """
        folders = []
        for number, point in enumerate(plan.points, self.started):
            with translated(), point.running(number):
                folders.append(self._folder(point, number, plan.launcher is not None))
                hydra = point.config.hydra
                hydra.runtime.output_dir = str(folders[-1])
                if hydra.output_subdir is not None and (saved or self.chosen or plan.launcher is not None):
                    _save(point, folders[-1] / hydra.output_subdir)
                self.callbacks.on_job_start(config=point.config, task_function=None)  # type: ignore[arg-type]
        self.started += len(plan.points)
        return folders

    def end_jobs(self, plan: Plan, folders: Sequence[Path], values: Sequence[float]) -> list[JobReturn]:
        returns = []
        for point, folder, value in zip(plan.points, folders, values, strict=True):
            config, done = point.config, JobStatus.COMPLETED
            returns.append(JobReturn(point.overrides, config, config, str(folder), "ilb", done, value))
            self.callbacks.on_job_end(config=config, job_return=returns[-1])
        return returns

    def _folder(self, point: Point, number: int, launched: bool) -> Path:
        hydra = point.config.hydra
        if self.chosen:
            inside = str(hydra.sweep.subdir) if self.multirun else ""
            return Path(str(OmegaConf.select(point.config, self.key)), inside).resolve()
        if launched:
            return self.launches / str(number)
        named = not str(raw(point.config, "hydra.sweep.subdir")).startswith("${hydra.job.num}")
        return self.output / "jobs" / (str(hydra.sweep.subdir) if named and self.multirun else point.label)


def _save(point: Point, folder: Path) -> None:
    files = {
        "config": OmegaConf.to_yaml(saved_config(point)),
        "overrides": masked(OmegaConf.to_yaml(point.overrides)),
        "hydra": masked(OmegaConf.to_yaml(OmegaConf.masked_copy(point.config, "hydra"))),
    }
    for name, text in files.items():
        write_atomically(folder / f"{name}.yaml", text, durable=False)
