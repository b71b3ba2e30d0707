"""The ask/tell state machine that every PAC algorithm is."""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ilb.errors import InputError, require
from ilb.numerics.arrays import Floats, Ints, Row, frozen_floats, frozen_ints
from ilb.pac.arrivals import Arrivals
from ilb.pac.checks import MAX_SAMPLES
from ilb.pac.contexts import KnownContexts
from ilb.pac.oracle import Oracle
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem, as_contexts, columns_of


class BatchPlan(NamedTuple):
    """A row of action probabilities per context, and how many more outcomes complete the batch."""

    probabilities: Floats
    size: int


@dataclass(frozen=True)
class Status:
    """With probability 1 − δ, at every reading, `leader` is within `epsilon` of the best policy.

    `reason` is "running", "certified" (the goal is met) or "budget" (it is not, and the samples are spent).
    `withheld` says why the latest outcomes are not scored, while they cannot be a fair sample.
    `assumes` names what the certificate rests on, besides the declared range of the rewards.
    """

    leader: Policy
    epsilon: float
    stopped: bool
    reason: str
    samples: int
    batches: int
    oracle_calls: int
    withheld: str = ""
    assumes: str = ""


class Outcomes(NamedTuple):
    """Action `actions[i]` earned `rewards[i]`, `counts[i]` times, in the known context `rows[i]`."""

    rows: Ints
    actions: Ints
    rewards: Floats
    counts: Ints

    def tally(self, shape: tuple[int, int], values: Floats | float = 1.0) -> Floats:
        """The sum of `values` over the outcomes of each context and action; by default their number."""
        cells = self.rows * shape[1] + self.actions
        return np.bincount(cells, self.counts * values, shape[0] * shape[1]).astype(float).reshape(shape)

    def merged(self) -> "Outcomes":
        """Equal outcomes as one, in an order that does not depend on theirs."""
        levels, level = np.unique(self.rewards, return_inverse=True)
        shape = int(self.rows.max()) + 1, int(self.actions.max()) + 1, len(levels)
        cells = np.ravel_multi_index((self.rows, self.actions, level), shape)
        cells, same = np.unique(cells, return_inverse=True)
        row, action, level = np.unravel_index(cells, shape)
        return Outcomes(row, action, levels[level], np.bincount(same, self.counts).astype(np.int64))


