"""Joining batches of text cells into a table, without the rows that are not data."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import InputError
from ilb.io.tables.header import Header
from ilb.io.tables.numbers import numbers
from ilb.io.tables.table import Expected, Table

# A column of stripped text for each of the header's names, and each row's line.
Batch = tuple[list[pa.Array], NDArray[np.uint32]]


def from_rows(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Batch:
    columns = [pa.array([row[c] if c < len(row) else "" for row in rows], pa.string()) for c in range(width)]
    return columns, np.array(lines, dtype=np.uint32)


def assemble(table: Table, header: Header, batches: Iterable[Batch], expected: Expected) -> Table:
    names = header.names
    expected.check_size(table.name, 0, len(names))
    kept = expected.keep(names) if expected.keep else range(len(names))
    chunks: dict[int, list[pa.Array]] = {c: [] for c in kept}
    lines = [np.empty(0, np.uint32)]
    rows = repeats = 0
    for columns, places in batches:
        # Files joined end to end repeat their header.
        for unwanted in ([""] * len(names), *([names] if header.present else [])):
            if (same := _rows_equal_to(columns, unwanted)) is not None:
                columns, places = [column.filter(pa.array(~same)) for column in columns], places[~same]
                repeats += int(same.sum()) if any(unwanted) else 0
        for c in kept:
            chunks[c].append(columns[c])
        lines.append(places)
        rows += len(places)
        expected.check_size(table.name, rows, len(names))
    table.headed, table.lines = header.present, np.concatenate(lines)
    for c in kept:
        table.add(names[c], c, pa.chunked_array(chunks[c], pa.string()))
    if header.note:
        table.notes.append(header.note)
    if repeats:
        table.notes.append(f"Skipped {repeats:,} row(s) that repeat the header.")
    return table


def _rows_equal_to(columns: Sequence[pa.Array], row: Sequence[str]) -> NDArray[np.bool_] | None:
    same = None
    for column, cell in zip(columns, row, strict=True):
        equal = pc.equal(column, cell)
        same = equal if same is None else pc.and_(same, equal)
        if not pc.any(same).as_py():
            return None
    return None if same is None else np.asarray(same)


_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.I)


def drop_total(table: Table) -> None:
    """A spreadsheet's closing row of sums would otherwise pass for an arm."""
    last = len(table) - 1
    cells = [(column, str(column.cells[last].as_py() or "")) for column in table.columns]
    label = next((column for column, cell in cells if column.is_text and _TOTAL.fullmatch(cell)), None)
    if last < 1 or label is None or pc.sum(pc.equal(label.cells, label.cells[last])).as_py() > 1:
        return
    others = [(column, cell) for column, cell in cells if cell and column is not label]
    if any(re.search(r"[^\W\d_eE]", cell) for _, cell in others):
        return
    adds_up = []
    for column, _ in others:
        with suppress(InputError):
            values = numbers(column).astype(float)
            adds_up.append(np.isclose([values[:-1].sum(), values[:-1].mean()], values[-1], 1e-3, 1e-9))
    if adds_up and np.all(adds_up, axis=0).any():
        table.notes.append(f"Skipped the totals in {table.line(last)}.")
        return table.select(np.arange(last + 1) < last)
    label.fail(last, "looks like a row of totals; delete it, or move it up if it is data")
