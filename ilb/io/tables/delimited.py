"""CSV and its relatives. Arrow parses the regular blocks of a file, and the csv module any other."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ilb.errors import InputError, require
from ilb.io.tables.batches import Batch, assemble, from_rows
from ilb.io.tables.encoding import count_lines
from ilb.io.tables.header import SAMPLE_ROWS, Header, find_header, is_comment, is_value, known_names
from ilb.io.tables.table import Expected, Table

# Of two that fit equally well, the earlier is the less likely to occur inside a cell.
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_SAMPLE_BYTES = 2**17
# Stands in for `::`, as both parsers take one character.
_UNIT = "\x1f"


def read_delimited(table: Table, blocks: Iterator[bytes], expected: Expected) -> Table:
    first, line = next(blocks, b""), 1
    if hint := re.match(rb'"?sep=([\t -~])"?[,;]*\n', first, re.I):
        table.separator, first, line = hint[1].decode(), first[hint.end() :], 2
    sample = first[: first.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    if len(sample) < len(first) and sample.count(b"\n") < 10:
        sample = b"\n".join(first.split(b"\n", 10)[:10]) + b"\n"
    table.separator = table.separator or _separator(sample, expected)
    mark = _mark(table.separator)
    rows, lines, _ = _parse(_plain(sample, table.separator), mark, line, table.name)
    expected.check_size(table.name, 0, max(map(len, rows), default=0))
    if mark == " ":
        _uncomment_header(rows)
    header = find_header(rows, lines, f"{table.name}, line", expected)
    start = lines[header.start] if header.start < len(rows) else lines[-1] + 1 if rows else line
    body = first.split(b"\n", start - line)[-1]
    plain = (_plain(block, table.separator) for block in chain([body], blocks) if block)
    return assemble(table, header, _batches(plain, mark, start, header, table.name), expected)


def _uncomment_header(rows: list[list[str]]) -> None:
    """NumPy writes its header as a comment, whose mark then splits off as a cell."""
    first = next((n for n, row in enumerate(rows) if row and row[0] != "#"), 0)
    above = rows[first - 1] if first else []
    if (
        rows
        and len(above) == len(rows[first]) + 1
        and not any(map(is_value, above))
        and any(map(is_value, rows[first]))
    ):
        del above[0]


def _mark(separator: str) -> str:
    return _UNIT if separator == "::" else separator


def _plain(block: bytes, separator: str) -> bytes:
    if separator == " ":
        return re.sub(rb"[ \t]+", b" ", block).replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")
    return block.replace(b"::", _UNIT.encode()) if separator == "::" else block


def _separator(sample: bytes, expected: Expected) -> str:
    text = [line for line in sample.split(b"\n")[:SAMPLE_ROWS] if line.strip()]
    text = [line for line in text if not line.startswith((b"# ", b"```"))]
    alone = any(known_names([line.decode()], expected) for line in text[:20])
    best, found = (False, 0.5), ","
    for separator in _SEPARATORS:
        block = _plain(b"\n".join(text), separator).decode()
        try:
            rows = list(csv.reader(block.split("\n"), delimiter=_mark(separator), skipinitialspace=True))
        except csv.Error:
            continue
        width, count = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])
        named = any(len(row) >= max(2, width - 1) and known_names(row, expected) for row in rows[:30])
        if separator == " ":
            # Names and dates have spaces too, so spaces separate only when nothing else does.
            cells = [cell for row in rows[-20:] for cell in row]
            numeric = 2 * sum(map(is_value, cells)) > len(cells)
            titled = (
                known_names(rows[0], expected)
                and 0 <= width - len(rows[0]) <= 1
                and not rows[0][-1].isdigit()
            )
            if best != (False, 0.5) or alone or not (numeric or titled) or count < 0.9 * len(rows) - 1:
                continue
        if (width > 1 or named) and (named or not alone) and (score := (named, count / len(rows))) > best:
            best, found = score, separator
    return found


def _parse(block: bytes, mark: str, line: int, name: str) -> tuple[list[list[str]], list[int], bytes]:
    """The rows, the line on which each starts, and the last row's text if it ends inside quotes."""
    text = [f"{part}\n" for part in block.decode().split("\n")[:-1]]
    # An open quote swallows the extra empty line, which gives it away.
    reader = csv.reader([*text, "\n"], delimiter=mark, skipinitialspace=True)
    rows, lines, done = [], [], 0
    try:
        for row in reader:
            if reader.line_num > len(text):
                break
            if reader.line_num > done + 1:
                # A stray quote would silently merge all rows up to the next one.
                list(
                    csv.reader(
                        text[done : reader.line_num], delimiter=mark, skipinitialspace=True, strict=True
                    )
                )
            rows.append([cell.strip() for cell in row])
            lines.append(line + done)
            done = reader.line_num
    except csv.Error as error:
        cause = (
            "a cell is too long, or a quote is never closed"
            if "limit" in str(error)
            else "a quote is not closed"
        )
        raise InputError(f"{name}, line {line + done}: {cause}") from error
    return rows, lines, "".join(text[done:]).encode()


def _batches(blocks: Iterator[bytes], mark: str, line: int, header: Header, name: str) -> Iterator[Batch]:
    width, unfinished = len(header.names), b""
    for block in blocks:
        block, unfinished = unfinished + block, b""
        count = count_lines(block)
        if (columns := _regular(block, mark, width, count)) is not None:
            yield columns, np.arange(line, line + count, dtype=np.uint32)
        else:
            rows, lines, unfinished = _parse(block, mark, line, name)
            data = [n for n, row in enumerate(rows) if any(row) and not is_comment(row, width)]
            for n in data:
                if len(rows[n]) < header.required or any(rows[n][width:]):
                    advice = "; quote any cell that holds the separator" if len(rows[n]) > width else ""
                    if header.present and all(len(rows[m]) == width + 1 for m in data):
                        advice += (
                            ". If each row starts with its name, as R's write.table saves it, start the "
                            "header with a name for that column, such as subject"
                        )
                    raise InputError(
                        f"{name}, line {lines[n]}: {len(rows[n])} field(s), but the table has {width}{advice}"
                    )
            yield from_rows([rows[n] for n in data], [lines[n] for n in data], width)
        line += count - unfinished.count(b"\n")
    require(not unfinished, f"{name}, line {line}: a quote is not closed")


def _regular(block: bytes, mark: str, width: int, count: int) -> list[pa.Array] | None:
    """The block's columns, if it has one full row to a line and no comments."""
    size = block[: block.find(b"\n")].count(mark.encode()) + 1
    has_quotes = b'"' in block
    if has_quotes:
        size = len(next(csv.reader([block[: block.find(b"\n")].decode()[: 2**16]], delimiter=mark), []))
    padded = has_quotes and (f'{mark} "'.encode() in block or b'  "' in block or b'\n "' in block)
    commented = any(
        s[:1] in block and (block.startswith(s) or b"\n" + s in block) for s in (b"#", b"```", b"//")
    )
    if padded or commented or size > width + 100 or (has_quotes and block.count(b'"') % 2):
        return None
    names = [str(c) for c in range(max(size, width))]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(
                column_names=names, block_size=2**18 if size < 100 and not has_quotes else len(block) + 1
            ),
            arrow_csv.ParseOptions(delimiter=mark, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in parsed.columns
    ]
    if b" " in block or (mark != "\t" and b"\t" in block) or not block.isascii():
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    overflows = any(pc.any(pc.not_equal(column, "")).as_py() for column in columns[width:])
    return None if overflows or parsed.num_rows != count else columns[:width]
