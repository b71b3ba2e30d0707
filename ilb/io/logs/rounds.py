"""The rounds of a table with a row per candidate, once its roles say which rows go together."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, ids, labels, row_of, starts_of, whole_number
from ilb.io.tables.numbers import MISSING
from ilb.io.tables.table import listed, quoted
from ilb.numerics.arrays import Ints

Mask = NDArray[np.bool_]

_YES = re.compile(r"1([.,]0+)?|true|yes|[tyx✓✔]|ja|oui|s[ií]|wahr|vrai", re.I)
_FLAG = re.compile(rf"{_YES.pattern}|0([.,]0+)?|false|no|[fn]|nein|non|falsch|faux", re.I)
# How many rounds a note names.
_NAMED = 5


class LongRounds(NamedTuple):
    # For each row of the table: its round, numbered as they first appear, and whether it was chosen.
    groups: Ints
    chosen: Mask


def is_flag(column: Column) -> bool:
    """Judged by most cells, so that a slip in one is reported with its line."""
    cells = [cell for cell in column.head(5000) if not MISSING.fullmatch(cell)]
    return sum(bool(_FLAG.fullmatch(cell)) for cell in cells) > 0.9 * len(cells)


def marks(column: Column) -> Mask:
    texts, codes = labels(column)
    return np.array([bool(_YES.fullmatch(text)) for text in texts])[codes]


def _flags(column: Column, blank_is_no: bool) -> Mask:
    texts, codes = labels(column)
    for n, text in enumerate(texts):
        if not (_FLAG.fullmatch(text) or (blank_is_no and MISSING.fullmatch(text))):
            column.fail(row_of(codes, n), "is not 1 or 0, yes or no, or true or false")
    return marks(column)


def same_id(chosen: Column, candidate: Column) -> tuple[Ints, Ints]:
    """Both columns in one numbering, with −1 where no choice is written and −2 for an unknown one."""
    (written, rows), (offered, codes) = labels(chosen), labels(candidate)
    place = {whole_number(text) or text: n for n, text in enumerate(offered)}
    found = [place.get(whole_number(text) or text, -1 if MISSING.fullmatch(text) else -2) for text in written]
    return np.array(found)[rows], np.array([place[whole_number(text) or text] for text in offered])[codes]


def read_rounds(roles: Roles) -> LongRounds:
    """Drops from the table the rows that were not available, and the rounds with no choice."""
    table, (column,), available = roles.table, roles.of("chosen"), roles.one("available")
    for key in roles.of("round"):
        ids(key)
    groups = grouped(roles.of("round"))
    chosen = _by_id(roles, groups) if roles.coding(column, "chosen") == "id" else _flags(column, True)
    keep = _flags(available, False) if available else np.ones(len(table), bool)
    if (wrong := chosen & ~keep).any():
        row = int(wrong.argmax())
        table.fail(f"the choice of {round_name(roles, row)} is marked as not available", row)
    counts = np.bincount(groups[chosen], minlength=groups.max() + 1)
    if (many := counts > 1).any():
        first, second = np.flatnonzero(chosen & (groups == many.argmax()))[:2]
        table.fail(
            f"{round_name(roles, second)} has {counts[many.argmax()]} chosen rows, where a round has one: "
            f"{table.line(first)} is chosen too"
            + (f". So have {many.sum() - 1:,} more round(s){_advice()}" if many.sum() > 1 else ""),
            second,
        )
    if not counts.any():
        table.fail(f"no row is marked as chosen in {column.label}")
    if len(rows := starts_of(groups)[counts == 0]):
        places = listed(f"{round_name(roles, row)} ({table.line(row)})" for row in rows[:_NAMED])
        more = ", ..." * (len(rows) > _NAMED)
        table.notes.append(f"Left out {len(rows):,} round(s) with no choice: {places}{more}.")
    if not (keep := keep & (counts > 0)[groups]).all():
        table.select(keep)
        groups, chosen = pd.factorize(groups[keep])[0], chosen[keep]
    return LongRounds(groups, chosen)


def round_name(roles: Roles, row: int) -> str:
    return ", ".join(f"{c.name or 'round'} {quoted(c.cells[int(row)])}" for c in reversed(roles.of("round")))


def _by_id(roles: Roles, groups: Ints) -> Mask:
    """The id may stand in every row of its round, or in only one."""
    (column,), (candidate,) = roles.of("chosen"), roles.of("arm")
    written, offered = same_id(column, candidate)
    choice = np.full(groups.max() + 1, -1)
    np.maximum.at(choice, groups, written)
    chosen = offered == choice[groups]
    absent = np.bincount(groups[chosen], minlength=len(choice)) == 0
    if (wrong := (written >= 0) & (written != choice[groups])).any():
        row = int(wrong.argmax())
        column.fail(row, f"is one of two choices in {round_name(roles, row)}{_advice()}")
    if (wrong := (written == -2) | (absent[groups] & (written >= 0))).any():
        row = int(wrong.argmax())
        column.fail(row, f"is not among the candidates of {round_name(roles, row)}")
    return chosen


def _advice() -> str:
    return f". If the file has several sessions, name their columns with {option('session_column')}"
