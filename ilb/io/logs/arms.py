"""A table with a row per arm: its id and its features."""

import re
from collections.abc import Collection
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc

from ilb.io.logs.features import Arms, encode, fold, is_blank
from ilb.io.logs.reading import ARM_NAMES, ID_NAMES, Reading, is_id_name
from ilb.io.tables import Column, Table, key
from ilb.io.tables.ids import ids, labels, row_of
from ilb.io.tables.numbers import numeric_share
from ilb.io.tables.table import listed, quoted
from ilb.numerics.arrays import Ints


def find_id_column(table: Table, reading: Reading, shared: Collection[str]) -> Column | None:
    """None if the arms are known by their row numbers. `shared` has the keys of the pulls' columns."""
    if reading.id_column:
        return table.pick(reading.id_column, "--id-column")
    features = [table.pick(name, "--features") for name in (*reading.features, *reading.categorical)]
    columns = [column for column in table.columns if column not in features and not is_blank(column)]
    hinted = {key(reading.arm_column)} if reading.arm_column else set()
    familiar = ARM_NAMES[0] | ARM_NAMES[1]
    for names in (hinted, familiar.intersection(shared), ARM_NAMES[0], ARM_NAMES[1] | {"id"}, ID_NAMES):
        found = [column for column in columns if column.key in names and column.name]
        if len(found) > 1:
            # Beside item_id, item_name is a label.
            found = [column for column in found if is_id_name(column) or column.key == "arm"] or found
            found = [column for column in found if _is_unique(column)] or found
        if len(found) > 1:
            table.fail(
                f"{listed(c.label for c in found)} could each hold the arm ids; choose with --id-column"
            )
        if found and (
            names is not ID_NAMES or found[0].key in shared or found[0] is columns[0] or _is_unique(found[0])
        ):
            return found[0]
    ordinary = [column for column in columns if not column.is_index]
    for column in ordinary:
        if (
            column.name
            and column.key in shared
            and (is_id_name(column) or not numeric_share(column))
            and _is_unique(column)
        ):
            return column
    if ordinary and (is_id_name(lead := ordinary[0]) or not numeric_share(lead)) and _is_unique(lead):
        return lead
    if indexes := [column for column in columns if column.is_index]:
        return indexes[0]
    for column in ordinary[:1] if table.headed or table.separator or table.first else []:
        # Whole numbers that all differ may be ids or a feature, and the two readings give different answers.
        texts = labels(column)[0]
        if len(ordinary) > 1 and len(texts) == len(table) > 2 and all(map(str.isdigit, texts)):
            if column.name and (column.key in shared) and not re.search(r"\d\]?$", column.name):
                return column
            if not re.search(r"\d\]?$", column.name) and (table.headed or table.separator):
                table.fail(
                    f"cannot tell whether {column.label} holds the arm ids or a feature; use --id-column "
                    f"{column.name or column.position + 1}, or list the features with --features"
                )
    return None


def _is_unique(column: Column) -> bool:
    return bool(pc.count_distinct(column.cells, "all").as_py() == len(column.cells))


def read_arms(table: Table, id_column: Column | None, reading: Reading) -> Arms:
    if id_column is None:
        names = [str(row) for row in range(len(table))]
    else:
        names, codes = ids(id_column)
        if len(names) < len(table):
            row = int(np.argmax(codes != np.arange(len(codes))))
            id_column.fail(row, f"is a duplicate id: {table.line(int(codes[row]))} has it too")
    return encode(table, feature_columns(table, [id_column], reading), names, reading)


def feature_columns(table: Table, taken: Collection[Column | None], reading: Reading) -> list[Column]:
    if reading.features:
        return [table.pick(name, "--features") for name in reading.features]
    # Spreadsheets pad a table with empty columns that have no name.
    padding = [column for column in table.columns if not column.name and column.is_text and is_blank(column)]
    columns = [column for column in table.columns if column not in taken and column not in padding]
    for column in columns:
        if column.is_index and not all(
            re.fullmatch(r"\d+(\.0)?|.*[^\d.,eE+-].*", text) for text in column.head()
        ):
            table.fail(
                f"{column.label} has no name of its own and is no index; name it, or use --ignore or "
                "--features"
            )
    return [column for column in columns if not column.is_index]


def whole_number(text: str) -> str | None:
    """12 for 12.0 or 1.2E+01, which is what becomes of an id in a column of floats."""
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+|(\.[0-9]+)?[eE][-+][0-9]{1,2})", text):
        return None
    value = Decimal(text)
    # A spreadsheet rounds a long id to 1.23457E+11, which no longer says which it was.
    return str(int(value)) if value == int(value) and ("e" not in text.lower() or abs(value) < 1e11) else None


def positions(column: Column, known: list[str], where: str) -> Ints:
    """Each row's arm, as its position among the known ids."""
    texts, codes = ids(column)
    index = {text: n for n, text in enumerate(known)}
    if not index.keys() >= set(texts):
        index = {**{whole_number(text) or text: n for text, n in index.items()}, **index}
    found = np.empty(len(texts), dtype=np.int64)
    for n, text in enumerate(texts):
        position = index.get(text, index.get(whole_number(text) or ""))
        if position is None:
            near = [other for other in known if fold(other).lstrip("0") == fold(text).lstrip("0")]
            hint = (
                f"ids are text, and it has {quoted(near[0])}"
                if near
                else f"it has {listed(map(quoted, known[:4]))}"
            )
            column.fail(
                row_of(codes, n),
                f"is an unknown arm: it is not in {where} ({hint}{', ...' * (not near and len(known) > 4)})",
            )
        found[n] = position
    return found[codes]
