"""The steps of an experiment: assign, record, and read the status."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ilb.errors import option, require
from ilb.experiment import history
from ilb.experiment.assignment import ID, Assignment
from ilb.experiment.candidates import Named, Rules
from ilb.experiment.evidence import Evidence
from ilb.experiment.intake import USUAL, Intake
from ilb.experiment.rows import Rows, encoded, text_of
from ilb.experiment.status import ExperimentStatus, PolicyValue
from ilb.io import archive
from ilb.io.atomic import write_atomically
from ilb.io.tables.table import listed, quoted
from ilb.pac.checks import number, whole
from ilb.pac.problem import PacProblem

ADDED = ("action", "probability", ID)


class Experiment:
    """Finds a policy within `epsilon` of the best, with probability 1 − `delta`, on your own tables.

    `policies` lists columns of recommended actions, or maps names to columns, fitted models or functions
    of the frame. In its place, `trees` is a sample of users, on whose `features` all trees of depth 2 choose
    among `actions`. `cap` clips rewards to `reward_range`. `default_reward` stands for an outcome that never
    comes. `seed` makes the draws repeatable. docs/experiments.md has the rest.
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
        goal = {"epsilon": epsilon, "delta": delta, "reward_range": reward_range}
        self._begin(candidates, goal, current, bool(cap), default_reward, str(entropy))

    def _begin(
        self,
        candidates: Named | Rules,
        goal: dict[str, Any],
        current: str | None,
        cap: bool,
        default_reward: float | None,
        entropy: str,
    ) -> None:
        problem = PacProblem(candidates.kind, **goal)
        require(
            problem.epsilon < problem.width, f"ε must be below the reward range's width, {problem.width:g}"
        )
        self._candidates, self._evidence = candidates, Evidence(problem)
        self._assignments: list[Assignment] = []
        self._seen = history.Seen(np.zeros(0, np.uint64), [])
        self._course: list[dict[str, Any]] = []
        self._names = list(candidates.policies) if isinstance(candidates, Named) else candidates.actions
        reserved = [name for name in (*ADDED, "reward") if name in getattr(candidates, "policies", ())]
        require(
            not reserved, f"a policy cannot be called {listed(reserved)}, as that is a column of the outcomes"
        )
        require(
            current is None or current in self._names,
            f"{option('current')} is {quoted(current)}, which is none of {listed(map(quoted, self._names))}",
        )
        if default_reward is not None:
            default_reward = number(
                default_reward, "the default reward", problem.low, problem.low + problem.width
            )
        goal = {name: getattr(problem, name) for name in goal}
        self._settings: dict[str, Any] = {
            "goal": goal,
            "current": current,
            "cap": cap,
            "default_reward": default_reward,
            "entropy": entropy,
        }

    def assign(
        self, users: Any, output: str | os.PathLike[str] | None = None, *, encoding: str | None = None
    ) -> Any:
        """Draws an action for each row, and gives the rows with `action`, `probability` and `ilb_id` added.

        With `output`, it writes them there instead, and returns notes on that file.
        """
        rows = Rows(users, "users", self._columns(), encoding=encoding)
        if taken := rows.table.named({name.replace("_", "") for name in ADDED}):
            rows.table.fail(f"it has a column {taken[0].label} already, which assign adds; rename it")
        require(
            output is None or not Path(output).exists(),
            f"{output} exists, and may hold an assignment; choose another name",
        )
        contexts, codes, options, names = self._candidates.situations(rows)
        rng = np.random.default_rng([int(self._settings["entropy"]), len(self._assignments)])
        token, design = f"x{rng.integers(16**10):010x}", self._evidence.design_for(contexts)
        ends = np.cumsum(design, axis=1)
        draws, actions = rng.random(len(rows)) * ends[codes, -1], np.zeros(len(rows), np.int16)
        for column in ends.T[:-1]:
            actions += column[codes] <= draws
        named, rewards = options[np.arange(len(rows)), actions].astype(np.int32), np.full(len(rows), np.nan)
        stage = "spare" if self._evidence.done else "open"
        assignment = Assignment(token, contexts, design, codes, actions, named, names, rewards, stage)
        columns = text_of(names, named), pa.array(design[codes, actions]), assignment.ids()
        added = dict(zip(ADDED, columns, strict=True))
        if output is None:
            result = _extended(rows.frame(), added, _typed(names, named))
        else:
            content, marked = encoded(rows, added, Path(output))
            write_atomically(Path(output), content)
            result = [
                "Cells that a spreadsheet would run got a ' in front; a"
                " .parquet output keeps them as they are."
            ] * marked
        self._assignments.append(assignment)
        return result

    def record(
        self,
        outcomes: Any = None,
        *,
        close: bool = False,
        reward_column: str | None = None,
        action_column: str | None = None,
        probability_column: str | None = None,
        id_column: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> list[str]:
        """Takes assigned rows with a reward, in any order and any number of times, or a log from before.

        `close` gives up on the outcomes that are still missing. It returns notes on what it did. If it
        refuses a table, it takes none of it.
        """
        require(outcomes is not None or close, f"give outcomes to record, or {option('close')}")
        notes = []
        if outcomes is not None:
            given = zip(USUAL, (reward_column, action_column, probability_column, id_column), strict=True)
            notes += self._take(outcomes, dict(given), decimal=decimal, encoding=encoding)
            # The table is gone, and the compiled bets are about to load.
            pa.default_memory_pool().release_unused()
        default = self._settings["default_reward"]
        if close and (missing := sum(assignment.missing for assignment in self._assignments)):
            meaning = (
                "count against the leader, as no default reward was declared"
                if default is None
                else f"count as {default:g}"
            )
            notes.append(f"{missing:,} missing outcomes {meaning}.")
        for assignment in (a for a in self._assignments if a.stage == "open"):
            if assignment.missing and not close:
                break
            self._evidence.score(assignment.contexts, assignment.probabilities, assignment.outcomes(default))
            assignment.stage = "scored"
            self._mark()
        return notes

    def _take(self, outcomes: Any, given: dict[str, str | None], **how: str | None) -> list[str]:
        usual = (*self._columns(), *ADDED, *USUAL["reward"], *USUAL["action"], *USUAL["probability"])
        intake = Intake(Rows(outcomes, "outcomes", usual, **how), given, self._assignments, self._seen, [])
        settings = self._settings
        intake.take(self._candidates, self._evidence, settings["goal"]["reward_range"], settings["cap"])
        if intake.seen is not self._seen:
            self._seen = intake.seen
            self._mark()
        return intake.notes

    def _columns(self) -> list[str]:
        if isinstance(self._candidates, Named):
            return [policy for policy in self._candidates.policies.values() if isinstance(policy, str)]
        return [feature for feature, _ in self._candidates.questions]

    def _values(self) -> list[PolicyValue]:
        evidence, candidates = self._evidence, self._candidates
        return [
            PolicyValue(candidates.name(p), *evidence.value(p)) for p in candidates.shown(evidence.leader)
        ]

    def _mark(self) -> None:
        evidence, values = self._evidence, {name: list(rest) for name, *rest in self._values()}
        self._course.append(
            {"samples": evidence.samples + evidence.logged, "epsilon": evidence.certified, "values": values}
        )

    @property
    def status(self) -> ExperimentStatus:
        evidence, current = self._evidence, self._settings["current"]
        samples = evidence.samples + evidence.logged
        unscored = [a for a in self._assignments if a.stage == "open"]
        place = None if current is None else self._names.index(current)
        lead = least = None
        if samples and place not in (None, evidence.leader):
            lead, least = (float(figures[0]) for figures in evidence.leads_over([place]))
        latest = self._course[-1]["values"] if self._course else None
        return ExperimentStatus(
            self._candidates.name(evidence.leader),
            float(evidence.certified),
            bool(evidence.done),
            "certified" if evidence.done else "running",
            samples,
            evidence.to_go(),
            [PolicyValue(name, *rest) for name, rest in latest.items()] if latest else self._values(),
            evidence.problem.epsilon,
            evidence.problem.delta,
            sum(assignment.missing for assignment in unscored),
            sum(len(assignment.codes) - assignment.missing for assignment in unscored),
            None if place is None else self._candidates.name(place),
            lead,
            least,
        )

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the status, and its course over time, as an HTML page."""
        from ilb.experiment.report import render

        write_atomically(Path(path), render(self.status, self._course))

    def save(self, path: str | os.PathLike[str]) -> None:
        """A crash leaves the previous file whole. It refuses if another process has saved there meanwhile."""
        content = {
            "candidates": self._candidates.saved(),
            "settings": self._settings,
            "evidence": self._evidence.snapshot(),
            "assignments": [vars(assignment) for assignment in self._assignments],
            "seen": vars(self._seen),
            "course": self._course,
        }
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
            saved = content["candidates"]
            unknown = [name for name in policies or () if name not in saved.get("policies", ())]
            require(not unknown, f"it has no policy {listed(map(quoted, unknown))}")
            candidates = (
                Named({**saved["policies"], **(policies or {})}) if "policies" in saved else Rules(**saved)
            )
            self._begin(candidates, **content["settings"])
            self._evidence.restore(content["evidence"])
            self._assignments = [Assignment(**assignment) for assignment in content["assignments"]]
            self._seen, self._course = history.Seen(**content["seen"]), content["course"]
            owners.append(self)
        return self


def _typed(names: list[str], named: Any) -> Any:
    """Actions that are all whole numbers go back into a frame as numbers."""
    whole_numbers = all(name.lstrip("-").isdecimal() and name == str(int(name)) for name in names)
    return (np.array([int(name) for name in names]) if whole_numbers else np.array(names, object))[named]


def _extended(frame: Any, added: dict[str, pa.Array], actions: Any) -> Any:
    columns = {name: cells.to_numpy(zero_copy_only=False) for name, cells in added.items()}
    return (frame if hasattr(frame, "assign") else frame.to_pandas()).assign(**columns | {"action": actions})
