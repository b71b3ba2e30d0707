"""The ways to read a table as rounds: groups of rows in which exactly one row is chosen."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.rounds import Mask, is_flag, plain_mark
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, labels, whole_number
from ilb.io.tables.numbers import MISSING, has_fractions
from ilb.numerics.arrays import Ints

# The share of rows in rounds with one choice, above which a table is long. Two coin flips give a half.
MOSTLY = 0.75
# Rows in a sample. A shuffled table of 10⁶ rounds of 10 has about 11 pairs from one round among this many.
_SAMPLE = 5000
# Large offers need more rows, to hold enough rounds for the evidence.
_ROUNDS, _LARGEST_SAMPLE = 40, 20_000
# How many columns are tried at all, and in sets of one to four that identify a round.
_COLUMNS, _KEYS = 60, {1: 30, 2: 16, 3: 8, 4: 6}


class Grouping(NamedTuple):
    # A round is the rows that agree in all of these.
    keys: Sequence[Column]
    chosen: Column
    # The value that marks the chosen row, or the column of candidates whose id `chosen` holds.
    mark: str | Column
    # Whether the mark means yes in any table, as 1 does beside 0 but not beside 2.
    affirms: bool
    # The share of rows that lie in a round with several candidates and one choice.
    share: float
    # Minus the log of the chance that marks at random give so many rounds one; and so few rounds two.
    evidence: float
    never_two: float
    # Whether it is always the first row of its round, or always the second, and so on.
    fixed: bool


class _Sample(NamedTuple):
    """Some rows, with one numbering of the cells of all columns, and −1 for a missing one."""

    cells: Ints
    texts: list[str]


def groupings(roles: Roles, value: str | None) -> Iterator[Grouping]:
    """Those by the fewest and most familiar keys first. `value` is the mark, if the user gave it."""
    table, given = roles.table, roles.of("time") + roles.of("session")
    columns = roles.free("chosen", "arm", "time", "session", "context", "feature")
    columns.sort(key=lambda c: (c not in given + roles.of("chosen"), not names.is_familiar(c)))
    columns = [c for c in columns if c in given or c.key in names.STAMP or not has_fractions(c)][:_COLUMNS]
    if len(columns) < 2:
        return
    spread = np.random.default_rng(0).integers(len(table), size=_SAMPLE)
    seen = _sample(columns, np.union1d(np.arange(min(len(table), _SAMPLE)), spread))
    choosers = roles.of("chosen") or [c for c in roles.free() if c in columns and names.may_be_choice(c)]
    flags = [(c, *mark) for c in choosers if c in columns for mark in _marks(c, seen, columns, value)]
    keys = [c for n, c in enumerate(columns) if 1 < len(np.unique(seen.cells[:, n])) < len(seen.cells)]
    keys = [column for column in keys if column not in roles.of("chosen") + roles.of("arm")]

    @cache
    def whole_rounds(key: Column) -> tuple[Ints, Mask, list[str]]:
        """A sample with every row of the first values of this key, and where each flag marks it."""
        codes = labels(key)[1]
        rows = np.cumsum(np.bincount(codes))
        enough, most = np.searchsorted(rows, [_SAMPLE, _LARGEST_SAMPLE]).tolist()
        last = max(enough, min(_ROUNDS, most))
        cells, texts = _sample(columns, np.flatnonzero(codes <= last)[:_LARGEST_SAMPLE])
        plain = np.array([*map(plain_mark, texts), ""], object)
        marked = [(plain == mark)[cells[:, columns.index(column)]] for column, mark, _ in flags]
        return cells, np.array(marked, bool).reshape(-1, len(cells)), texts

    for found in chain.from_iterable(combinations(keys[:most], size) for size, most in _KEYS.items()):
        cells, marked, texts = whole_rounds(found[0])
        groups = np.zeros(len(cells), np.int64)
        for column in found:
            groups = pd.factorize(groups * (len(texts) + 1) + cells[:, columns.index(column)] + 1)[0]
        if (sizes := np.bincount(groups)).size > MOSTLY * len(groups):
            continue
        order = np.argsort(groups, kind="stable")
        for (column, mark, affirms), marks in zip(flags, marked[:, order], strict=True):
            if column not in found:
                yield Grouping(found, column, mark, affirms, *_test(marks, sizes))
        others = [column for column in choosers if column not in found and value is None]
        for column, candidate, marks in _ids(roles, others, columns, _Sample(cells[order], texts), sizes):
            yield Grouping(found, column, candidate, True, *_test(marks, sizes))


def _sample(columns: Sequence[Column], rows: Ints) -> _Sample:
    part, numbering = columns[0].table.take(rows, columns), dict[str, int]()
    cells = {}
    for column in part.columns:
        texts, codes = labels(column)
        plain = [whole_number(text) or text for text in texts]
        found = [-1 if MISSING.fullmatch(x) else numbering.setdefault(x, len(numbering)) for x in plain]
        cells[column.position] = np.array(found)[codes]
    return _Sample(np.column_stack([cells[column.position] for column in columns]), list(numbering))


def _marks(column: Column, seen: _Sample, columns: list[Column], value: str | None) -> list[tuple[str, bool]]:
    """Each value that may mark a choice, and whether it means yes."""
    if value is not None:
        return [(plain_mark(value), True)]
    codes = np.unique(seen.cells[:, columns.index(column)])
    values = sorted({plain_mark(seen.texts[code]) for code in codes[codes >= 0][:20]})
    if len(values) > 2:
        return [("1", True)] if is_flag(column) else []
    return [(v, v != "0" and set(values) - {v} <= {"0", "-1"}) for v in values]


def _ids(
    roles: Roles, choosers: Sequence[Column], columns: list[Column], rounds: _Sample, sizes: Ints
) -> Iterator[tuple[Column, Column, Mask]]:
    """Pairs of a column with one id to a round, and a column that lists ids. The rows are round by round."""
    cells, starts = rounds.cells, np.cumsum(sizes) - sizes
    written = np.repeat(np.maximum.reduceat(cells, starts), sizes, axis=0)
    steady = np.logical_and.reduceat((cells == written) | (cells < 0), starts).mean(axis=0) > 0.9
    inside = np.delete(np.arange(1, len(cells)), starts[1:] - 1)
    listing = np.flatnonzero((cells[inside] != cells[inside - 1]).mean(axis=0) > 0.9)
    for n in (n for n, column in enumerate(columns) if steady[n] and column in choosers):
        taken = np.setdiff1d(cells[:, n], [-1])
        for k in listing if len(taken) else ():
            column, candidate = columns[n], columns[k]
            # Small numbers recur in columns that have nothing to do with each other, as sex and trial do.
            alike = np.array_equal(taken, np.unique(cells[:, k])) or not rounds.texts[taken[0]].isdigit()
            named = column in roles.of("chosen") or names.is_choice(column)
            hinted = named and candidate.key not in names.COUNTER | names.SESSION | names.PERSON
            if (alike or hinted) and k != n and roles.one("arm") in (None, candidate):
                yield column, candidate, (cells[:, k] == written[:, n]) & (written[:, n] >= 0)


def _test(marks: Mask, sizes: Ints) -> tuple[float, float, float, bool]:
    starts = np.cumsum(sizes) - sizes
    counts, several = np.add.reduceat(marks, starts, dtype=int), sizes > 1
    sound, rate = (counts == 1) & several, marks.mean()
    if not sound.any():
        return 0.0, 0.0, 0.0, False
    one, some = sizes * rate * (1 - rate) ** (sizes - 1), 1 - (1 - rate) ** sizes
    marked = several & (counts > 0)
    places = (np.arange(len(marks)) - np.repeat(starts, sizes))[marks]
    return (
        sizes[sound].sum() / len(marks),
        _excess(sound[several], one[several]),
        _excess(sound[marked], (one / some)[marked]) if sound[marked].mean() > 0.95 else 0.0,
        not np.ptp(places) or not np.ptp(places - np.repeat(sizes, counts)),
    )


def _excess(hits: Mask, chances: Any) -> float:
    """Chernoff's bound on so many hits, as minus its log."""
    share, chance = hits.mean(), chances.mean()
    return len(hits) * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)) if share > chance else 0.0


def is_distinct(column: Column, groups: Ints, share: float = 1.0) -> bool:
    """Whether no round has one of its values twice, in this share of the rows."""
    return bool(grouped([column], groups).max() + 1 >= share * len(groups))
