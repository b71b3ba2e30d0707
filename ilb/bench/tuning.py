"""A sweep that one of Hydra's sweeper plug-ins leads, such as Optuna's."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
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
    sign = -1 if direction == "maximize" or config.hydra.sweeper.get("optim", {}).get("maximize") else 1
    output = Path(config.output).expanduser().resolve()
    lifecycle = Lifecycle(config, output, True, name)
    tried: list[tuple[float, list[str]]] = []
    problems: list[str] = []

    def run_batch(batch: Sequence[Sequence[str]], _: int) -> list[JobReturn]:
        lines = [[*fixed, *line] for line in batch]
        results, returns = suite.run_jobs(
            plan([], True, catalog, name, lines), lifecycle, command, False, False, worst=sign * math.inf
        )
        problems.extend(results.problems)
        for line, job in zip(batch, returns, strict=True):
            tried.append((sign * job.return_value, list(line)))
            if verbose:
                print(f"{' '.join(line)}: {job.return_value:.4g}", file=sys.stderr)
        return returns

    lifecycle.start()
    _sweep(config, searched, lifecycle, run_batch)
    best, winner = min(tried, key=lambda pair: pair[0], default=(math.inf, []))
    require(
        best < math.inf,
        "no point of the search has an objective, as half or more of its"
        f" trials gave none. {' '.join(problems[:1])}",
    )
    kept = [text for text in (*fixed, *winner) if key_of(text) != "seed"]
    fresh = plan([], True, catalog, name, [[*kept, f"seed={int(config.seed) + 1}"]])
    results, returns = suite.run_jobs(fresh, lifecycle, command, views, verbose, sign * math.inf)
    lifecycle.end(returns)
    said = (
        f"the best of {len(tried)} points is {' '.join(winner)}. Its objective"
        f" was {sign * best:.4g} in the search, "
        f"and is {returns[0].return_value:.4g} on the fresh seed={fresh.jobs[0].axes['seed']},"
        " which is the figure to report"
    )
    failed = (
        [f"{len(problems)} batch(es) of the search had a problem. The first: {problems[0]}"]
        if problems
        else []
    )
    return replace(results, warnings=[*results.warnings, *failed], tuned=said)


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
