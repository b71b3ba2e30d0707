"""Numbers as people write them. Where a spelling has two readings, the file or the user decides."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io.tables.table import Column, Table

MISSING = re.compile(r"|nan|n/?a|null|none|nil|missing|<na>|[-–—?.]+|#(n/a|[a-z/0]+[!?])", re.I)

_EXPONENT = r"([eE][-+]?\d+)?"
_STYLES = {
    ".": rf"^[-+]?((\d+|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}})(\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[-+]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+){_EXPONENT}$",
}
_INFINITE = r"(?i)^[-+]?(inf|infinity|∞)$"
_UNIT = re.compile(r"([$€£¥]) ?[-\d.].*|[-+\d.,  ]*\d(?: ?([%$€£¥])| ([^\W\d_]{1,3})|(kg|km|cm|mm|ms))")


def numbers(column: Column, whole: bool = False) -> NDArray[Any]:
    """Finite numbers: integers if all are written so, else floats. `whole` makes 1,234 a whole number."""
    cells, kind = column.cells, column.cells.type
    if column.is_text:
        cells = _parse(column, whole)
    elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        column.fail(0, "is not a number")
    if cells.null_count:
        column.fail(first(cells.is_null()), "is not a number")
    exact = pa.types.is_integer(cells.type) and cells.type != pa.uint64()
    values = cells.cast(pa.int64() if exact else pa.float64(), safe=False).to_numpy()
    if not exact and not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        column.fail(row, "stands for a missing value" if np.isnan(values[row]) else "is infinite")
    return values


def first(mask: Any) -> int:
    """The first row at which an Arrow mask is true, or -1."""
    return int(pc.index(mask, True).as_py())


def try_cast(cells: Any, kind: pa.DataType) -> Any:
    try:
        # Arrow is slow to fail on a long column, so try its start first.
        cells.slice(0, 2000).cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def numeric_share(column: Column) -> float:
    """The share of numbers among the cells that hold anything; 0 if none does."""
    if not column.is_text:
        return float(
            not pa.types.is_temporal(column.cells.type) and column.cells.null_count < len(column.cells)
        )
    cells = column.cells.slice(0, 5000)
    if try_cast(cells, pa.float64()) is not None:
        return 1.0
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, f"(?i)^({MISSING.pattern})$")))
    pattern = "|".join([*_STYLES.values(), _INFINITE])
    return float(pc.mean(pc.match_substring_regex(_tidy(cells)[0], pattern)).as_py() or 0)


def has_fractions(column: Column) -> bool:
    return bool(numeric_share(column)) and any(re.search(r"[.,]\d*[1-9]", x) for x in column.head(1000))


def _tidy(cells: Any) -> tuple[Any, str]:
    """Plain digits and signs, and the unit that was written beside them."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    unit = ""
    if len(cells) and (match := _UNIT.fullmatch(cells[0].as_py().strip("-()"))):
        unit = next(group for group in match.groups() if group)
        # Only one unit throughout can be dropped: 5% beside 0.05, or kg beside g, cannot.
        if pc.all(pc.match_substring(cells, unit)).as_py():
            cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, "", max_replacements=1))
    for pattern, replacement in (
        (r"^\(([\d.,' ]+)\)$", r"-\1"),
        (r"^([\d.,' ]+)-$", r"-\1"),
        (r"^– ?", "-"),
        (r"[ '’](\d{3})\b", r"\1"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells, unit


def _parse(column: Column, whole: bool) -> Any:
    table = column.table
    if (cells := try_cast(column.cells, pa.int64())) is not None:
        return cells
    plain = try_cast(column.cells, pa.float64()) if table.decimal != "," else None
    if plain is not None and (table.separator == "," or _marks(column.cells.slice(0, 100)) == ["."]):
        return plain
    # The rest is slow, so it runs once for each distinct spelling.
    distinct = pc.unique(column.cells)
    codes = pc.index_in(column.cells, distinct)
    cells, unit = _tidy(distinct)
    fits = {mark: np.asarray(pc.match_substring_regex(cells, style)) for mark, style in _STYLES.items()}
    mark = table.decimal or max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        bad = int(np.argmin(fits[mark]))
        column.fail(first(pc.equal(codes, bad)), _complaint(cells[bad].as_py(), mark))
    if not table.decimal and all(fit.all() for fit in fits.values()):
        mark = _settle(column, cells, codes, whole)
    cells = pc.replace_substring(pc.replace_substring(cells, "," if mark == "." else ".", ""), ",", ".")
    note = f"Read {column.label} without its unit, {unit}."
    if unit and note not in table.notes:
        table.notes.append(note)
    values = try_cast(cells, pa.int64())
    return (cells.cast(pa.float64()) if values is None else values).take(codes)


def _complaint(cell: str, mark: str) -> str:
    if MISSING.fullmatch(cell):
        return "stands for a missing value"
    if re.match(_INFINITE, cell):
        return "is infinite"
    if any(re.match(style, cell, re.A) for style in _STYLES.values()):
        return f"does not use the decimal mark {mark!r}, as the rest of the column does"
    return "is not a number"


def _marks(cells: Any) -> list[str]:
    """The decimal marks under which all these cells are numbers."""
    return [mark for mark, style in _STYLES.items() if pc.all(pc.match_substring_regex(cells, style)).as_py()]


def _evidence(table: Table) -> set[str]:
    # Dates such as 24.12.2024 fit neither mark, and so give none.
    found = [_marks(_tidy(column.cells.slice(0, 500))[0]) for column in table.columns[:200] if column.is_text]
    return {marks[0] for marks in found if len(marks) == 1}


def _settle(column: Column, cells: Any, codes: Any, whole: bool) -> str:
    """The decimal mark of a column in which each cell is like 12, 1.234 or 1,234."""
    marked = pc.match_substring_regex(cells, "[.,]")
    if (at := first(marked)) < 0:
        return "."
    seen, other = (".", ",") if "." in cells[at].as_py() else (",", ".")
    separator = column.table.separator
    if seen == "." and separator in (",", "::", " "):
        return "."
    if (
        whole
        and (seen == "," or not pc.all(marked).as_py())
        and not pc.all(pc.ends_with(cells, ",000")).as_py()
    ):
        return other
    if len(evidence := _evidence(column.table)) == 1:
        return evidence.pop()
    if seen == "." and separator != ";":
        return "."
    column.fail(
        first(pc.equal(codes, at)),
        f"may have a decimal mark or a thousands mark; say which is the decimal one with "
        f"{option('decimal', seen)} or {option('decimal', other)}",
    )
