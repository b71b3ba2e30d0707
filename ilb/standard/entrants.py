"""A method's scores on every trial of a suite, and the file in which the references' are shipped."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ilb.errors import require
from ilb.io.atomic import write_atomically
from ilb.standard.suites import SEED, Suite, TrialScore

REFERENCES = Path(__file__).parent / "references"
# Scores are rounded, so that a method ties with its own shipped result.
DIGITS = 5


@dataclass(frozen=True)
class Entrant:
    method: str
    # "folder" or "reference".
    source: str
    seed: int
    # What it saw beyond what the suite grants.
    sees: tuple[str, ...]
    # By task, in the suite's order.
    trials: Sequence[Sequence[TrialScore]]


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def write_references(suite: Suite, entrants: Iterable[Entrant]) -> None:
    """JSON with a line for the suite, and one for each method. It holds nothing that a rerun would change."""
    lines = [json.dumps(_outline(suite))]
    for entrant in entrants:
        trials = [[_plain(trial) for trial in task] for task in entrant.trials]
        record = {"method": entrant.method, "sees": entrant.sees, "trials": trials}
        lines.append(json.dumps(record, separators=(",", ":"), allow_nan=False))
    write_atomically(REFERENCES / f"{suite.name}.json", "[\n" + ",\n".join(lines) + "\n]\n")


def read_references(suite: Suite) -> list[Entrant]:
    outline, *records = json.loads((REFERENCES / f"{suite.name}.json").read_bytes())
    require(
        outline == _outline(suite),
        f"the tasks of {suite.name} are not those of its reference results; reinstall ilb or, in a "
        "checkout, run `dvc repro leaderboard`",
    )
    return [
        Entrant(
            record["method"],
            "reference",
            SEED,
            tuple(record["sees"]),
            [[_scored(*trial) for trial in task] for task in record["trials"]],
        )
        for record in records
    ]


def _outline(suite: Suite) -> dict[str, object]:
    return {"version": suite.version, "tasks": {task.name: task.job.trials for task in suite.tasks}}


def _plain(trial: TrialScore) -> list[float | None]:
    yardstick = None if math.isnan(trial.yardstick) else rounded(trial.yardstick)
    return [trial.ratio, yardstick, int(trial.answered), int(trial.wrong)]


def _scored(ratio: float, yardstick: float | None, answered: int, wrong: int) -> TrialScore:
    return TrialScore(ratio, math.nan if yardstick is None else yardstick, bool(answered), bool(wrong))
