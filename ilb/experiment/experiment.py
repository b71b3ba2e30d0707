"""The steps of an experiment: assign, record, and read the status."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ilb.errors import option, require
from ilb.experiment import saving, units
from ilb.experiment.assignment import ID, draw, ids_of, keep_actions
from ilb.experiment.candidates import Named, Rules
from ilb.experiment.evidence import Evidence
from ilb.experiment.intake import USUAL, Intake
from ilb.experiment.ledger import Assignment, Ledger
from ilb.experiment.rows import Rows, encoded, text_of
from ilb.experiment.settings import Declarations
from ilb.experiment.status import ExperimentStatus
from ilb.experiment.verdict import verdict
from ilb.io import archive
from ilb.io.atomic import write_atomically
from ilb.io.tables.table import key, listed, quoted
from ilb.pac.checks import number, whole
from ilb.pac.policies import Policy
from ilb.pac.problem import PacProblem

ADDED = ("action", "probability", ID)


class Experiment:
    """Finds a policy within `epsilon` of the best, with probability 1 − `delta`, on your own tables.

    `policies` lists columns of recommended actions, or maps names to columns, fitted models or functions
    of the frame. In its place, `trees` is a sample of users, on whose `features` all trees of depth 2 choose
    among `actions`. `cap` clips rewards to `reward_range`. `default_reward` stands for an outcome that never
    comes. `unit` is the column that names a user, or "none". A certificate waits for the end of a `cycle` of
    assignments. `baseline` is a column from before the experiment that foretells the reward. `seed` makes the
    draws repeatable. docs/experiments.md has the rest.
    """

    def __init__(
        self,
        policies: Sequence[str] | Mapping[str, Any] | None = None,
        *,
        epsilon: float,
        delta: float = 0.05,
        reward_range: tuple[float, float],
        current: str | None = None,
        cap: bool = False,
        default_reward: float | None = None,
        unit: str | None = None,
        cycle: int = 1,
        baseline: str | None = None,
        seed: int | None = None,
        trees: object = None,
        features: Sequence[str] = (),
        actions: Sequence[object] = (),
    ) -> None:
        require(
            (policies is None) != (trees is None), f"give either {option('policies')} or {option('trees')}"
        )
        require(trees is not None or not (features or actions), "features and actions are only for trees")
        require(
            trees is None or epsilon,
            "trees that differ for very few users cannot be told apart, so ε must be above 0",
        )
        candidates = Rules.of(trees, features, actions) if policies is None else Named.of(policies)
        entropy = np.random.SeedSequence(None if seed is None else whole(seed, "seed", 0)).entropy
        problem = PacProblem(candidates.kind(1), epsilon=epsilon, delta=delta, reward_range=reward_range)
        low, high = problem.reward_range or (0, 1)
        require(problem.epsilon < high - low, f"ε must be below the reward range's width, {high - low:g}")
        reserved = [name for name in (*ADDED, "reward") if name in getattr(candidates, "policies", ())]
        require(
            not reserved, f"a policy cannot be called {listed(reserved)}, as that is a column of the outcomes"
        )
        require(
            current is None or current in candidates.names,
            f"{option('current')} is {quoted(current)}, not one of {listed(map(quoted, candidates.names))}",
        )
        require(
            baseline is None or isinstance(baseline, str), f"{option('baseline')} must be a column's name"
        )
        if default_reward is not None:
            default_reward = number(default_reward, "the default reward", low, high)
        goal = problem.epsilon, problem.delta, (low, high)
        declared = Declarations(*goal, current, bool(cap), default_reward, str(entropy), baseline=baseline)
        declared.cycle = whole(cycle, option("cycle"), 1)
        declared.declare(unit)
        self._begin(candidates, declared, Ledger(), None)

    def _begin(self, candidates: Named | Rules, declared: Declarations, ledger: Ledger, probe: Any) -> None:
        self._candidates, self._declared, self._ledger, self._probe = candidates, declared, ledger, probe
        self._verdict: tuple[ExperimentStatus, Policy] | None = None

    def assign(
        self,
        users: Any,
        output: str | os.PathLike[str] | None = None,
        *,
        unit: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Draws an action for each row, and gives the rows with `action`, `probability` and `ilb_id` added.

        With `output`, it writes them there instead, and returns notes on that file.
        """
        rows, declared = Rows(users, "users", self._candidates.columns, encoding=encoding), self._with(unit)
        if taken := rows.table.named({key(name) for name in ADDED}):
            rows.table.fail(f"it has a column {taken[0].label} already, which assign adds; rename it")
        require(
            output is None or not Path(output).exists(),
            f"{output} exists, and may hold an assignment; choose another name",
        )
        drawn = self._draw(rows, declared)
        chances = pa.array(drawn.probabilities[drawn.codes, drawn.actions])
        added = dict(zip(ADDED, (text_of(drawn.names, drawn.named), chances, ids_of(drawn)), strict=True))
        self._probe = self._probe or saving.probe_of(self._candidates, rows)
        if output is None:
            result = _extended(rows.frame(), added, _typed(drawn.names, drawn.named))
        else:
            content, marked = encoded(rows, added, Path(output))
            write_atomically(Path(output), content)
            note = "Cells that a spreadsheet would run got a ' in front; .parquet keeps them as they are."
            result = [note] * marked
        self._ledger.entries.append(drawn)
        self._declared, self._verdict = declared, None
        return result

    def _draw(self, rows: Rows, declared: Declarations) -> Assignment:
        candidates, ledger = self._candidates, self._ledger
        situations = candidates.situations(rows, declared.strata(rows, needed=True))
        # Without the word, a simulation with the same seed would draw its rewards from these numbers.
        rng = np.random.default_rng([int(declared.entropy), len(ledger.assignments()), *b"ilb"])
        width, (status, leader) = situations.options.shape[1], self._judged()
        if status.stopped:
            actions = candidates.kind(width).act(leader, situations.contexts)
            drawn = replace(draw(situations, np.eye(width)[actions], rng), stage="spare")
        else:
            earlier = ledger.assignments("open", "closed")
            others = {key(name) for name in (*candidates.columns, declared.baseline) if name}
            users = units.identify(rows, declared.unit, others)
            if declared.unit is None:
                units.require_known(users, earlier)
                for column, keys in users.values():
                    units.refuse_repeats(column, keys, earlier)
            ids = {name: keys for name, (_, keys) in users.items()}
            # A design needs no proof, so it may follow outcomes that wait for others.
            design = Evidence(candidates, declared, ledger.live, width=width).design_for(situations.contexts)
            drawn = replace(draw(situations, design, rng), ids=ids)
            if declared.unit_key:
                keep_actions(drawn, declared.unit_key, earlier)
        drawn.columns = [column.key for column in rows.table.columns if not column.is_blank]
        return drawn

    def record(
        self,
        outcomes: Any = None,
        *,
        close: bool = False,
        held_out: bool = False,
        unit: str | None = None,
        reward_column: str | None = None,
        action_column: str | None = None,
        probability_column: str | None = None,
        id_column: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> list[str]:
        """Takes assigned rows with a reward, in any order and any number of times, or a log from before.

        `close` gives up on the missing outcomes of the assignments in the table. `held_out` declares that no
        policy was fitted on the log. It returns notes on what it did. Of a refused table it takes nothing.
        """
        require(outcomes is not None or close, f"give outcomes to record, or {option('close')}")
        declared, notes = self._with(unit), []
        if outcomes is None:
            at_hand = [assignment for assignment in self._ledger.assignments() if assignment.missing]
            require(
                len(at_hand) <= 1 and all(assignment.recorded for assignment in at_hand),
                f"say what to close: give {option('close')} its outcomes, or the file that assign wrote",
            )
        else:
            given = zip(USUAL, (reward_column, action_column, probability_column, id_column), strict=True)
            intake = self._intake(outcomes, dict(given), declared, decimal=decimal, encoding=encoding)
            at_hand, notes = intake.record(close, held_out), intake.notes + intake.rows.table.notes
            # The table must be gone before the compiled bets load.
            del intake
            pa.default_memory_pool().release_unused()
        if close and (missing := sum(assignment.missing for assignment in at_hand)):
            default = declared.default_reward
            meaning = (
                "against the leader, as no default reward was declared"
                if default is None
                else f"as {default:g}"
            )
            notes.append(f"{missing:,} missing outcomes count {meaning}, unless they come later.")
            for assignment in (assignment for assignment in at_hand if assignment.missing):
                assignment.stage = "closed"
        self._declared, self._verdict = declared, None
        return notes

    def cancel(self, assigned: Any, *, encoding: str | None = None) -> list[str]:
        """Withdraws an assignment that was never served. It takes the whole table that `assign` gave."""
        intake = self._intake(assigned, {}, self._declared, encoding=encoding)
        intake.cancel()
        self._verdict = None
        return intake.notes

    def _with(self, unit: str | None) -> Declarations:
        """A copy, so that a refused table declares nothing."""
        declared = replace(self._declared)
        declared.declare(unit)
        if declared.unit_key and self._declared.unit is None:
            units.require_known([declared.unit_key], self._ledger.assignments("open", "closed"))
        return declared

    def _intake(self, table: Any, given: dict[str, Any], declared: Declarations, **how: str | None) -> Intake:
        usual = (*self._candidates.columns, *ADDED, *USUAL["reward"], *USUAL["action"], *USUAL["probability"])
        return Intake(Rows(table, "outcomes", usual, **how), given, self._candidates, declared, self._ledger)

    def _judged(self) -> tuple[ExperimentStatus, Policy]:
        if self._verdict is None:
            self._verdict = status, _ = verdict(self._candidates, self._declared, self._ledger)
            step = {
                "samples": status.samples,
                "epsilon": status.epsilon,
                "values": {name: list(rest) for name, *rest in status.policies},
                "certified": status.leader if status.stopped else None,
            }
            if status.samples and [step] != self._ledger.course[-1:]:
                self._ledger.course.append(step)
        return self._verdict

    @property
    def status(self) -> ExperimentStatus:
        return self._judged()[0]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the status, and its course over time, as an HTML page."""
        from ilb.experiment.report import render

        old = Path(path).read_bytes()[:15].lower() if Path(path).is_file() else b""
        require(old in (b"", b"<!doctype html>"), f"{path} exists, and is no page; choose another name")
        write_atomically(Path(path), render(self.status, self._ledger.course))

    def save(self, path: str | os.PathLike[str]) -> None:
        """It replaces only the file that it last read or wrote, and a crash leaves that one whole."""
        content = saving.content_of(self._candidates, self._declared, self._ledger, self._probe)
        archive.write(self, Path(path), {"algorithm": "Experiment", "built_in": True}, content)

    @classmethod
    def load(cls, path: str | os.PathLike[str], policies: Mapping[str, Any] | None = None) -> Self:
        """A file holds no code, so give the models again as `policies`, or their actions as columns."""
        self = cls.__new__(cls)
        with archive.reading(Path(path)) as (header, content, owners):
            require(
                "candidates" in content,
                f"it holds the algorithm {header['algorithm']}; open it with ilb.load_state",
            )
            self._begin(*saving.restored(content, policies or {}))
            owners.append(self)
        return self


def _typed(names: list[str], named: Any) -> Any:
    """Actions that are all whole numbers go back into a frame as numbers."""
    whole_numbers = all(name.removeprefix("-").isdecimal() and name == str(int(name)) for name in names)
    return (np.array([int(name) for name in names]) if whole_numbers else np.array(names, object))[named]


def _extended(frame: Any, added: dict[str, pa.Array], actions: Any) -> Any:
    columns = {name: cells.to_numpy(zero_copy_only=False) for name, cells in added.items()}
    return (frame if hasattr(frame, "assign") else frame.to_pandas()).assign(**columns | {"action": actions})
