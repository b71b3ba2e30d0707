"""JSON lines, and JSON documents that hold one table."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ilb.errors import InputError, require
from ilb.io import limits
from ilb.io.tables.header import known_names
from ilb.io.tables.table import Expected, Table, quoted

_COMMENT = re.compile(r"^[ \t]*(//|#|```).*$", re.M)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {quoted(next(n for n in names if names.count(n) > 1))} appears twice")
    return record


# Numbers stay as written, so that a long id keeps all its digits.
_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_unique
).decode


def is_json(block: bytes) -> bool:
    text = _COMMENT.sub("", block[:4096].decode(errors="ignore")).lstrip()
    return bool(re.match(r'\{\s*["}\']|\[\s*([-\d"{\[\]]|true|false|null)', text))


def read_json(table: Table, blocks: Iterator[bytes], expected: Expected) -> Table:
    table.decimal = table.decimal or "."
    first, second = next(blocks), next(blocks, b"")
    lines = _COMMENT.sub("", (first + second).decode()).strip().split("\n", 1)
    blocks = chain([first, second], blocks)
    if len(lines) > 1 and lines[0].rstrip().endswith(("}", "]")):
        return _tabulate(table, _lines(blocks, table.name), expected)
    content = bytearray()
    for block in blocks:
        content += block
        require(len(content) <= limits.DOCUMENT_BYTES, f"{table.name}: too large for JSON; use JSON lines")
    table.unit = "record"
    records = _records(_load(_COMMENT.sub("", content.decode()), table.name, 1), table, expected)
    return _tabulate(table, [(records, range(1, len(records) + 1))], expected)


def _load(text: str, name: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {line + error.lineno - 1}: not valid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}, line {line}: not valid JSON ({error})") from error


def _lines(blocks: Iterable[bytes], name: str) -> Iterator[tuple[list[Any], Sequence[int]]]:
    line = 1
    for block in blocks:
        text = _COMMENT.sub("", block.decode()).split("\n")
        lines = [n for n, part in enumerate(text, line) if part.strip()]
        yield [_load(text[n - line], name, n) for n in lines], lines
        line += len(text) - 1


def _records(document: Any, table: Table, expected: Expected) -> list[Any]:
    """The rows of a list, or of an object laid out as data frames save themselves."""
    if isinstance(document, list):
        return document
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows, names = document["data"], document["columns"]
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            index = document.get("index") or map(str, range(len(rows)))
            return [
                {"": label, **dict(zip(map(str, names), row, strict=True))}
                for label, row in zip(index, rows, strict=False)
            ]
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == 1 and (len(values) == 1 or all(isinstance(row, dict) for row in lists[0])):
        return lists[0]
    if values and known_names(list(document), expected):
        if len(lists) == len(values) and len(set(map(len, lists))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
        if all(isinstance(value, dict) for value in values):
            labels = dict.fromkeys(chain.from_iterable(values))
            return [{"": label, **{name: v.get(label) for name, v in document.items()}} for label in labels]
        return [document]
    table.fail(
        "cannot tell the rows from the columns of this JSON object; write a list of objects, one per row"
    )


def _flatten(value: Any, name: str, into: dict[str, str]) -> dict[str, str]:
    if isinstance(value, dict):
        for part, item in value.items():
            _flatten(item, f"{name}.{part}" if name else part, into)
    elif isinstance(value, list):
        for n, item in enumerate(value):
            _flatten(item, f"{name}[{n}]", into)
    else:
        into[name] = "" if value is None else str(value).lower() if isinstance(value, bool) else value
    return into


def _tabulate(table: Table, batches: Iterable[tuple[list[Any], Sequence[int]]], expected: Expected) -> Table:
    chunks: dict[str, list[pa.Array]] = {}
    names: dict[str, None] = {}
    lines, rows = [np.empty(0, dtype=np.uint32)], 0
    for records, places in batches:
        if records and not rows:
            table.headed = isinstance(records[0], dict)
        flat = [
            r if type(r) is dict and all(type(v) is str for v in r.values()) else _flatten(r, "", {})
            for r in records
        ]
        names.update(dict.fromkeys(chain.from_iterable(flat)))
        known = list(names)
        kept = [known[c] for c in expected.keep(known)] if expected.keep and table.headed else known
        expected.check_size(table.name, rows + len(flat), len(kept))
        for name in dict.fromkeys([*chunks, *kept]):
            cells = [record.get(name, "").strip().encode(errors="replace") for record in flat]
            if name not in chunks:
                chunks[name] = [pa.repeat("", rows)]
            chunks[name].append(pa.array(cells, pa.string()))
        lines.append(np.array(places, dtype=np.uint32))
        rows += len(flat)
    table.lines = np.concatenate(lines)
    for position, name in enumerate(names):
        if name in chunks:
            label = name.encode(errors="replace").decode() if table.headed else ""
            table.add(label, position, pa.chunked_array(chunks[name], pa.string()))
    return table
