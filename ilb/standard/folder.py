"""The entrants in a results folder. A run that is partial or altered is refused, with what it lacks."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilb.bench.jobs import cell, identity
from ilb.bench.store.contents import read_contents
from ilb.bench.store.results import exact, pooled
from ilb.bench.store.store import Entry, Store
from ilb.errors import InputError, option, require
from ilb.plugins.components import Component
from ilb.standard.entrants import Entrant, rounded, write_references
from ilb.standard.suites import SEED, SUITES, StandardTask, Suite

# A refusal names this many tasks for each method.
MAX_TASKS = 4


@dataclass(frozen=True)
class _Run:
    """The entries of one method, at one choice of its settings and one seed."""

    # With the settings that the command line changed.
    name: str
    method: str
    seed: int
    # By the task's name, and then by trial.
    entries: Mapping[str, Mapping[int, Entry]]


def read_folder(folder: Path, suite: str | None, methods: Collection[str]) -> tuple[Suite, list[Entrant]]:
    store = Store(folder.expanduser().resolve())
    require(store.folder.is_dir(), f"{folder} is not a results folder: it has no store/")
    contents = read_contents(store)
    notes = [*(f"{path} is damaged and was left out" for path in sorted(store.damaged)), *contents.notes]
    run = {entry.experiment for entry in contents.current}
    names = [name for name in SUITES if name in run and suite in (None, name)]
    try:
        require(names, f"{folder} holds no `ilb run experiment={suite or ' or '.join(SUITES)}`")
        require(len(names) == 1, f"{folder} holds {' and '.join(names)}; choose one with {option('suite')}")
        entrants = _entrants(SUITES[names[0]], contents.current, methods)
    except InputError as error:
        # The notes may say why trials are missing.
        raise InputError("\n".join([str(error), *notes])) from error
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    return SUITES[names[0]], entrants


def ship_references(folder: Path, name: str) -> None:
    """Makes the folder's results of the experiment's own methods the suite's references."""
    suite, entrants = read_folder(folder, name, list(SUITES[name].tasks[0].job.methods))
    write_references(suite, [entrant for entrant in entrants if entrant.seed == SEED])


def _entrants(suite: Suite, entries: Sequence[Entry], methods: Collection[str]) -> list[Entrant]:
    """Every method that was run as the suite's experiment, or just `methods`, at each of its seeds."""
    # One trial stands for all of its key.
    asked = list({entry.key: entry for entry in entries if entry.experiment == suite.name}.values())
    places = {(entry.method, entry.axes["seed"]) for entry in asked}
    runs = _runs(suite, entries, {seed for _, seed in places})
    runs = [run for run in runs if (run.method, run.seed) in places]
    # A method of which no trial was run as the suite has it.
    runs += [_Run(m, m, seed, {}) for m, seed in sorted(places - {(run.method, run.seed) for run in runs})]
    chosen = [run for name in dict.fromkeys(methods) for run in _named(runs, name)]
    chosen = chosen or [run for run in runs if run.method != suite.baseline] or runs
    baselines = {run.seed: _baseline(suite, entries, run.seed) for run in chosen}

    broken = [run for run in chosen if _lacks(suite, run)]
    whole = sorted({run.name for run in chosen} - {run.name for run in broken})
    advice = [f"To score only the whole runs, give {option('methods')}: {', '.join(whole)}"]
    advice *= bool(broken and whole)
    broken = broken or [run for run in baselines.values() if suite.baseline and _lacks(suite, run)]
    faults = [line for run in broken for line in _faults(suite, run, asked)]
    require(not faults, "\n".join([f"this is not a whole run of {suite.title}.", *faults, *advice]))
    if changes := _alteration(suite, asked):
        warnings.warn(f"trials that were run with {changes} are left out", RuntimeWarning, stacklevel=4)
    return [_entrant(suite, run, baselines[run.seed]) for run in chosen]


def _named(runs: Sequence[_Run], name: str) -> list[_Run]:
    found = [run for run in runs if run.name == name] or [run for run in runs if run.method == name]
    require(found, f"the suite was run here with {', '.join(sorted({run.name for run in runs}))}, not {name}")
    return found


def _runs(suite: Suite, entries: Iterable[Entry], seeds: Iterable[int]) -> list[_Run]:
    tasks = {identity({**task.job.axes, "seed": seed}): task for task in suite.tasks for seed in seeds}
    standard = [
        entry
        for entry in entries
        if (task := tasks.get(entry.configuration))
        and not _changes(entry, task)
        and entry.trial < task.job.trials
    ]
    found: dict[tuple[str, str, int], dict[str, dict[int, Entry]]] = defaultdict(dict)
    for result in pooled(standard):
        for name, own in result.methods.items():
            words = name.split()[1:] or [f"{key}={exact(v)}" for key, v in own.entries[0].overridden.items()]
            run = " ".join([own.heading, *words]), own.method, result.axes["seed"]
            found[run][tasks[result.id].name] = {entry.trial: entry for entry in own.entries}
    return [_Run(*key, found[key]) for key in sorted(found)]


