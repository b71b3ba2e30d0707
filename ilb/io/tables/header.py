"""Finding the header among titles, comments and data, from a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ilb.errors import InputError, require
from ilb.io.tables.table import Expected, key

SAMPLE_ROWS = 400

# A number, date or time in any spelling, or a marker of a missing one.
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d.,:/\s'’+TZ-]*([eE][-+]?\d+)?\s?([)%$€£]|[AP]M|UTC)?"
    r"|(\d\d?[ -])?[A-Za-z]{3,9}\.?[ -]\d[\d,]*[ -]\d[\d: .APM]+|\d\d?[ -][A-Za-z]{3,9}[ -]\d[\d: .APM]+"
    r"|(?i:[-+]?(nan|inf|infinity)|n/?a|null)|#[A-Z/0]+[!?A]"
)
_DECORATION = re.compile(r"[-–—=: ]*|[$€£%]|\[[^\d]*\]|\([^\d]*\)")
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    # One per column; all empty if there is no header.
    names: list[str]
    present: bool
    # The position of the first row of data.
    start: int
    # Rows may leave out the columns after this many, which are often empty.
    required: int
    note: str = ""


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def is_comment(row: Sequence[str], width: int) -> bool:
    """An id may start with #, so a row that has the table's shape is not a comment."""
    if not row or not row[0].startswith(("#", "```", "//")):
        return False
    if width == 1:
        return row[0].startswith(("# ", "```", "// ")) or row[0] == "#"
    return not any(row[1:]) or (f"{row[0]} ".startswith(("# ", "// ")) and len(row) != width)


def _extent(row: Sequence[str]) -> int:
    return next((n for n in range(len(row), 0, -1) if row[n - 1]), 0)


def known_names(row: Sequence[str], expected: Expected) -> int:
    return len({key(cell) for cell in row if cell and not cell[0].isdigit()}.intersection(expected.names))


def find_header(rows: Rows, lines: Sequence[int], where: str, expected: Expected) -> Header:
    """`where` is the file's name and the word for its rows, as in "pulls.csv, line"."""
    filled = [n for n, row in enumerate(rows) if any(row)]
    sizes = Counter(len(rows[n]) for n in reversed(filled) if not f"{rows[n][0]} ".startswith(("# ", "```")))
    usual = sizes.most_common(1)[0][0] if sizes else 1
    live = [n for n in filled if not is_comment(rows[n], usual)][:SAMPLE_ROWS]
    if not live:
        return Header([], False, len(rows), 0)
    at = _header_row(rows, live, usual, where, lines, expected)
    body = live if at is None else [n for n in live if n > at]
    if at is None:
        # Titles stand above a table with no header too, but a short row of numbers is damaged data.
        while usual > 1 and len(body) > 1 and _is_title(rows[body[0]]):
            body = body[1:]
    elif len(body) > 1 and usual > 1 and all(_DECORATION.fullmatch(cell) for cell in rows[body[0]]):
        body = body[1:]
    names = [] if at is None else [re.sub(r"^#+ ?(?=\w)", "", rows[at][0]), *rows[at][1:]]
    if names and body and _has_row_names(names, [rows[n] for n in body]):
        names.insert(0, "")
    room = usual if at is None else len(names)
    width = min(room, max([_extent(names), *(_extent(rows[n]) for n in body)]))
    required = next(
        (c for c in range(width, 0, -1) if sum(_extent(rows[n]) >= c for n in body) > 0.9 * len(body)), 1
    )
    top = body[0] if at is None else at
    note = f"Skipped what stands above {where.rpartition(' ')[2]} {lines[top]}." if live[0] < top else ""
    names = (names + [""] * width)[:width]
    return Header(names, at is not None, body[0] if body else top + 1, required, note)


def _is_title(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) == 1 and not any(map(is_value, row))


def _has_row_names(names: Sequence[str], body: Rows) -> bool:
    """R's write.table leaves out the header of its row names."""
    return all(len(row) == len(names) + 1 and row[-1] and row[0] == str(n) for n, row in enumerate(body, 1))


