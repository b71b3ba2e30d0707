"""All decision trees of depth up to 2 on fixed cuts, as a policy class with an exact oracle."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from ilb.errors import require
from ilb.numerics.arrays import Bools, Floats, Ints, frozen_floats
from ilb.pac.checks import whole
from ilb.pac.policies import Contexts, Policy, PolicyClass

# A search visits every pair of cuts for every action. At these limits that takes about a second.
MAX_CUTS, MAX_COLUMN_CUTS, MAX_ACTIONS = 2000, 64, 100
# A split must gain this share of the scores' total size, or it has gained only rounding.
_ROUNDING = 1e-13


class Trees(PolicyClass):
    """Every tree of at most `depth` (1 or 2) questions "is column j at most this cut?".

    `thresholds[j]` lists column j's cuts; they must be fixed before the first outcome. A context is a row of
    numbers. A policy is an action, or `(column, cut, policy if at most, policy if above)`.
    """

    # Excluding one tree costs a search for each context, so methods bound all trees at once.
    excludable = False

    def __init__(self, thresholds: Sequence[ArrayLike], actions: int, depth: int = 2) -> None:
        require(
            isinstance(thresholds, Sequence | np.ndarray) and len(thresholds),
            "thresholds must have a list of cuts for each column",
        )
        self.thresholds = [
            np.unique(frozen_floats(cuts, f"the thresholds of column {j}", 1))
            for j, cuts in enumerate(thresholds)
        ]
        self.actions, self.depth = whole(actions, "actions", 1, MAX_ACTIONS), whole(depth, "depth", 1, 2)
        sizes = [len(cuts) for cuts in self.thresholds]
        require(
            max(sizes) <= MAX_COLUMN_CUTS and sum(sizes) <= MAX_CUTS,
            f"trees take at most {MAX_COLUMN_CUTS} cuts in a column and {MAX_CUTS:,} in all, "
            f"not {max(sizes):,} and {sum(sizes):,}: use fewer columns or fewer cuts",
        )
        # A question is a cut's position among those of all columns.
        self._starts = np.append(0, np.cumsum(sizes))
        self._columns = np.repeat(np.arange(len(sizes)), sizes)
        self._cuts = np.concatenate(self.thresholds)
        count = self.actions
        for _ in range(self.depth):
            # A tree is a leaf, or a question with two different smaller trees.
            count = self.actions + sum(sizes) * count * (count - 1)
        self.log_size = math.log(count)
        self._indexed: tuple[Contexts, Ints, Ints] | None = None

    @classmethod
    def from_rows(cls, rows: ArrayLike, actions: int, depth: int = 2, cuts: int = 16) -> Self:
        """Trees with up to `cuts` cuts in each column, at round numbers near its quantiles in these rows."""
        table, most = frozen_floats(rows, "rows", 2), whole(cuts, "cuts", 1, MAX_COLUMN_CUTS)
        require(table.size, "rows must have at least one row and one column")
        return cls([_quantile_cuts(column, most) for column in table.T], actions, depth)

    def act(self, policy: Policy, contexts: Contexts) -> Ints:
        rows = self._rows(contexts)
        if not isinstance(policy, tuple | list):
            return np.full(len(rows), policy, dtype=np.int64)
        column, cut, below, above = policy
        return np.where(rows[:, column] <= cut, self.act(below, rows), self.act(above, rows))

    def argmax(self, contexts: Contexts, scores: Floats) -> Policy:
        if not len(contexts):
            return 0
        rows, scores = self._rows(contexts), np.asarray(scores, dtype=float)
        # A context's mean score is common to all trees, and would only add rounding.
        scores = np.ascontiguousarray(scores - scores.mean(axis=1, keepdims=True))
        slack = _ROUNDING * float(np.abs(scores).sum())
        root, left, right = _search(*self._index(rows), self._starts, scores, self.depth == 2, slack)

        def grow(here: Bools, question: int, below: int = -1, above: int = -1) -> Policy:
            if question < 0:
                return int((here @ scores).argmax())
            column, cut = int(self._columns[question]), float(self._cuts[question])
            low = rows[:, column] <= cut
            return column, cut, grow(here & low, below), grow(here & ~low, above)

        return grow(np.ones(len(rows), dtype=bool), root, left, right)

    def _rows(self, contexts: Contexts) -> Floats:
        rows, width = np.asarray(contexts), len(self.thresholds)
        require(rows.shape[1:] == (width,), f"these trees take contexts as rows of {width} numbers")
        return rows

    def _index(self, rows: Floats) -> tuple[Ints, Ints]:
        """For each row in turn, the highest cut that it exceeds in each column where it exceeds any."""
        if self._indexed is not None and self._indexed[0] is rows:
            return self._indexed[1:]
        passed = np.empty(rows.shape, dtype=np.int16)
        for j, cuts in enumerate(self.thresholds):
            passed[:, j] = np.searchsorted(cuts, rows[:, j])
        ends = np.append(0, np.cumsum((passed > 0).sum(axis=1)))
        questions = (passed + (self._starts[:-1] - 1).astype(np.int16))[passed > 0]
        # An algorithm searches the same read-only contexts many times.
        if not rows.flags.writeable and rows.flags.owndata:
            self._indexed = rows, ends, questions
        return ends, questions


def _quantile_cuts(column: Floats, most: int) -> Floats:
    distinct = np.unique(column)
    if len(distinct) <= most + 1:
        return distinct[:-1]
    # Each cut may move by a quarter of a bin, to a number that reads well.
    levels = (np.arange(1, most + 1)[:, None] + [-0.25, 0.25]) / (most + 1)
    cuts = [_roundest(low, high) for low, high in np.quantile(column, levels, method="lower").tolist()]
    # A cut at the largest value would split nothing off.
    return np.unique(np.where(np.array(cuts) < distinct[-1], cuts, distinct[-2]))


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits from `low` to `high`."""
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 18))
    return next((value for value in rounded if low <= value <= high), low)


