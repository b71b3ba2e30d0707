"""The rounds of a table with a row per candidate, once its roles say which rows go together."""

import re
from collections import Counter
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

_YES = re.compile(r"\+?1([.,]0+)?|true|yes|[tyx✓✔]|ja|oui|s[ií]|wahr|vrai|chosen|selected|picked|taken", re.I)
_NO = re.compile(
    r"-?0([.,]0+)?|false|no|[fn]|nein|non|falsch|faux|(not.?|un)(chosen|selected|picked|taken)", re.I
)
# How many rounds a note names.
_NAMED = 5


class LongRounds(NamedTuple):
    # For each row of the table: its round, numbered as they first appear, and whether it was chosen.
    groups: Ints
    chosen: Mask


def plain_mark(text: str) -> str:
    """1 for any yes, 0 for any no, and nothing for a missing value."""
    if _YES.fullmatch(text) or _NO.fullmatch(text):
        return "1" if _YES.fullmatch(text) else "0"
    return "" if MISSING.fullmatch(text) else (whole_number(text) or text).casefold().replace("−", "-")


def is_flag(column: Column) -> bool:
    """Judged by most cells, so that a slip in one is reported with its line."""
    counts = Counter(column.head(5000))
    sizes = [(plain_mark(text), count) for text, count in counts.items()]
    return sum(n for mark, n in sizes if mark in ("0", "1")) > 0.9 * sum(n for mark, n in sizes if mark)


def marks(column: Column, mark: str = "1") -> Mask:
    texts, codes = labels(column)
    return np.array([plain_mark(text) == mark for text in texts])[codes]


def _flags(column: Column, mark: str) -> Mask:
    """Besides the mark and empty cells, the column may have one value."""
    texts, codes = labels(column)
    plain, counts = list(map(plain_mark, texts)), np.bincount(codes)
    others = sorted((n for n, text in enumerate(plain) if text not in (mark, "")), key=lambda n: -counts[n])
    for n in others:
        if plain[n] != plain[others[0]]:
            column.fail(
                row_of(codes, n), f"is not {mark} or {plain[others[0]]}, as the rest of the column is"
            )
    return marks(column, mark)


def note_missed(choice: Column, missed: Mask) -> None:
    if missed.all():
        choice.table.fail(f"no row has a choice in {choice.label}")
    if len(rows := np.flatnonzero(missed)):
        cells = listed(
            f"{quoted(choice.cells[int(n)].as_py() or '')} in {choice.table.line(n)}" for n in rows[:_NAMED]
        )
        more = ", and others" * (len(rows) > _NAMED)
        choice.table.notes.append(
            f"Skipped {len(rows):,} missed trial(s), with no choice in {choice.label}: {cells}{more}."
        )


def _same_id(chosen: Column, candidate: Column) -> tuple[Ints, Ints]:
    """Both columns in one numbering, with −1 where no choice is written and −2 for an unknown one."""
    (written, rows), (offered, codes) = labels(chosen), labels(candidate)
    place = {whole_number(text) or text: n for n, text in enumerate(offered)}
    found = [place.get(whole_number(text) or text, -1 if MISSING.fullmatch(text) else -2) for text in written]
    return np.array(found)[rows], np.array([place[whole_number(text) or text] for text in offered])[codes]


def group_rounds(roles: Roles) -> LongRounds:
    (column,) = roles.of("chosen")
    for key in roles.of("round"):
        ids(key)
    groups = grouped(roles.of("round"))
    return LongRounds(
        groups, marked_rows(column, roles.coding(column, "chosen") or roles.of("arm")[0], groups)
    )


def marked_rows(column: Column, mark: str | Column, groups: Ints) -> Mask:
    """`mark` is a value, or the candidates whose id may stand in every row of its round or in only one."""
    if isinstance(mark, str):
        return _flags(column, mark)
    written, offered = _same_id(column, mark)
    choice = np.full(groups.max() + 1, -1)
    np.maximum.at(choice, groups, written)
    chosen = offered == choice[groups]
    absent = np.bincount(groups[chosen], minlength=len(choice)) == 0
    if (wrong := (written >= 0) & (written != choice[groups])).any():
        column.fail(int(wrong.argmax()), f"is one of two choices in its round{_advice()}")
    if (wrong := (written == -2) | (absent[groups] & (written >= 0))).any():
        column.fail(int(wrong.argmax()), "is not among the candidates of its round")
    return chosen


def keep_sound(roles: Roles, rounds: LongRounds) -> LongRounds:
    """Drops from the table the rows that were not available, and the rounds with no choice."""
    table, (column,), (groups, chosen) = roles.table, roles.of("chosen"), rounds
    keep = np.ones(len(table), bool)
    if available := roles.one("available"):
        ids(available)
        keep = _flags(available, "1")
    if (wrong := chosen & ~keep).any():
        row = int(wrong.argmax())
        table.fail(f"the choice of {round_name(roles, row)} is marked as not available", row)
    counts = np.bincount(groups[chosen], minlength=groups.max() + 1)
    if (many := counts > 1).any():
        first, second = np.flatnonzero(chosen & (groups == many.argmax()))[:2]
        table.fail(
            f"{round_name(roles, second)} has {counts[many.argmax()]} chosen rows, where a round has one: "
            f"{table.line(first)} is chosen too. ilb reads no slates or baskets"
            + (f". {many.sum() - 1:,} more round(s) have several{_advice()}" if many.sum() > 1 else ""),
            second,
        )
    if not counts.any():
        table.fail(f"no row is marked as chosen in {column.label}")
    if len(rows := starts_of(groups)[counts == 0]):
        places = listed(f"{round_name(roles, row)} ({table.line(row)})" for row in rows[:_NAMED])
        more = ", and others" * (len(rows) > _NAMED)
        table.notes.append(f"Left out {len(rows):,} missed round(s), with no choice: {places}{more}.")
    if not (keep := keep & (counts > 0)[groups]).all():
        table.select(keep)
        groups, chosen = pd.factorize(groups[keep])[0], chosen[keep]
    return LongRounds(groups, chosen)


def round_name(roles: Roles, row: int) -> str:
    return ", ".join(f"{c.name or 'round'} {quoted(c.cells[int(row)])}" for c in reversed(roles.of("round")))


def _advice() -> str:
    return f". If the file has several sessions, name their columns with {option('session_column')}"
