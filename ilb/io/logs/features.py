"""Columns of numbers, truth values and categories as a matrix of features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ilb.errors import option
from ilb.io import limits
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column, Table
from ilb.io.tables.ids import in_order, labels, refuse_lookalikes, row_of
from ilb.io.tables.numbers import numbers, numeric_share
from ilb.io.tables.table import listed, quoted
from ilb.numerics.arrays import Floats, Ints

TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
CONSTANT = (
    "it never varies within an offer, and so cannot explain a choice. If it describes the round, {} gives "
    "each arm its own θ for it"
)
# Fewer than for numbers, as NA and None can be categories.
_ABSENT = re.compile(r"|nan|n/a|null|<na>|#[a-z/0]+[!?a]", re.I)
# Squares of anything beyond this overflow.
_LARGEST = 1e100


@dataclass(frozen=True)
class Features:
    matrix: Floats
    names: list[str]
    # The levels of each column that was encoded as one feature per level.
    levels: dict[str, list[str]] = field(default_factory=dict)

    def rows(self, rows: Ints | slice) -> "Features":
        return Features(self.matrix[rows], self.names, self.levels)

    def columns(self, wanted: Sequence[bool]) -> "Features":
        names = [name for name, used in zip(self.names, wanted, strict=True) if used]
        return Features(self.matrix[:, np.array(wanted, bool)], names, self.levels)


def check_offers(table: Table, rows: int, features: int, limit: int | None = None) -> None:
    limit = limit or limits.OFFER_CELLS
    if features > limits.FEATURES:
        table.fail(
            f"{features:,} features, but the limit is {limits.FEATURES:,}; choose some with "
            f"{option('features')}"
        )
    if rows * features > limit:
        table.fail(f"{rows:,} rows of {features:,} features pass the limit of {limit:,} numbers")


def encode(roles: Roles, part: str = "feature", limit: int | None = None) -> Features:
    table, names, blocks, levels = roles.table, [], [], {}
    for n, column in enumerate(roles.of(part)):
        name = column.name or f"x{n}"
        if roles.coding(column, part) == "levels":
            levels[name], codes = _levels(
                column, column in map(table.find, roles.options.columns("categorical"))
            )
            names += [f"{name}={level}" for level in levels[name]]
            check_offers(table, len(table), len(names), limit)
            blocks.append(codes[:, None] == np.arange(len(levels[name])))
        else:
            names.append(name)
            blocks.append(values_of(column)[:, None])
    check_offers(table, len(table), len(names), limit)
    if len(set(names)) < len(names):
        table.fail(f"two columns are called {quoted(next(name for name in names if names.count(name) > 1))}")
    if levels:
        sizes = listed(f"{quoted(name)} ({len(values)} levels)" for name, values in levels.items())
        table.notes.append(f"Categorical, so one-hot encoded with a feature for each level: {sizes}.")
    return Features(np.hstack([np.empty((len(table), 0)), *blocks], dtype=np.float64), names, levels)


def values_of(column: Column) -> Floats:
    """Numbers, or truth values as 1 and 0."""
    if numeric_share(column):
        values = numbers(column).astype(np.float64)
        if (large := np.abs(values) > _LARGEST).any():
            column.fail(int(large.argmax()), f"is too large; the limit is {_LARGEST:g}")
        return values
    texts, codes = labels(column)
    for n, text in enumerate(texts):
        if text.lower() not in TRUTH:
            column.fail(row_of(codes, n), "is not a number, nor true or false")
    return np.array([TRUTH[text.lower()] for text in texts])[codes]


def _levels(column: Column, exact: bool) -> tuple[list[str], Ints]:
    texts, codes = labels(column)
    for n, text in enumerate(texts):
        if not text or (not exact and _ABSENT.fullmatch(text)):
            column.table.fail(
                f"the value of {column.label} is missing; fill it in, or leave the column out with "
                f"{option('ignore')}",
                row_of(codes, n),
            )
    if not exact:
        refuse_lookalikes(column, "categorical")
    return in_order(texts, codes)


def distinct_rows(columns: Sequence[Column], groups: Ints | None = None) -> Ints:
    """As `ids.grouped`, but 0.5 and 0.50 are one value."""
    groups = np.zeros(len(columns[0].cells), dtype=np.int64) if groups is None else groups
    for column in columns:
        codes = pd.factorize(numbers(column) + 0)[0] if numeric_share(column) == 1 else labels(column)[1]
        groups = pd.factorize(groups * (int(codes.max()) + 1) + codes)[0]
    return groups
