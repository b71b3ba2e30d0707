"""From a path or an object in memory to a table, whatever the format."""

import os
import re
import tarfile
import tokenize
import zipfile
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa

from ilb.errors import InputError, require
from ilb.io.tables import typed
from ilb.io.tables.batches import drop_total
from ilb.io.tables.containers import locate, peek, seekable, unpack
from ilb.io.tables.delimited import read_delimited
from ilb.io.tables.encoding import text_blocks
from ilb.io.tables.records import is_json, read_json
from ilb.io.tables.table import Expected, Table, quoted

_DAMAGE = (EOFError, ValueError, NotImplementedError, RecursionError)
_FORMAT_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, pa.ArrowException, SyntaxError, tokenize.TokenError)
_REFUSED = {
    rb"\x80[\x02-\x05]": "a pickle, which ilb never loads, as that can run code",
    rb"\x04\x22\x4d\x18": "packed with lz4",
    rb"%PDF": "a PDF",
    rb"SQLite format 3": "a database",
    rb"\x89HDF": "an HDF5 file",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb"version https://git-lfs": "a Git LFS pointer, not the data",
}


def read_table(source: object, expected: Expected) -> Table:
    """A table with at least one row, or an InputError that names the file, the line and the cause."""
    require(expected.decimal in (None, ".", ","), f"decimal must be '.' or ',', not {expected.decimal!r}")
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source) if str(source) else "", expected)
    else:
        table = Table(f"the {expected.titles[0]}", first=0, unit="row", decimal=expected.decimal)
        typed.from_memory(table, source, expected)
    if not len(table):
        table.fail("it has a header but no rows" if table.columns and table.headed else "it is empty")
    drop_total(table)
    return table


def _read_file(source: str | Path, expected: Expected) -> Table:
    path, part = locate(source, expected.titles)
    try:
        with ExitStack() as stack:
            name, stream, part = unpack(path, part, expected.titles, stack)
            return _read_stream(Table(name, decimal=expected.decimal), stream, part, expected, stack)
    except InputError:
        raise
    except (OSError, *_DAMAGE, *_FORMAT_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise InputError(f"{path}: {cause}") from error


def _read_stream(
    table: Table, stream: IO[bytes], part: str | None, expected: Expected, stack: ExitStack
) -> Table:
    head = peek(stream)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from ilb.io.tables.workbook import read_workbook

        return read_workbook(table, seekable(stream, stack), part, expected)
    if part is not None:
        table.fail(f"it is no archive or workbook, so it has no part {quoted(part)}")
    for magic, kind in _REFUSED.items():
        if re.match(magic, head):
            table.fail(f"this is {kind}; save the table as CSV or Parquet")
    if head.startswith((b"PAR1\x15", b"ARROW1\0", b"\x93NUMPY")):
        table.unit = "row"
        if head.startswith(b"\x93"):
            return typed.read_npy(table, stream, expected)
        reader = typed.read_parquet if head.startswith(b"PAR1") else typed.read_feather
        return reader(table, seekable(stream, stack), expected)
    blocks = text_blocks(stream, table.name, expected.encoding, table.notes)
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if expected.other and (other := expected.other(table, first, blocks)) is not None:
        return other
    return (read_json if is_json(first) else read_delimited)(table, blocks, expected)