def _baseline(suite: Suite, entries: Iterable[Entry], seed: int) -> _Run:
    """Only the built-in method at its own settings counts, since a worse one would flatter every ratio."""
    name = suite.baseline or ""
    own = (e for e in entries if e.method == name and not _differences(e, [suite.tasks[0].job.methods[name]]))
    return next(iter(_runs(suite, own, [seed])), _Run(name, name, seed, {}))


def _differences(entry: Entry, parts: Iterable[Component]) -> dict[str, tuple[Any, Any]]:
    """By key, what the entry ran with and what these components have, where the two differ."""
    pairs: dict[str, tuple[Any, Any]] = {}
    for part in parts:
        ran, due = entry.components.get(part.key, {}), {"_target_": part.target, **part.settings}
        pairs |= {f"{part.key}.{name}": (cell(ran.get(name)), cell(due.get(name))) for name in ran | due}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _changes(entry: Entry, task: StandardTask) -> dict[str, tuple[Any, Any]]:
    """Equal axes are not enough: a user's file may have the name of a built-in instance or demonstrator."""
    axes = {**task.job.axes, "seed": entry.axes["seed"]}
    changed = {key: (entry.axes.get(key), axes.get(key)) for key in {**axes, **entry.axes}}
    return {key: pair for key, pair in changed.items() if pair[0] != pair[1]} or _differences(
        entry, task.job.components.values()
    )


def _lacks(suite: Suite, run: _Run) -> list[tuple[StandardTask, int]]:
    counts = ((task, task.job.trials - len(run.entries.get(task.name, ()))) for task in suite.tasks)
    return [(task, count) for task, count in counts if count]


def _faults(suite: Suite, run: _Run, asked: Sequence[Entry]) -> list[str]:
    """What the run lacks, and how to complete it."""
    lacks, total = _lacks(suite, run), sum(task.job.trials for task in suite.tasks)
    seeded = f" seed={run.seed}" * (run.seed != SEED)
    lines = [f"{run.name}{seeded} lacks {sum(count for _, count in lacks)} of {total} trials:"]
    lines += [f"  {count} of {task.job.trials} in {task.name}" for task, count in lacks[:MAX_TASKS]]
    if len(lacks) > MAX_TASKS:
        lines.append(f"  and some in {len(lacks) - MAX_TASKS} more tasks")
    if changes := _alteration(
        suite, (e for e in asked if (e.method, e.axes["seed"]) == (run.method, run.seed))
    ):
        lines.append(f"  It was run with {changes}.")
    settings = "".join(f" method.{run.method}.{word}" for word in run.name.split()[1:])
    command = f"ilb run experiment={suite.name} 'methods=[{run.method}]'{settings}{seeded}"
    return [*lines, f"  Complete it with your --config-dir and output, and no other key: {command}"]


def _alteration(suite: Suite, entries: Iterable[Entry]) -> str:
    """How the first entry that is not the suite's differs from the nearest task."""
    for entry in entries:
        changes = min((_changes(entry, task) for task in suite.tasks), key=len)
        if entry.method == suite.baseline:
            changes = changes or _differences(entry, [suite.tasks[0].job.methods[entry.method]])
        if changes:
            pairs = changes.items()
            return " and ".join(
                f"{k}={exact(ran)} in place of {exact(due) or 'none'}" for k, (ran, due) in pairs
            )
    return ""


def _entrant(suite: Suite, run: _Run, baseline: _Run) -> Entrant:
    trials = []
    for task in suite.tasks:
        own, theirs = run.entries[task.name], baseline.entries.get(task.name)
        failed = [trial for trial, entry in (theirs or {}).items() if entry.rows[-1]["status"] != "ok"]
        require(not failed, f"{baseline.name} failed on {task.name}, so no ratio can be taken; run it again")
        scores = (
            suite.score(task.job.axes, own[trial].rows[-1], theirs[trial].rows[-1] if theirs else {})
            for trial in range(task.job.trials)
        )
        trials.append([score._replace(ratio=rounded(score.ratio)) for score in scores])
    entries = [entry for task in run.entries.values() for entry in task.values()]
    return Entrant(run.name, "folder", run.seed, _sees(suite, entries), trials)


def _sees(suite: Suite, entries: Sequence[Entry]) -> tuple[str, ...]:
    facts = {fact for entry in entries for fact in (entry.rows[-1].get("sees") or "").split(", ")}
    # A YAML such as `sigma: ${noise}` hands the method a hint that it does not declare.
    names = {name for entry in entries for name in entry.settings}
    told = {name for name in names if len({entry.settings.get(name) for entry in entries}) > 1}
    return (*sorted(facts - {"", *suite.granted}), *(f"{name} from the task" for name in sorted(told)))
