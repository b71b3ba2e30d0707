"""Who the rows are. Rows of one user are not independent, so an id that repeats must be declared."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilb.errors import option
from ilb.experiment.rows import BLANK, Rows, hashes
from ilb.io.tables.table import Column, key

_PERSON = re.compile(
    r"(user|customer|cust|client|visitor|member|account|subscriber|patient|player|person|participant|student"
    r"|shopper|buyer|cookie|email)(id|uuid|no|nr|number|key|name|hash|address)?|uid"
)
_ID_NAME = re.compile(r".*((?i:(\b|_)(id|uuid|guid))|[a-z](Id|ID))")
# Such as u017, a hash or an address, under any heading. Fewer values than this are a category.
_ID_CELL, _FEWEST = re.compile(r"(?=.*[^\W\d_])(?=.*[\d@])[\w.@+-]+"), 20


def identify(rows: Rows, unit: str | None, others: Collection[str]) -> dict[str, Column]:
    """The declared column, or else those that may name a user. `others` are known to be something else."""
    if unit is not None:
        return {} if unit == "none" else {key(unit): rows.column(unit, f"for {option('unit')}")}
    columns = [c for c in rows.table.columns if c.key not in others and not c.is_index and not c.is_blank]
    people = [c for c in columns if _PERSON.fullmatch(c.key) and not _is_category(c)]
    return {c.key: c for c in people or columns if people or _ID_NAME.fullmatch(c.name) or _holds_ids(c)}


def _is_category(column: Column) -> bool:
    """As `member` is, if it holds yes and no."""
    return len(set(column.head(1000))) <= 2 < len(column.cells)


def _holds_ids(column: Column) -> bool:
    cells = set(column.head(10_000)) if column.is_text and _ID_CELL.fullmatch(column.head(1)[0]) else set()
    return len(cells) >= _FEWEST and all(map(_ID_CELL.fullmatch, cells))


def keys_of(column: Column, declared: bool) -> Any:
    keys = hashes(column)
    if declared and (keys == BLANK).any():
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
