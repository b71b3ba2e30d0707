"""One invocation of the suite, from checked jobs to its views."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from hydra.core.utils import JobReturn

from ilb.bench.jobs import worker_count
from ilb.bench.passwords import masked
from ilb.bench.plan.compose import Plan
from ilb.bench.plan.memory import check_jobs
from ilb.bench.query import Results
from ilb.bench.run.executors import check_backend
from ilb.bench.run.lifecycle import Lifecycle
from ilb.bench.run.runner import Runner, missing_units
from ilb.bench.run.worker import Unit
from ilb.bench.store.contents import read_contents
from ilb.bench.store.objective import objective_of, parts
from ilb.bench.store.provenance import provenance
from ilb.bench.store.results import Result
from ilb.bench.store.store import Entry, Store
from ilb.bench.store.sweeps import idle_axes
from ilb.bench.store.versions import declare, result_key, result_keys
from ilb.errors import require
from ilb.io.atomic import write_atomically

# The views are imported where they are used, so that a run without them does not depend on their code.


def run(plan: Plan, multirun: bool, name: str, command: str, views: bool, verbose: bool) -> Results:
    """The results are those of this invocation's configurations, methods and trials only."""
    lifecycle = Lifecycle(plan.points[0].config, plan.options.output, multirun or len(plan.points) > 1, name)
    lifecycle.start()
    results, returns = run_jobs(plan, lifecycle, command, views, verbose)
    lifecycle.end(returns)
    return results


def run_jobs(
    plan: Plan, lifecycle: Lifecycle, command: str, views: bool, verbose: bool, maximize: bool | None = None
) -> tuple[Results, list[JobReturn]]:
    """Also each job's objective, in which a failed trial counts as the worst. See `objective_of`."""
    options, store = plan.options, Store(plan.options.output)
    check_backend(options)
    check_jobs(plan.jobs, options, local=options.address is None and plan.launcher is None)
    for job in plan.jobs:
        parts(job, options.objective)
    store.require_writable()
    folders = lifecycle.start_jobs(plan, saved=views)
    declare(store, plan.jobs)
    units = missing_units(plan.jobs, store, options.recompute)
    wanted = {
        (method, key, trial)
        for job in plan.jobs
        for method, key in result_keys(job).items()
        for trial in range(job.trials)
    }
    if verbose:
        left = sum(len(unit.methods) for unit in units)
        print(f"{len(wanted) - left} of {len(wanted)} results are stored; computing {left}.", file=sys.stderr)
    warnings = [f"{path} was damaged, and was computed again" for path in sorted(store.damaged)]

    problems = (
        _compute(plan, folders, Runner(options, provenance(masked(command))), units, verbose) if units else []
    )
    contents = read_contents(store)
    results = contents.of(plan.jobs)
    workers, keys = min(worker_count(options.n_jobs), os.cpu_count() or 1), {key for _, key, _ in wanted}
    untracked = []
    if views:
        from ilb.bench.views.publish import publish

        untracked = publish(store, contents, workers, keys, options.tags)
    problems += _failures(store, results, units)
    if absent := len(wanted) - sum(len(result.entries) for result in results):
        problems.append(f"{absent} result(s) are missing; the same command computes them")
    jobs = {job.id: job for job in plan.jobs}
    warnings += _damage(store) + contents.notes + idle_axes(results)
    values = [objective_of(job, options.objective, results, maximize) for job in plan.jobs]
    returns = lifecycle.end_jobs(plan, folders, values)
    return Results(options.output, results, problems + untracked, warnings, jobs), returns


def load(output: Path, rebuild: bool = False, merged: Sequence[Path] = ()) -> Results:
    """All of a folder's results. `rebuild` writes their views, whose problems are then the only ones.

    `merged` are the folders that were merged into it, whose notes in MLflow it takes over.
    """
    store = Store(output)
    require(store.folder.is_dir(), f"{output} is not a results folder: it has no store/")
    contents = read_contents(store)
    require(contents.results, f"{output} holds no readable trial")
    if rebuild:
        from ilb.bench.views.publish import publish

        store.require_writable()
        problems = publish(store, contents, worker_count(-1), merged=merged, afresh=True)
    else:
        failed = _failed(contents.results)
        problems = [f"{len(failed)} result(s) failed. {_first(failed)}"] if failed else []
    return Results(output, contents.results, problems, _damage(store) + contents.notes)


def _compute(
    plan: Plan, folders: Sequence[Path], runner: Runner, units: Sequence[Unit], verbose: bool
) -> list[str]:
    """Returns why any launched job failed."""
    if plan.launcher is not None:
        from ilb.bench.run.launchers import launch

        return [f"a launched job failed: {why}" for why in launch(plan, folders, runner, units)]
    runner.run(units, progress=verbose)
    return []


def _failures(store: Store, results: Sequence[Result], units: Sequence[Unit]) -> list[str]:
    tried = (store.path(u.job.id, m, u.trial, result_key(u.job, m)) for u in units for m in u.methods)
    failed, set_aside = _failed(results), store.take_set_aside(tried)
    problems = [
        f"{len(entries)} result(s) failed{remedy}. {_first(entries)}"
        for entries, remedy in (
            (failed, "; the same command tries them again"),
            (set_aside, " when computed again, so their earlier results are kept"),
        )
        if entries
    ]
    if traceback := next((entry.traceback for entry in (*failed, *set_aside)), None):
        write_atomically(store.output / "traceback.txt", traceback)
        problems.append(f"its traceback is in {store.output / 'traceback.txt'}")
    return problems


def _failed(results: Sequence[Result]) -> list[Entry]:
    return [entry for result in results for entry in result.entries if entry.failed]


def _first(failed: Sequence[Entry]) -> str:
    return f"The first is {failed[0].method}, trial {failed[0].trial}: {failed[0].rows[-1]['reason']}"


def _damage(store: Store) -> list[str]:
    return [
        f"{path} is damaged and was left out; rerun its command, or delete it"
        for path in sorted(store.damaged)
    ]