class PacAlgorithm(ABC):
    """Callers use `ask`, `tell` and `status`. A subclass writes `plan`, `probabilities` and `update`.

    A subclass takes its settings as keywords, and lists in `saved` the attributes that it changes;
    those of its parent classes are saved too.
    """

    saved: ClassVar[tuple[str, ...]] = ("leader", "certified", "samples", "batches")
    # Whether it may read `problem.features`, which makes it assume that rewards are linear in them.
    uses_features = False
    # Whether it may read `problem.contexts` and `problem.context_probabilities`.
    uses_contexts = True
    # Whether a trial tells it the two best values, as `truth`. Only a reference may ask for that.
    uses_true_gap = False
    # Whether it can stop by itself. If not, trials run it only under `score=simple_regret`.
    certifies = True
    # Whether the last batch that was evaluated may be followed by more outcomes of the same plan.
    reopens_batches = False
    assumes = "Contexts come from one distribution, and mean rewards do not drift."
    settings: dict[str, Any]

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        self = super().__new__(cls)
        self.settings = {name: value for name, value in settings.items() if name != "problem"}
        return self

    def __init__(self, problem: PacProblem) -> None:
        require(isinstance(problem, PacProblem), "an algorithm's first argument must be a PacProblem")
        self.problem = problem
        self.known = KnownContexts(problem)
        self.oracle = Oracle(problem.policies, self.known)
        self.leader: Policy = self.oracle.first()
        self.certified = problem.width if self.oracle.log_size > 0 else 0.0
        self.samples = self.batches = 0
        # Whether a line of this batch may hold only the mean of its outcomes.
        self.pooled = False
        # The outcomes that the batch lacks, its size, and the users asked about before its first outcome.
        self._due = self._size = self._asked = 0
        self._evaluated = True
        self._pending: list[tuple[Contexts, Ints, Floats, Ints]] = []
        self._arrivals, self._withheld = Arrivals(problem), ""
        self._columns = problem.columns

    @abstractmethod
    def plan(self) -> float:
        """Fix the probabilities of the next batch, and return its size."""

    @abstractmethod
    def probabilities(self, contexts: Contexts) -> Floats:
        """The plan's action probabilities, for any contexts. They may change only in `plan`."""

    @abstractmethod
    def update(self, outcomes: Outcomes) -> None:
        """Take a batch; set `leader` and `certified`, the bound on its gap."""

    def update_late(self, contexts: Contexts, outcomes: Outcomes, probabilities: Floats) -> None:
        """Take outcomes whose actions were drawn with other probabilities than the plan's."""
        raise InputError(
            f"{type(self).__name__} cannot use outcomes from an earlier batch: "
            "report a batch in full before asking again, or use Anytime"
        )

    def diagnostics(self) -> Row:
        """Further columns for a trial's result."""
        return {}

    @property
    def shape(self) -> tuple[int, int]:
        """The number of known contexts, and of actions."""
        return len(self.known), self.problem.policies.actions

    @property
    def status(self) -> Status:
        """The state of the search, as of the last complete batch."""
        self._evaluate()
        reason = self._reason()
        counts, withheld = (self.samples, self.batches, self.oracle.calls), self._withheld
        if self._pending and 0 < self._due < self._asked == self._size:
            withheld = f"The batch is not whole: {self._due:,} users that were asked about lack an outcome."
        return Status(
            self.leader,
            float(self.certified),
            reason != "running",
            reason,
            *counts,
            withheld,
            self.assumes,
        )

    def ask(self, contexts: ArrayLike) -> BatchPlan:
        """Action probabilities for these contexts. They change only when asking after a complete batch.

        Once the search has stopped, they play the leader, and the size is 0.
        """
        asked = self._contexts(contexts)
        self._evaluate(ended=True)
        if self.status.stopped:
            return BatchPlan(np.eye(self.shape[1])[self.oracle.act(self.leader, asked)], 0)
        if self._evaluated:
            size = min(self.plan(), self.problem.budget - self.samples)
            self._due, self._evaluated = max(int(np.ceil(size)), 1), False
            self._size, self._asked = self._due, 0
            self.batches += 1
        # Distinct ids of a closed list are a table to look probabilities up in. Other contexts are users.
        if self._due == self._size and not (
            self.known.complete and 1 < len(asked) == len(np.unique(asked, axis=0))
        ):
            self._asked = min(self._asked + len(asked), self.problem.budget - self.samples)
            self._due = self._size = max(self._size, self._asked)
        if self._withheld and self._due <= 0:
            self._due = max(self.samples // 10, 1)
        self._arrivals.ask(asked)
        return BatchPlan(self._checked_probabilities(asked), self._due)

    def tell(
        self,
        contexts: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        counts: ArrayLike | None = None,
        *,
        probabilities: ArrayLike | None = None,
        exact: bool = False,
    ) -> None:
        """Report one outcome or many, each seen `counts` times. If any is refused, none is taken.

        If `ask` may have been called since the actions were drawn, pass the `probabilities` they came from.
        With `exact`, each outcome of a line earned just that reward. Otherwise it may be their mean.
        """
        require(self._reason() == "running" or not self._evaluated, "the experiment has stopped; see status")
        require(self.batches, "call ask before tell: actions must be drawn from its probabilities")
        seen = self._contexts(contexts)
        chosen, earned, times = self._checked_outcomes(len(seen), actions, rewards, counts)
        planned = self._checked_probabilities(seen)
        used = (
            planned if probabilities is None else _checked_rows(probabilities, planned.shape, "probabilities")
        )
        impossible = np.flatnonzero((used[np.arange(len(seen)), chosen] == 0) & (times > 0))
        if len(impossible):
            i = impossible[0]
            raise InputError(f"outcome {i}: action {chosen[i]} had probability zero in its context")
        late = (times > 0) & ~np.isclose(used, planned, rtol=1e-6, atol=0).all(axis=1)
        at_an_end = np.isin(self.problem.scaled(earned), (0, 1)) & (self.problem.noise is None)
        self.pooled |= not exact and bool(((times > 1) & ~at_an_end).any())
        if late.any():
            outcomes = Outcomes(self.known.find(seen[late]), chosen[late], earned[late], times[late])
            self.update_late(seen[late], outcomes, used[late])
        timely = (times > 0) & ~late
        total = int(times.sum())
        if total:
            self._arrivals.tell(seen, chosen, times, used)
        self.samples += total
        self._due -= total
        if total and self.reopens_batches:
            self._evaluated = False
        if timely.any() and not self._evaluated:
            self._pending.append((seen[timely], chosen[timely], earned[timely], times[timely]))

    def snapshot(self) -> dict[str, Any]:
        """All that has changed since construction, as plain values and arrays."""
        return {
            "attributes": {name: getattr(self, name) for name in self._saved_names()},
            "due": self._due,
            "batch": [self._size, self._asked, self.pooled],
            "evaluated": self._evaluated,
            "pending": [self._joined()] if self._pending else [],
            "contexts": self.known.values,
            "context_counts": self.known.counts,
            "oracle_calls": self.oracle.calls,
            "arrivals": self._arrivals.snapshot(),
            "columns": self._columns,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name in self._saved_names():
            setattr(self, name, snapshot["attributes"][name])
        self._due, self._evaluated = snapshot["due"], snapshot["evaluated"]
        self._pending = snapshot["pending"]
        self._size, self._asked, self.pooled = snapshot.get("batch", (MAX_SAMPLES, 0, True))
        self.known.add(snapshot["contexts"], snapshot["context_counts"])
        self.known.counts = snapshot["context_counts"]
        self.oracle.calls = snapshot["oracle_calls"]
        self._columns = snapshot.get("columns")
        if "arrivals" in snapshot:
            self._arrivals.restore(snapshot["arrivals"])
        elif self._pending:
            contexts, actions, _, counts = self._joined()
            self._arrivals.tell(contexts, actions, counts, self.probabilities(contexts))

    def round_threshold(self, round_: int) -> float:
        """log(1/δₗ) for a method that works in rounds, with δₗ = δ / (4 l² |Π|)."""
        return math.log(4 * round_**2 / self.problem.delta) + self.oracle.log_size

    def _saved_names(self) -> list[str]:
        return [name for kind in reversed(type(self).__mro__) for name in vars(kind).get("saved", ())]

    def _reason(self) -> str:
        if self.certified <= self.problem.epsilon:
            return "certified"
        return "budget" if self.samples >= self.problem.budget else "running"

    def _evaluate(self, ended: bool = False) -> None:
        # Put off until someone looks, so that a batch may be reported in any number of calls.
        if self._evaluated or self._due > 0:
            return
        if not ended and -self._due > self._size and len(self._pending) and not np.ptp(self._joined()[2]):
            # Only the next `ask` shows where so long a batch ends. Equal rewards may be its sorted start.
            return
        warned, self._withheld = self._withheld, self._arrivals.mismatch()
        if self._withheld:
            if not warned:
                warnings.warn(self._withheld, stacklevel=3)
            return
        if self._pending:
            contexts, actions, rewards, counts = self._joined()
            outcomes = Outcomes(self.known.observe(contexts, counts), actions, rewards, counts)
        else:
            none = np.zeros(0, dtype=np.int64)
            outcomes = Outcomes(none, none, np.zeros(0), none)
        self.update(outcomes)
        self.certified = min(max(self.certified, 0.0), self.problem.width)
        self._pending, self._evaluated, self.pooled = [], True, False

    def _joined(self) -> tuple[Any, ...]:
        return tuple(np.concatenate(column) for column in zip(*self._pending, strict=True))

    def _contexts(self, values: ArrayLike) -> Contexts:
        if (columns := columns_of(values)) is not None and self._columns not in (None, columns):
            require(
                sorted(columns) == sorted(self._columns or ()),
                f"the contexts have the columns {columns}, but the earlier ones had {self._columns}",
            )
            values = np.asarray(values)[:, [columns.index(name) for name in self._columns or ()]]
        contexts = as_contexts(values, self.problem.policies)
        self._columns = self._columns or columns
        if len(contexts):
            self.known.check(contexts)
            if self._pending:
                alike = contexts.shape[1:] == self._pending[0][0].shape[1:]
                require(alike, "contexts must have the same form as the earlier ones")
        return contexts

    def _checked_probabilities(self, contexts: Contexts) -> Floats:
        shape = len(contexts), self.shape[1]
        if not len(contexts):
            return np.zeros(shape)
        return _checked_rows(self.probabilities(contexts), shape, f"{type(self).__name__}.probabilities")

    def _checked_outcomes(
        self, size: int, actions: ArrayLike, rewards: ArrayLike, counts: ArrayLike | None
    ) -> tuple[Ints, Floats, Ints]:
        chosen = frozen_ints(_listed(actions), "actions", 1)
        earned = frozen_floats(_listed(rewards), "rewards", 1)
        times = np.ones(size, dtype=np.int64) if counts is None else frozen_ints(_listed(counts), "counts", 1)
        for name, column in ("actions", chosen), ("rewards", earned), ("counts", times):
            require(len(column) == size, f"there are {size} contexts but {len(column)} {name}")
        # Beyond a hundred noise levels the declaration is false, and one such reward could decide the test.
        margin = 100 * (self.problem.noise or 0.0) + 1e-12 * self.problem.width
        low, high = self.problem.low, self.problem.low + self.problem.width
        outside = "outside the reward_range" if self.problem.noise is None else "far outside the mean_range"
        wild = (earned < low - margin) | (earned > high + margin)
        for name, column, wrong, cause in (
            ("action", chosen, (chosen < 0) | (chosen >= self.shape[1]), f"not in 0 to {self.shape[1] - 1}"),
            ("reward", earned, wild, f"{outside} ({low:g}, {high:g})"),
            ("count", times, times < 0, "negative"),
        ):
            if wrong.any():
                raise InputError(f"outcome {wrong.argmax()}: {name} {column[wrong.argmax()]} is {cause}")
        require(self.samples + times.sum(dtype=float) <= MAX_SAMPLES, f"counts exceed {MAX_SAMPLES:,} in all")
        return chosen, earned, times


def _listed(values: Any) -> Any:
    return [values] if np.isscalar(values) or getattr(values, "ndim", None) == 0 else values


def _checked_rows(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    flat = shape[0] == 1 and len(_listed(values)) == shape[1] and np.isscalar(next(iter(_listed(values))))
    rows = np.array(frozen_floats([_listed(values)] if flat else values, name, 2))
    require(rows.shape == shape, f"{name} must have a row of {shape[1]} for each of {shape[0]} contexts")
    require(
        (rows >= 0).all() and (np.abs(rows.sum(axis=1) - 1) < 1e-6).all(),
        f"each row of {name} must be non-negative and sum to 1",
    )
    return rows
