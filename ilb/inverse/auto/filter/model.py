"""A learner with its prior, and one pass of the filter over a log."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ilb.inverse.auto.filter import kernel
from ilb.inverse.auto.filter.kernel import CONSTANT, REFERENCE_ROUND, Learner, Record, Rounds, Start
from ilb.inverse.auto.filter.space import Space, space_of
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

# Runs of one choice are cut into about this many entries at most, beyond one for each run.
MAX_PIECES = 100_000
# The rows that a head start's Gram matrix is averaged over.
GRAM_ROWS = 2000
# Timing the filter shows that it costs as much as if there were this many more candidates and features.
OVERHEAD = 8
LEAST_PER_FEATURE = 30


@dataclass(frozen=True, eq=False)
class Model:
    """`ridge` is the learner's prior precision for each standard coordinate, and then for a constant.

    An infinite one marks a column that the learner does not use.
    """

    learner: Learner
    ridge: Floats

    @classmethod
    def plain(cls, d: int, **settings: float) -> "Model":
        return cls(Learner(**settings), np.append(np.ones(d), np.inf))

    @property
    def learns(self) -> bool:
        return math.isfinite(self.learner.batch)

    @property
    def used(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.ridge))

    def but(self, **settings: float) -> "Model":
        return replace(self, learner=self.learner._replace(**settings))

    def ridge_distance(self, other: "Model") -> float:
        """The largest log ratio of two columns' ridges."""
        return float(np.abs(np.log(self.ridge[:-1] / other.ridge[:-1])).max())

    def with_ridge(self, columns: Any, values: Any) -> "Model":
        ridge = self.ridge.copy()
        ridge[columns] = values
        return replace(self, ridge=ridge)


@dataclass(frozen=True, eq=False)
class Pass:
    """A `Record` in standard coordinates, with zeros for unused columns and without the constant."""

    log_chances: Floats
    mean: Floats
    covariance: Floats
    chances: Floats
    thetas: Floats
    covariances: Floats
    beliefs: Floats
    session_means: Floats
    session_covariances: Floats

    @cached_property
    def total(self) -> float:
        total = float(self.log_chances.sum())
        return total if math.isfinite(total) and np.isfinite(self.covariance).all() else -math.inf


