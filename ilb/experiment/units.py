"""Who the rows are. Rows of one user are not independent, so the unit is declared or shown by ids."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilb.errors import option, require
from ilb.experiment.rows import BLANK, Rows, hashes
from ilb.io.tables.table import Column, key, listed, quoted

_PERSON = re.compile(
    r"(user|customer|cust|client|visitor|member|account|subscriber|patient|player|person|participant|student"
    r"|shopper|buyer|cookie|email)(id|uuid|no|nr|number|key|name|hash|address)?|uid"
)
# By the key of each column that names the users: the column, and the hashes of its ids.
Users = dict[str, tuple[Column, Any]]


def identify(rows: Rows, unit: str | None, others: Collection[str]) -> Users:
    """The declared column, or else those named for a person. `others` are known to be something else.

    An id of another name may be a visit's, which is new each time and so shows nothing.
    """
    if unit == "none":
        return {}
    if unit is not None:
        column = rows.column(unit, f"for {option('unit')}")
        return {key(unit): (column, keys_of(column))}
    people = (c for c in rows.table.columns if c.key not in others and _PERSON.fullmatch(c.key))
    users = {c.key: (c, hashes(c)) for c in people if not c.is_blank and not _is_category(c)}
    if all((keys == BLANK).any() for _, keys in users.values()):
        rows.table.fail(
            "no column is known to name every row's user, and rows of one user are not independent. Name it"
            f" with {option('unit')}, or declare the rows independent with {option('unit', 'none')};"
            f" {rows.table.contents()}"
        )
    return users


def require_known(names: Collection[str], earlier: Sequence[Any]) -> None:
    """Under a new column, a user who comes back would pass for a new one."""
    known = {name for entry in earlier for name in entry.ids}
    require(
        not known or not known.isdisjoint(names),
        f"the users assigned so far are known by the column {listed(map(quoted, sorted(known)))}, not by"
        f" {listed(map(quoted, names))}. Keep that column, or start a new experiment",
    )


def _is_category(column: Column) -> bool:
    """As `member` is, if it holds yes and no."""
    return len(set(column.head(1000))) <= 2 < len(column.cells)


def keys_of(column: Column) -> Any:
    keys = hashes(column)
    if (keys == BLANK).any():
        column.fail(int((keys == BLANK).argmax()), "is no id")
    return keys


def among(keys: Any, name: str, entries: Sequence[Any]) -> Any:
    """Which of these ids an earlier entry had in the column of this name."""
    earlier = [entry.ids[name] for entry in entries if name in entry.ids]
    return np.isin(keys, np.concatenate(earlier)) if earlier else np.zeros(len(keys), bool)


def refuse_repeats(column: Column, keys: Any, entries: Sequence[Any], counted: Any = True) -> None:
    earlier = [entry.ids[column.key] for entry in entries if column.key in entry.ids]
    keys = np.where(counted, keys, BLANK)
    repeats = pd.Index(np.concatenate([*earlier, keys])).duplicated()[-len(keys) :] & (keys != BLANK)
    if repeats.any():
        column.fail(
            int(repeats.argmax()),
            f"has come before, and rows of one user are not independent. With {option('unit', column.name)}"
            f" each keeps one action and counts once; {option('unit', 'none')} declares the rows independent",
        )
