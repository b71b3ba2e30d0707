"""A table that remembers where each cell came from, so that an error can point at it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import InputError, option, require
from ilb.io import limits

_Found = TypeVar("_Found")
_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_\d|\.\.\.1|#|index|row|rownames", re.I)


def key(name: str) -> str:
    """A column name without case, spaces or punctuation: `Item ID` and `item_id` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def quoted(text: object) -> str:
    """A user's text as it may appear in a message: short, and with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@dataclass(frozen=True)
class Expected:
    """What a caller knows about the table that it asks for."""

    # What the table is called: in messages, and among the files of an archive or the sheets of a workbook.
    titles: tuple[str, ...]
    # Keys of column names that mark a row as the header.
    names: Collection[str] = ()
    # Cells that mark a row as data.
    values: Collection[str] = ()
    # Given the column names, the positions worth holding in memory.
    keep: Callable[[Sequence[str]], Sequence[int]] | None = None
    max_rows: int = limits.ROWS
    encoding: str | None = None
    decimal: str | None = None
    # Reads a text format of the caller's own, from its first block and all its blocks, or gives None.
    other: Callable[["Table", bytes, Iterator[bytes]], "Table | None"] | None = None

    def check_size(self, name: str, rows: int, columns: int) -> None:
        require(rows <= self.max_rows, f"{name}: more than {self.max_rows:,} rows, which is the limit")
        require(
            columns <= limits.COLUMNS, f"{name}: {columns:,} columns, but the limit is {limits.COLUMNS:,}"
        )


@dataclass(eq=False)
class Table:
    name: str
    columns: list["Column"] = field(default_factory=list)
    # Each row's number in its file, where that is not simply `first`, `first + 1`, ...
    lines: NDArray[Any] | None = None
    first: int = 1
    unit: str = "line"
    headed: bool = True
    # Empty unless the file is delimited text.
    separator: str = ""
    decimal: str | None = None
    # Whatever was assumed or left out, for the user to check.
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def add(self, name: str, position: int, cells: pa.Array | pa.ChunkedArray) -> None:
        cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        self.columns.append(Column(self, unicodedata.normalize("NFC", name.strip()), position, cells))

    def line(self, row: int) -> str:
        return f"{self.unit} {row + self.first if self.lines is None else self.lines[row]}"

    def fail(self, cause: str, row: int | None = None) -> NoReturn:
        raise InputError(f"{self.name}{'' if row is None else ', ' + self.line(row)}: {cause}")

    def select(self, wanted: NDArray[np.bool_]) -> None:
        """Drop the other rows."""
        self.lines = self.places[wanted]
        for column in self.columns:
            column.cells = column.cells.filter(pa.array(wanted))

    @property
    def places(self) -> NDArray[Any]:
        """Each row's number in its file."""
        return np.arange(len(self)) + self.first if self.lines is None else self.lines

    def take(self, rows: NDArray[Any], columns: Collection["Column"]) -> "Table":
        """A copy of these rows and columns, which shares the notes."""
        part = replace(self, columns=[], lines=self.places[rows])
        part.columns = [
            replace(c, table=part, cells=c.cells.take(rows)) for c in self.columns if c in columns
        ]
        return part

    def named(self, keys: Collection[str]) -> list["Column"]:
        return [column for column in self.columns if column.key in keys]

    def find(self, name: str) -> "Column | None":
        """The column that a user means: by its name or, failing that, its number from 1."""
        found = (
            [column for column in self.columns if column.name == name]
            or (self.named({key(name)}) if key(name) else [])
            or [column for column in self.columns if str(column.position + 1) == name]
        )
        if len(found) > 1:
            self.fail(f"{len(found)} columns are called {quoted(name)}; give the number of one, from 1")
        return found[0] if found else None

    def pick(self, name: str, given_as: str) -> "Column":
        """`given_as` is the name of the option that asked for the column."""
        return self.find(name) or self.fail(
            f"no column {quoted(name)} for {option(given_as)}; {self.contents()}"
        )

    def contents(self) -> str:
        if not self.headed:
            return f"it has {len(self.columns)} column(s) and no header"
        return f"its columns are {listed(column.label for column in self.columns)}"


@dataclass(eq=False)
class Column:
    table: Table = field(repr=False)
    name: str
    position: int
    # Text is stripped of surrounding spaces. Typed formats keep their numbers and times.
    cells: pa.ChunkedArray = field(repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        vars(self).update({name: value}, _found={})

    def once(self, find: Callable[["Column"], _Found]) -> _Found:
        """`find(self)`, kept until the column changes. Several tests of a role read the whole column."""
        found = vars(self)["_found"]
        if find not in found:
            found[find] = find(self)
        return found[find]

    @property
    def key(self) -> str:
        return key(self.name)

    @property
    def label(self) -> str:
        return quoted(self.name) if self.name else f"column {self.position + 1}"

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @property
    def is_blank(self) -> bool:
        cells = self.cells
        return not pc.any(pc.not_equal(cells, "")).as_py() if self.is_text else cells.null_count == len(cells)

    @property
    def is_index(self) -> bool:
        """Whether it is headed as data frames and spreadsheets head their row labels."""
        return self.table.headed and bool(_INDEX.fullmatch(self.name))

    def head(self, rows: int = 200) -> list[str]:
        return ["" if cell is None else str(cell) for cell in self.cells.slice(0, rows).to_pylist()]

    def fail(self, row: int, cause: str) -> NoReturn:
        """`cause` follows the cell's text, as in "is not a number"."""
        cell = self.cells[int(row)].as_py()
        if cell is None or cell == "":
            self.table.fail(f"the value of {self.label} is missing", row)
        self.table.fail(f"{quoted(cell)} in {self.label} {cause}", row)