@dataclass(frozen=True, eq=False)
class Track:
    """A log made ready for the filter."""

    rounds: Rounds
    space: Space
    # How many arms each row stands for, if the offers hold only a sample of them.
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.rounds.offer)

    @property
    def d(self) -> int:
        return len(self.space.factors)

    @cached_property
    def sizes(self) -> Ints:
        offsets, offer = self.rounds.offsets, self.rounds.offer
        return offsets[offer + 1] - offsets[offer]

    @cached_property
    def choices(self) -> Ints:
        """The entries that show a choice."""
        return np.flatnonzero((self.rounds.seen >= 0) & (self.sizes > 1))

    @cached_property
    def rows(self) -> Ints:
        """The rows of those entries' offers, one offer after another."""
        sizes = self.sizes[self.choices]
        firsts = self.rounds.offsets[self.rounds.offer[self.choices]] - (np.cumsum(sizes) - sizes)
        return np.repeat(firsts, sizes) + np.arange(sizes.sum())

    @cached_property
    def widest(self) -> int:
        return int(self.sizes[self.choices].max(initial=1))

    def within(self, work: float) -> "Track":
        """The first entries, as many as a pass reads with about this many multiplications."""
        return self.first(affordable(work, float(np.mean(self.sizes[self.choices])), self.d))

    @property
    def sessions(self) -> int:
        return int(self.rounds.session[-1]) + 1

    def first(self, choices: int) -> "Track":
        if choices >= len(self.choices):
            return self
        return self.select(slice(self.choices[choices]))

    def select(self, entries: slice | Ints) -> "Track":
        features, offsets, *rest = self.rounds
        return replace(self, rounds=rounds_of(features, offsets, *(part[entries] for part in rest)))

    def rotated(self, share: float) -> "Track":
        """Each session begins this share of the way through, and ends with its beginning."""
        session = self.rounds.session
        first, length = np.searchsorted(session, session), np.bincount(session)[session]
        return self.select(
            first + (np.arange(len(self)) - first + np.ceil(share * length).astype(int)) % length
        )

    @cached_property
    def _factors(self) -> Floats:
        return np.append(self.space.factors, 1.0)

    @cached_property
    def _gram(self) -> Floats:
        rounds, first = self.rounds, self.choices[:GRAM_ROWS]
        rows = rounds.features[rounds.offsets[rounds.offer[first]] + rounds.chosen[first]]
        rows = np.column_stack([rows, np.ones(len(rows))]) * self._factors
        return rows.T @ rows / len(rows)

    def start(self, model: Model) -> Start:
        used, learner = model.used, model.learner
        gram = self._gram[np.ix_(used, used)] * (learner.head_start if model.learns else REFERENCE_ROUND)
        inverse = _symmetric(np.linalg.inv(gram + np.diag(model.ridge[used])))
        known = inverse @ gram if model.learns else np.eye(len(used))
        error = _symmetric(known @ inverse) * learner.noise**2 * model.learns
        columns = np.where(used == self.d, CONSTANT, used)
        # Scores have variance 1 under this prior, and the constant is as large as they are.
        return Start(columns, self._factors[used], np.ones(len(used)), inverse, known, error)

    def filter(
        self,
        model: Model,
        *,
        chances: int = 0,
        marks: Ints | None = None,
        sessions: bool = False,
        prior: tuple[Floats, Floats] | None = None,
    ) -> Pass:
        """Also gives every candidate's chance in the first `chances` choices, and the state at `marks`."""
        start, used = self.start(model), model.used
        n, kept = len(used), self.sessions * sessions
        marks = np.empty(0, np.int64) if marks is None else marks
        real, places = used < self.d, used[used < self.d]
        mean, covariance = np.zeros(n), np.diag(start.variances)
        if prior is not None:
            mean[real], covariance[np.ix_(real, real)] = prior[0][places], prior[1][np.ix_(places, places)]
        record = Record(
            np.empty(len(self)),
            mean,
            covariance,
            np.zeros(self.sizes[self.choices[:chances]].sum()),
            marks,
            np.empty((len(marks), 2 * n)),
            np.empty((len(marks), n, n)),
            np.empty((kept, n)),
            np.empty((kept, n, n)),
        )
        kernel.run(self.rounds, Learner(*map(float, model.learner)), start, record, self.widest)
        lift = np.eye(self.d + 1)[used, : self.d]
        return Pass(
            record.log_chances,
            record.mean @ lift,
            lift.T @ record.covariance @ lift,
            record.chances,
            record.path[:, :n] @ lift,
            lift.T @ record.path_covariances @ lift,
            record.path[:, n:] @ lift,
            record.session_means @ lift,
            lift.T @ record.session_covariances @ lift,
        )


def affordable(work: float, candidates: float, d: int) -> int:
    """How many choices a pass reads with about this many multiplications, or the least that tell enough."""
    return max(int(work / ((candidates + OVERHEAD) * (d + OVERHEAD) * d)), LEAST_PER_FEATURE * d)


def track_of(log: Decisions, seen: Ints | None = None, pieces: int = MAX_PIECES) -> Track:
    """An entry for each round or, past `pieces` repeats, for each of a run's equal parts.

    `seen` names the row that is known to have had the highest index in each run, if not the chosen one.
    """
    length = max(1, math.ceil((log.rounds - len(log.counts)) / pieces))
    parts = -(-log.counts // length)
    run = np.repeat(np.arange(len(parts)), parts)
    counts = np.full(len(run), length)
    counts[np.cumsum(parts) - 1] = log.counts - (parts - 1) * length
    seen = log.chosen if seen is None else seen
    rounds = rounds_of(
        log.features, log.offsets, log.offer[run], seen[run], log.chosen[run], counts, log.session[run]
    )
    return Track(rounds, space_of(log))


def rounds_of(features: Floats, offsets: Ints, *entries: Ints) -> Rounds:
    """Always with arrays of one type, so that the kernel is compiled once."""
    arrays = [np.ascontiguousarray(part).view() for part in (features, offsets, *entries)]
    for array in arrays:
        array.flags.writeable = False
    return Rounds(*arrays)


def _symmetric(matrix: Any) -> Floats:
    return (matrix + matrix.T) / 2
