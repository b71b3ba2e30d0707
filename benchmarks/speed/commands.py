"""Whole commands, start-up included."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.bare import GRID
from benchmarks.speed.learners import play
from benchmarks.speed.timing import ILB, Line, command, timed
from ilb import LinUCB, Sphere, load_results

ROOT = Path(__file__).parents[2]
TINY = ("trials=2", "instance.arms=30", "demonstrator=linucb", "T=1e3", "methods=[lp_time,top_arm]")
# The README's first.
SWEEP = ("-m", "d=8,16", "T=1e4,1e6", "kappa=0,0.05", "demonstrator=phased_elimination,linucb")
REPEATS = 3


def help_lines(folder: Path) -> Iterator[Line]:
    ours, theirs = (
        min((command(words, folder) for _ in range(10)), key=lambda usage: usage.seconds)
        for words in ((*ILB, "--help"), (sys.executable, "-c", "import numpy"))
    )
    yield Line(
        "`ilb --help`",
        "`import numpy`",
        ours.seconds,
        theirs.seconds,
        1 / 2,
        "run" in ours.output,
        "it lists the commands",
    )


def start_lines(folder: Path) -> Iterator[Line]:
    def best(words: Callable[[int], Sequence[str]]) -> float:
        return min(command(words(k), folder).seconds for k in range(REPEATS))

    theirs = best(lambda _: (sys.executable, "-c", "import mlflow"))
    new, again = (best(lambda k: (*ILB, "run", *TINY, f"output=tiny{k}")) for _ in range(2))
    written = all((folder / "tiny0" / name).exists() for name in ("report.html", "mlflow.db"))
    for work, ours, target in ("A tiny run into a new folder", new, 1 / 2), ("The same again", again, 1):
        yield Line(work, "`import mlflow`", ours, theirs, target, written, "it has its report and its runs")


def sweep_lines(folder: Path, size: Sequence[str] = ()) -> Iterator[Line]:
    # This compiles the kernels.
    command((*ILB, "run", "-m", "T=1e4", SWEEP[-1], "trials=1", *size, "output=warm"), folder)
    ours = command((*ILB, "run", *SWEEP, *size, "output=sweep"), folder)
    results = load_results(folder / "sweep").where(kappa=0, method="top_arm")
    trials = results.trials.query("final")
    replays = [
        results.where(d=row.d, T=row.T, demonstrator=row.demonstrator).replay(row.trial)
        for row in trials.itertuples()
    ]
    # A replay keeps its log, so each is let go once it is played.
    theirs, rounds = timed(lambda: [replays.pop(0).log.rounds for _ in range(len(trials))], 1)
    check = f"the same {len(rounds)} logs' lengths"
    same = rounds == list(trials.rounds)
    yield Line("The README's first sweep", "playing its logs alone", ours.seconds, theirs, None, same, check)


def estimate_lines(folder: Path) -> Iterator[Line]:
    instance = Sphere().sample(np.random.default_rng(0))
    pulls = play(LinUCB(), instance, 10**7)
    pd.DataFrame(instance.arms).add_prefix("x").to_csv(folder / "arms.csv", index_label="arm")
    pd.DataFrame({"t": np.arange(1, len(pulls) + 1), "arm": pulls}).to_csv(folder / "pulls.csv", index=False)
    words = (
        *ILB,
        "estimate",
        "pulls.csv",
        "--arms",
        "arms.csv",
        f"--best-reward={instance.means.max()}",
        "--json",
    )
    ours = min((command(words, folder) for _ in range(3)), key=lambda usage: usage.seconds)
    # The call alone, in a process that has pandas loaded already.
    theirs, _ = timed(lambda: pd.read_csv(folder / "pulls.csv"))
    error = np.linalg.norm(json.loads(ours.output)["theta"] - instance.theta) / np.linalg.norm(instance.theta)
    check = f"{ours.gigabytes:.2f} GB of the 1.5 allowed, error {error:.2g}"
    sound = bool(ours.gigabytes < 1.5 and error < 0.1)
    yield Line(
        "`ilb estimate`, CSV of 10⁷ rounds", "`pandas.read_csv`", ours.seconds, theirs, 1 / 10, sound, check
    )


def grid_lines(folder: Path) -> Iterator[Line]:
    command((*ILB, "run", "trials=1", "output=warm"), folder)
    one, two = (command((*ILB, "run", *GRID, f"n_jobs={n}", f"output={n}"), folder) for n in (1, 2))
    same = (folder / "1/trials.csv").read_bytes() == (folder / "2/trials.csv").read_bytes()
    yield Line(
        "The paper's grid, two workers",
        "one worker",
        two.seconds,
        one.seconds,
        1.7,
        same,
        "the same trials.csv",
    )
    bare = command((sys.executable, "-m", "benchmarks.speed.bare"), ROOT)
    same = _total_error(folder / "1") == float(bare.output)
    yield Line(
        "The paper's grid, one worker",
        "a bare loop",
        one.seconds,
        bare.seconds,
        1 / 1.2,
        same,
        "the same errors",
    )


def _total_error(output: Path) -> float:
    errors = pd.read_csv(output / "trials.csv", float_precision="round_trip", usecols=["relative_error"])
    return math.fsum(errors.relative_error.dropna())