@njit(cache=True, nogil=True)
def _search(
    ends: Ints, questions: Ints, starts: Ints, scores: Floats, deep: bool, slack: float
) -> tuple[int, int, int]:
    """The questions at the root and at its two branches, or −1 for a leaf. Ties go to the smaller tree.

    As in policytree, running sums along a sorted column give every split of it in one pass. The cuts are
    fixed, so rows are first summed by bin, and one pass over a pair of columns serves every root.
    """
    size, actions = starts[-1], scores.shape[1]
    total, above = _sums_above(ends, questions, starts, scores)
    # The best value of each question's two branches, and the question that each branch then asks.
    values, asked = np.empty((size, 2)), np.full((size, 2), -1)
    root, best = -1, total.max()
    for q in range(size):
        values[q, 0], values[q, 1] = (total - above[q]).max(), above[q].max()
        if values[q, 0] + values[q, 1] > best + slack:
            root, best = q, values[q, 0] + values[q, 1]
    if not deep:
        return root, -1, -1

    cursors = ends[:-1].copy()
    for j in range(len(starts) - 1):
        first, last = starts[j], starts[j + 1]
        both = _sums_by_bins(ends, questions, cursors, scores, first, last, size)
        for q in range(last - 1, first - 1, -1):
            _sum_downwards(both[q - first], starts[j:])
            for r in range(first, size if q + 1 < last else 0):
                for a in range(actions):
                    both[q - first, r, a] += both[q + 1 - first, r, a]
            _pair(q, both[q - first], above, total, values, asked, slack)
    left = right = -1
    for q in range(size):
        if values[q, 0] + values[q, 1] > best + slack:
            root, left, right, best = q, asked[q, 0], asked[q, 1], values[q, 0] + values[q, 1]
    return root, left, right


@njit(cache=True, nogil=True)
def _sums_above(ends: Ints, questions: Ints, starts: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Each action's score in all rows, and in those above each cut."""
    total, above = np.zeros(scores.shape[1]), np.zeros((starts[-1], scores.shape[1]))
    for i in range(len(scores)):
        for a in range(scores.shape[1]):
            total[a] += scores[i, a]
            for e in range(ends[i], ends[i + 1]):
                above[questions[e], a] += scores[i, a]
    _sum_downwards(above, starts)
    return total, above


@njit(cache=True, nogil=True)
def _sums_by_bins(
    ends: Ints, questions: Ints, cursors: Ints, scores: Floats, first: int, last: int, size: int
) -> Floats:
    """The scores by one column's bins and those of each later one. Moves the `cursors` past that column."""
    both = np.zeros((last - first, size, scores.shape[1]))
    for i in range(len(scores)):
        if cursors[i] < ends[i + 1] and questions[cursors[i]] < last:
            cells, row = both[questions[cursors[i]] - first], scores[i]
            for e in range(cursors[i], ends[i + 1]):
                cell = np.uint64(questions[e])
                for a in range(len(row)):
                    cells[cell, a] += row[a]
            cursors[i] += 1
    return both


@njit(cache=True, nogil=True)
def _sum_downwards(sums: Floats, starts: Ints) -> None:
    """Turn the scores of each bin into those of all the rows above its cut."""
    for j in range(len(starts) - 1):
        for q in range(starts[j + 1] - 2, starts[j] - 1, -1):
            for a in range(sums.shape[1]):
                sums[q, a] += sums[q + 1, a]


@njit(cache=True, nogil=True)
def _pair(
    q: int, both: Floats, above: Floats, total: Floats, values: Floats, asked: Ints, slack: float
) -> None:
    """Questions q and r cut the rows in four. Try each later r below q, and q below r."""
    for r in range(q + 1, len(above)):
        neither = only_q = only_r = each = -np.inf
        for a in range(len(total)):
            each = max(each, both[r, a])
            only_q = max(only_q, above[q, a] - both[r, a])
            only_r = max(only_r, above[r, a] - both[r, a])
            neither = max(neither, total[a] - above[q, a] - above[r, a] + both[r, a])
        for root, side, branch, value in (
            (q, 0, r, neither + only_r),
            (q, 1, r, only_q + each),
            (r, 0, q, neither + only_q),
            (r, 1, q, only_r + each),
        ):
            if value > values[root, side] + slack:
                values[root, side], asked[root, side] = value, branch
