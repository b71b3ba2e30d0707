"""Find the best of your policies with a guarantee: new, then assign and record in turns, and status."""

import argparse
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ilb
from ilb.cli.arguments import names
from ilb.display.text import visible
from ilb.errors import require

if TYPE_CHECKING:
    from ilb.experiment.status import ExperimentStatus


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"write it as LOW,HIGH, such as 0,1, not {text!r}") from error
    return low, high


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ilb experiment", description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    new, assign, record, cancel, status = (
        steps.add_parser(name, help=text, description=text)
        for name, text in (
            ("new", "declare the policies and the goal"),
            ("assign", "draw an action for each user"),
            ("record", "take outcomes, in any order, or a log from before"),
            ("cancel", "withdraw an assignment that was never served"),
            ("status", "say which policy leads, and how sure that is"),
        )
    )
    for step in (new, assign, record, cancel, status):
        step.add_argument("state", metavar="STATE", help="the experiment's file")
    new.add_argument(
        "--policies", type=names, metavar="A,B", help="columns with the action that each policy takes"
    )
    new.add_argument("--trees", metavar="USERS", help="all trees of depth 2, with cuts from this table")
    new.add_argument(
        "--features", type=names, default=[], metavar="X,Y", help="the columns that trees may ask about"
    )
    new.add_argument(
        "--actions", type=names, default=[], metavar="U,V", help="the actions that trees may take"
    )
    new.add_argument(
        "--epsilon", type=float, required=True, help="the loss of mean reward that you would accept"
    )
    new.add_argument(
        "--delta", type=float, default=0.05, help="the chance of a false certificate (default: 0.05)"
    )
    new.add_argument("--reward-range", type=_range, required=True, metavar="LOW,HIGH")
    new.add_argument("--current", metavar="A", help="the policy in use now; with trees, an action")
    new.add_argument("--cap", action="store_true", help="clip rewards to the range instead of refusing them")
    new.add_argument("--default-reward", type=float, help="the reward of an outcome that never comes")
    new.add_argument(
        "--cycle", type=int, default=1, metavar="N", help="certify only whole cycles of N assignments"
    )
    new.add_argument("--baseline", metavar="COLUMN", help="a number from before that foretells the reward")
    for step in (new, assign, record):
        step.add_argument("--unit", metavar="COLUMN", help="the column that names a user, or none")
    new.add_argument("--seed", type=int, help="makes the draws repeatable")
    assign.add_argument("users", metavar="USERS")
    assign.add_argument("--output", required=True, metavar="FILE", help="a new .csv, .tsv or .parquet file")
    record.add_argument("outcomes", nargs="*", metavar="OUTCOMES")
    record.add_argument("--close", action="store_true", help="give up on these assignments' missing outcomes")
    record.add_argument(
        "--held-out", action="store_true", help="no policy was fitted or chosen on this history"
    )
    for role in ("reward", "action", "probability", "id"):
        record.add_argument(f"--{role}-column", metavar="NAME")
    record.add_argument(
        "--decimal", choices=".,", metavar="MARK", help="the decimal mark, where it is ambiguous"
    )
    cancel.add_argument("assigned", metavar="FILE", help="the file that assign wrote")
    for step in (assign, record, cancel):
        step.add_argument("--encoding", help="the text's encoding, such as cp1251")
    status.add_argument("--json", action="store_true")
    status.add_argument("--report", metavar="FILE", help="also write an HTML page with the course over time")
    return parser


def main(arguments: list[str]) -> int:
    # Arrow's own allocator keeps what it frees, which is a fifth of the peak for a million users.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # argparse would take -50,500 for a flag.
    for k in reversed(range(len(arguments) - 1)):
        if arguments[k] == "--reward-range" and re.match(r"-[\d.]", arguments[k + 1]):
            arguments = [*arguments[:k], "=".join(arguments[k : k + 2]), *arguments[k + 2 :]]
    given = vars(_parser().parse_args(arguments))
    step, state = given.pop("step"), Path(given.pop("state"))
    require(
        step == "new" or state.exists(), f"{state}: no such experiment; make it with `ilb experiment new`"
    )
    if step == "status":
        status = _status(state, given["report"])
        print(json.dumps(status.to_dict(), indent=2) if given["json"] else status)
        return 0
    from ilb.io.archive import lock

    state.resolve().parent.mkdir(parents=True, exist_ok=True)
    with lock(state):
        said = {"new": _new, "assign": _assign, "record": _record, "cancel": _cancel}[step](state, given)
    print("\n".join(map(visible, said)))
    return 0


def _new(state: Path, given: dict[str, Any]) -> list[str]:
    require(not state.exists(), f"{state} exists, and may hold outcomes; choose another name")
    ilb.Experiment(**given).save(state)
    return [f"Made {state}. Next, draw actions for a table of users with `ilb experiment assign`."]


def _assign(state: Path, given: dict[str, Any]) -> list[str]:
    experiment = ilb.Experiment.load(state)
    certified, notes = experiment.status.stopped, experiment.assign(**given)
    try:
        experiment.save(state)
    except BaseException:
        # The state does not know these rows, so nobody should act on them.
        Path(given["output"]).unlink()
        raise
    then = "Take each row's action, add a column `reward`, and give the file to `ilb experiment record`."
    stopped = "The experiment has stopped, so every row has the leader's action."
    return [f"Wrote {given['output']}. {stopped if certified else then}", *notes]


def _record(state: Path, given: dict[str, Any]) -> list[str]:
    experiment, files = ilb.Experiment.load(state), given.pop("outcomes")
    notes = [note for file in files or [None] for note in experiment.record(file, **given)]
    return _saved(experiment, state, notes)


def _cancel(state: Path, given: dict[str, Any]) -> list[str]:
    experiment = ilb.Experiment.load(state)
    return _saved(experiment, state, experiment.cancel(**given))


def _saved(experiment: Any, state: Path, notes: list[str]) -> list[str]:
    # The status is read first, so that the state remembers what was announced.
    said = [*notes, *experiment.status.sentences()]
    experiment.save(state)
    return said


def _status(state: Path, report: str | None) -> "ExperimentStatus":
    from ilb.experiment.status import ExperimentStatus
    from ilb.io.archive import reading

    with reading(state) as (_, content, _):
        named = "candidates" in content
    if named:
        experiment = ilb.Experiment.load(state)
        if report:
            experiment.report(report)
        return experiment.status
    require(not report, f"{state}: it was saved by ilb.save_state, which keeps no course for a report")
    algorithm = ilb.load_state(state)
    found, problem = algorithm.status, algorithm.problem
    figures = found.epsilon, found.stopped, found.reason, found.samples
    return ExperimentStatus(
        f"policy {found.leader}",
        *figures,
        None,
        [],
        problem.epsilon,
        problem.delta,
        withheld=found.withheld,
        covers=found.assumes,
    )
