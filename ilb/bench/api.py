"""The suite from Python. The command line and the studies call it too."""

import os
import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path

from ilb.bench import suite
from ilb.bench.plan.compose import PRIMARY, callers_hydra_kept, plan, sweeper_config
from ilb.bench.query import Results
from ilb.errors import require
from ilb.plugins.catalog import Catalog

__all__ = ["Results", "load_results", "run"]


class ResultsWarning(RuntimeWarning):
    """Repeats one of `Results.problems` or `Results.warnings`, so that none goes unseen."""


def run(
    overrides: Sequence[str] = (),
    multirun: bool = False,
    config_dirs: Sequence[str | os.PathLike[str]] = (),
    *,
    views: bool = True,
    verbose: bool = False,
    command: str | None = None,
    config_name: str = PRIMARY,
) -> Results:
    """`ilb run`: compute the trials that the output folder lacks, and return all that were asked for.

    `views=False` leaves out trials.csv, the figures, the report and MLflow. `verbose` shows progress.
    `command` is stored with the trials, as the way to repeat them; the default is the matching `ilb run`.
    """
    require(
        isinstance(overrides, list | tuple) and all(isinstance(word, str) for word in overrides),
        f'overrides must be a list of strings, such as ["d=8", "trials=5"], not {overrides!r}',
    )
    require(
        isinstance(config_dirs, list | tuple), f"config_dirs must be a list of folders, not {config_dirs!r}"
    )
    flags = ["-m"] if multirun else []
    flags += [word for folder in config_dirs for word in ("--config-dir", os.fspath(folder))]
    catalog, name = Catalog.open(config_dirs), config_name.removesuffix(".yaml")
    flags += ["--config-name", name] * (name != PRIMARY)
    multirun = multirun or "hydra.mode=MULTIRUN" in overrides
    command = command or shlex.join(["ilb", "run", *flags, *overrides])
    with callers_hydra_kept():
        if (config := sweeper_config(overrides, multirun, catalog, name)) is not None:
            from ilb.bench.tuning import tune

            return _warned(tune(config, overrides, catalog, name, command, views, verbose))
        planned = plan(overrides, multirun, catalog, name)
        return _warned(suite.run(planned, multirun, name, command, views, verbose))


def load_results(
    folder: str | os.PathLike[str], config_dirs: Sequence[str | os.PathLike[str]] = ()
) -> Results:
    """All that was ever run with this `output`. It writes nothing. `config_dirs` are for `replay`."""
    Catalog.open(config_dirs)
    return _warned(suite.load(Path(folder).expanduser().resolve()))


def _warned(results: Results) -> Results:
    for message in (*results.warnings, *results.problems):
        # With no registry, Python does not hide a message that an earlier call gave.
        warnings.warn_explicit(message, ResultsWarning, str(results.folder), 0, module=__name__)
    return results