def _header_row(
    rows: Rows, live: list[int], usual: int, where: str, lines: Sequence[int], expected: Expected
) -> int | None:
    tail = [rows[n] for n in live[len(live) // 2 :][:50]]
    numeric = [c for c in range(usual) if 2 * sum(c < len(r) and is_value(r[c]) for r in tail) > len(tail)]

    def is_data(n: int) -> bool:
        row = rows[n]
        return bool(numeric) and 2 * sum(c < len(row) and is_value(row[c]) for c in numeric) >= len(numeric)

    recurs = partial(_recurs, rows, expected)

    def size(n: int) -> int:
        return sum(map(bool, rows[n]))

    widest = max(sum(map(bool, row)) for row in tail)
    full = [
        n
        for n in live[:60]
        if size(n) >= min(2, widest) or (usual == 2 and not rows[n][0]) or _counts_up(rows[n])
    ]
    full = [n for n in full if usual == 1 or not all(map(_DECORATION.fullmatch, rows[n]))]
    # A familiar name marks the header, unless it is a value among others of its kind.
    named = [n for n in full if known_names(rows[n], expected) and (n == full[0] or not is_data(n))]
    named = [n for n in named if not is_data(n) or _has_numbers_for_names(rows[n]) or len(live) == 1]
    for n in sorted(named, key=lambda n: (-known_names(rows[n], expected), -size(n))):
        above = [m for m in full if m < n]
        set_apart = not above or lines[n] - lines[above[-1]] > 1 or n - above[-1] > 1
        labels = all(size(m) < size(n) or rows[m][0].endswith(":") for m in above)
        unlike = sum(map(is_data, above)) < 4 if numeric else len(above) == 1 and not recurs(above[0])
        is_arm = usual == 1 and rows[n][0] in expected.values and rows[n][0] != "arm"
        if (set_apart or labels or unlike) and not is_arm and (numeric or not above or not recurs(n)):
            return n
    first = next(filter(is_data, full), None)
    if first is not None and _is_numbering(
        rows[first], [rows[n] for n in live if n > first], f"{where} {lines[first]}"
    ):
        return first
    above = [n for n in full if n < first] if first is not None else full[:1]
    if not above:
        return None
    n = max(above, key=size) if usual > 1 else above[0]
    has_id = any(cell in expected.values for cell in rows[n] if not is_value(cell))
    if has_id or ((usual == 1 or not numeric) and recurs(n)):
        return None
    if any(map(is_value, rows[n])) and len(rows[n]) < usual:
        raise InputError(f"{where} {lines[n]}: {len(rows[n])} field(s), but the other rows have {usual}")
    return n


def _recurs(rows: Rows, expected: Expected, n: int) -> bool:
    """Whether a cell of row n comes again in its column, other than in a repeat of the whole header."""
    top = rows[n]
    others = [r for r in rows[n + 1 :] if r != top or not known_names(top, expected)]
    return any(cell and c < len(r) and r[c] == cell for r in others for c, cell in enumerate(top[:20]))


def _is_numbering(row: Sequence[str], below: Rows, where: str) -> bool:
    """A data frame with no column names writes 0, 1, 2, ... as its header."""
    if not _counts_up(row):
        return False
    fractions = any("." in cell or "," in cell for other in below for cell in other)
    require(
        not row[0] or len(row) not in ((2,) if fractions else (3, 4)),
        f"{where}: cannot tell whether {', '.join(row)} is the header or data; give the columns names",
    )
    return not row[0] or len(row) > 2


def _has_numbers_for_names(row: Sequence[str]) -> bool:
    """As in `id,2023,2024`. A row of data may start with a word such as action, but hardly with id."""
    names = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    consecutive = len(names) > 1 and names == list(range(names[0], names[0] + len(names)))
    return (
        consecutive
        or _counts_up(row[1:])
        or any(key(cell) == "arm" or key(cell).endswith("id") for cell in row)
    )


def _counts_up(row: Sequence[str]) -> bool:
    cells = list(row[: _extent(row)])
    cells = cells[1:] if cells and not cells[0] else cells
    return bool(cells) and cells == [str(n) for n in range(len(cells))]
