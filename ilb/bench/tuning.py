"""A sweep that one of Hydra's sweeper plug-ins leads, such as Optuna's."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from ilb.bench import suite
from ilb.bench.plan.compose import plan, translated
from ilb.bench.plan.overrides import is_sweep, key_of
from ilb.bench.query import Results
from ilb.bench.run.lifecycle import Lifecycle
from ilb.bench.store.objective import higher_is_better
from ilb.errors import InputError, require
from ilb.plugins.catalog import Catalog
from ilb.plugins.targets import describe

LAUNCHER = "hydra_plugins.ilb_launcher.BatchLauncher"


def tune(
    config: DictConfig,
    overrides: Sequence[str],
    catalog: Catalog,
    name: str,
    command: str,
    views: bool,
    verbose: bool,
) -> Results:
    """Returns the winner's results on fresh seeds, since those that chose it flatter it."""
    searched = [text for text in overrides if is_sweep(text)]
    fixed = [text for text in overrides if text not in searched]
    require(
        searched or config.hydra.sweeper.get("params"),
        "the sweeper has nothing to search; give KEY='interval(A,B)'",
    )
    require(
        not config.grids, "an experiment with grids cannot be tuned; give its keys to the sweeper instead"
    )
    direction = getattr(config.hydra.sweeper.get("direction"), "name", config.hydra.sweeper.get("direction"))
    require(
        direction is None or isinstance(direction, str),
        "ilb gives a sweeper one objective, so it takes one direction",
    )
    sweeper_maximizes = direction == "maximize" or bool(config.hydra.sweeper.get("optim", {}).get("maximize"))
    # Sweepers minimise by default, which says nothing of what the user wants.
    declared = sweeper_maximizes or "hydra.sweeper.direction" in map(key_of, overrides)
    maximize = sweeper_maximizes if declared else None
    _check_storage(config)
    output = Path(config.output).expanduser().resolve()
    lifecycle = Lifecycle(config, output, True, name)
    # Each point's loss, objective and overrides.
    tried: list[tuple[float, float, list[str]]] = []
    problems: list[str] = []

    def run_batch(batch: Sequence[Sequence[str]], _: int) -> list[JobReturn]:
        planned = plan([], True, catalog, name, [[*fixed, *line] for line in batch])
        results, returns = suite.run_jobs(planned, lifecycle, command, False, False, maximize)
        problems.extend(results.problems)
        for line, job, done in zip(batch, planned.jobs, returns, strict=True):
            value = done.return_value
            rises = higher_is_better(job, planned.options.objective) if maximize is None else maximize
            tried.append((-value if rises else value, value, list(line)))
            done.return_value = value if rises == sweeper_maximizes else -value
            if verbose:
                print(f"{' '.join(line)}: {value:.4g}", file=sys.stderr)
        return returns

    lifecycle.start()
    _sweep(config, searched, lifecycle, run_batch)
    loss, best, winner = min(tried, key=lambda point: point[0], default=(math.inf, 0, []))
    require(
        loss < math.inf,
        "no point of the search has an objective, as half or more of its"
        f" trials gave none. {' '.join(problems[:1])}",
    )
    kept = [text for text in (*fixed, *winner) if key_of(text) != "seed"]
    fresh = plan([], True, catalog, name, [[*kept, f"seed={int(config.seed) + 1}"]])
    results, returns = suite.run_jobs(fresh, lifecycle, command, views, verbose, maximize)
    lifecycle.end(returns)
    said = (
        f"the best of {len(tried)} points is {' '.join(winner)}. Its objective"
        f" was {best:.4g} in the search, "
        f"and is {returns[0].return_value:.4g} on the fresh seed={fresh.jobs[0].axes['seed']},"
        " which is the figure to report"
    )
    failed = (
        [f"{len(problems)} batch(es) of the search had a problem. The first: {problems[0]}"]
        if problems
        else []
    )
    return replace(results, warnings=[*results.warnings, *failed], tuned=said)


def _check_storage(config: DictConfig) -> None:
    if config.hydra.sweeper.get("storage") and "optuna" in config.hydra.sweeper._target_:
        optuna, sqlalchemy = metadata.version("optuna"), metadata.version("sqlalchemy")
        require(
            not optuna.startswith("2.") or sqlalchemy.startswith("1."),
            f"hydra.sweeper.storage cannot work: the sweeper's Optuna {optuna} needs SQLAlchemy 1, and "
            f"{sqlalchemy} is installed. Leave it out. ilb stores every trial, so a search with the same "
            "hydra.sweeper.sampler.seed resumes without computing any again",
        )


def _sweep(config: DictConfig, searched: list[str], lifecycle: Lifecycle, run_batch: Any) -> None:
    own = config.copy()
    with open_dict(own):
        own.hydra.launcher = None
        own.hydra.launcher = {"_target_": LAUNCHER}
        if not lifecycle.chosen:
            own.hydra.sweep.dir = str(lifecycle.launches)
    with translated():
        Path(own.hydra.sweep.dir).mkdir(parents=True, exist_ok=True)
    # A sweeper composes each point only to check it, which `plan` does with more care.
    loader: Any = SimpleNamespace(load_sweep_config=lambda master, _: master)
    try:
        context = HydraContext(loader, lifecycle.callbacks)
        Plugins.instance().instantiate_sweeper(
            hydra_context=context, task_function=run_batch, config=own
        ).sweep(searched)
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"the sweeper failed: {describe(error)}") from error
