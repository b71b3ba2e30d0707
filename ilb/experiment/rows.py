"""A user's table, from a file or a data frame, and the assigned table that goes back."""

import hashlib
import io
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilb.errors import option, require
from ilb.io.tables.ids import ids, labels, row_of
from ilb.io.tables.numbers import MISSING, numbers
from ilb.io.tables.read import read_table
from ilb.io.tables.table import Column, Expected, key, listed, quoted
from ilb.numerics.arrays import Floats, Ints

# What a spreadsheet would run as a formula: one of these signs first, but for a plain number.
_FORMULA, _NUMBER = r"^[=+\-@]", r"^[+\-][0-9.,]+([eE][+\-]?[0-9]+)?$"
_WHOLE = re.compile(r"-?\d+\.0+")
# How programs write a missing value. "none" is left out, as doing nothing is a common action.
_NOT_AVAILABLE = {"na", "n/a", "#n/a", "nan", "null", "<na>", "#value!", "#ref!"}
# Texts are hashed this many at a time, as each is a Python object meanwhile.
_BLOCK = 2**16


class Rows:
    def __init__(self, source: object, title: str, names: Collection[str] = (), **how: str | None) -> None:
        self.source = source
        require(
            isinstance(source, str | os.PathLike | pd.DataFrame) or hasattr(source, "columns"),
            f"the {title} must be a data frame or a file's path, not {type(source).__name__}",
        )
        expected = Expected((title,), {key(name) for name in names}, **how)  # type: ignore[arg-type]
        self.table = read_table(source, expected)
        pa.default_memory_pool().release_unused()

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str, purpose: str) -> Column:
        found = self.table.find(name)
        return found or self.table.fail(f"no column {quoted(name)} {purpose}; {self.table.contents()}")

    def one_of(self, given: str | None, keys: tuple[str, ...], role: str) -> Column | None:
        """The column that the user names, or else the one that has a usual name. The first name wins."""
        if given is not None:
            return self.table.pick(given, f"{role}_column")
        found = self.table.named(keys[:1]) or self.table.named(keys)
        if len(found) > 1:
            choice = listed(column.label for column in found)
            self.table.fail(f"the {role} could be {choice}; name one with {option(f'{role}_column')}")
        return found[0] if found else None

    def frame(self) -> Any:
        """As the user's models get it: the frame itself, or a file's columns as numbers where they are."""
        if not isinstance(self.source, str | os.PathLike):
            return self.source
        columns = {}
        for column in self.table.columns:
            try:
                columns[column.name] = with_gaps(column) if column.is_text else column.cells.to_pandas()
            except ValueError:
                columns[column.name] = column.cells.to_pandas().replace("", None)
        return pd.DataFrame(columns)

    def digest(self) -> str:
        """The same for the same rows and columns in any order."""
        total = np.zeros(len(self), np.uint64)
        for column in self.table.columns:
            if not column.is_index:
                total += pd.util.hash_array(hashes(column) ^ hashes_of([column.key])[0])
        return hashlib.sha256(np.sort(total).tobytes()).hexdigest()


def names_of(column: Column, gaps: bool = False) -> tuple[list[str], Any]:
    """The distinct texts and each row's place among them, the same however a table program wrote them."""
    texts, codes = labels(column) if gaps else ids(column, markers=True)
    for k, text in enumerate(() if gaps else texts):
        if text.lower() in _NOT_AVAILABLE:
            column.fail(row_of(codes, k), "stands for a missing value, and is no action")
    return [_plain(text) for text in texts], codes


def numbered(texts: list[str], names: list[str], loosely: bool = False) -> Ints:
    """Each text's place among the `names`, which get the new ones. `loosely`, 0.5 may be a lone 0.50."""
    places = {_plain(name): k for k, name in enumerate(names)}
    values = [_value(name) for name in names] if loosely else []
    for text in map(_plain, texts):
        if text not in places:
            same = [k for k, value in enumerate(values) if value == _value(text)]
            places[text] = same[0] if len(same) == 1 else len(names)
            names += [text] * (len(same) != 1)
    return np.array([places[_plain(text)] for text in texts], np.int64)


def _value(text: str) -> float | str:
    return float(text) if re.fullmatch(r"[+-]?(\d{1,15}\.?\d*|\.\d+)", text) else text


def _plain(text: str) -> str:
    if text.lower() in ("true", "false"):
        return text.capitalize()
    if _WHOLE.fullmatch(text):
        return text.partition(".")[0]
    return text[1:] if text[:1] == "'" and re.match(_FORMULA, text[1:]) else text


def hashes(column: Column) -> Any:
    """The same for a cell that went through a spreadsheet, which makes 1 of 00001 and of 1.0."""
    parts = []
    for start in range(0, len(column.cells), _BLOCK):
        cells = column.cells.slice(start, _BLOCK)
        if pa.types.is_floating(cells.type):
            texts, codes = labels(replace(column, cells=cells))
            cells = text_of(texts, codes)
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"^\+?0*([0-9]+)([.,]0+)?$", r"\1")
        parts.append(hashes_of(pc.utf8_normalize(cells.fill_null(""), "NFC").to_numpy(zero_copy_only=False)))
    return np.concatenate(parts)


def hashes_of(texts: Any) -> Any:
    return pd.util.hash_array(np.array(texts, dtype=object), categorize=False)


BLANK = hashes_of([""])[0]


def with_gaps(column: Column) -> Floats:
    """Numbers, with NaN for an empty cell. Yes and no are 1 and 0."""
    cells = column.cells
    if not column.is_text:
        empty = pc.is_null(cells, nan_is_null=True)
        filled = (
            pc.if_else(empty, 0.0, cells.cast(pa.float64()))
            if not pa.types.is_temporal(cells.type)
            else cells
        )
    else:
        empty = pc.match_substring_regex(cells.fill_null(""), f"^({MISSING.pattern})$", ignore_case=True)
        filled = pc.if_else(empty, "0", cells)
        for words, value in (("true|yes", "1"), ("false|no", "0")):
            filled = pc.replace_substring_regex(filled, f"(?i)^({words})$", value)
    values = numbers(Column(column.table, column.name, column.position, filled)).astype(float)
    return np.where(empty.to_numpy(zero_copy_only=False), np.nan, values)


def text_of(names: list[str], codes: Any) -> pa.Array:
    return pa.array(names, pa.string()).take(codes)


def encoded(rows: Rows, added: Mapping[str, pa.Array], path: Path) -> tuple[bytes, bool]:
    """The table with these columns added, and whether any cell had to be marked as text."""
    names = [*(column.name for column in rows.table.columns), *added]
    columns = [*(column.cells for column in rows.table.columns), *added.values()]
    buffer, marked = io.BytesIO(), False
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(pa.Table.from_arrays(columns, names), buffer)
        return buffer.getvalue(), marked
    import pyarrow.csv

    require(path.suffix.lower() in (".csv", ".tsv"), f"{path}: the output must end in .csv, .tsv or .parquet")
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if rows.table.separator == ";" else ","
    for k, cells in enumerate([*columns, pa.array(names)]):
        if pa.types.is_string(cells.type):
            risky = pc.and_not(
                pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
            )
            if pc.any(risky).as_py():
                cells, marked = pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells), True
                if k < len(columns):
                    columns[k] = cells
                else:
                    names = cells.to_pylist()
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), buffer, options)
    return buffer.getvalue(), marked
