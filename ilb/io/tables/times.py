"""Round numbers, dates and times in any common spelling, as numbers that sort as they do."""

import re
import warnings
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.io.tables.ids import ids, row_of
from ilb.io.tables.numbers import first, numbers, numeric_share, try_cast
from ilb.io.tables.table import Column

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_NAMED = rf"^(\w+,? )?(\d\d?\w{{0,2}}[-/ .]+{_MONTH}|{_MONTH}\.?[- ]+\d\d?).*\d\d"
_DATE = re.compile("|".join([_YEAR_FIRST, _YEAR_LAST, _NAMED, r"^\d{8}T\d{4}"]))
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?", re.I)
_ZONE = r"\d:\d\d[\d.:]*( ?[AaPp][Mm])? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)\b"


def is_date(column: Column) -> bool:
    if not column.is_text:
        return bool(pa.types.is_timestamp(column.cells.type) or pa.types.is_date(column.cells.type))
    cells = [cell for cell in column.head(50) if cell]
    return 2 * sum(bool(_DATE.match(cell)) for cell in cells) > len(cells)


def is_clock(column: Column) -> bool:
    """Whether it holds times of day, without dates."""
    if not column.is_text:
        return bool(pa.types.is_time(column.cells.type))
    cells = column.head(50)
    return 2 * sum(bool(_CLOCK.fullmatch(cell)) for cell in cells) > len(cells)


def instants(column: Column, whole: bool = False, date_order: str | None = None) -> NDArray[Any]:
    """`date_order` is "dmy" or "mdy", for dates such as 01/02/2024."""
    cells = column.cells
    if pa.types.is_temporal(cells.type):
        if cells.null_count:
            column.fail(first(cells.is_null()), "is not a time")
        return np.asarray(cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64()))
    if is_clock(column):
        return _seconds(column)
    if not is_date(column):
        if not numeric_share(column):
            column.fail(
                0, "is not a round number, date or time; choose with --time-column, or use --file-order"
            )
        return numbers(column, whole)
    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        if (stamps := try_cast(cells, kind)) is not None:
            return np.asarray(stamps.cast(pa.int64()))
    return _spelled(column, date_order)


def _seconds(column: Column) -> NDArray[Any]:
    texts, codes = ids(column)
    seconds = np.empty(len(texts))
    for n, text in enumerate(texts):
        if not (match := _CLOCK.fullmatch(text.replace("\u202f", " "))):
            column.fail(row_of(codes, n), "is not a time of day")
        hour = int(match[1]) % 12 + 12 * (match[4] in "pP") if match[4] else int(match[1])
        seconds[n] = 3600 * hour + 60 * int(match[2]) + float((match[3] or "0").replace(",", "."))
    return seconds[codes]


def _spelled(column: Column, date_order: str | None) -> NDArray[Any]:
    texts, codes = ids(column)
    cells = pc.utf8_normalize(pa.array(texts), "NFKC")
    cells = pc.replace_substring_regex(cells, r"(:\d\d),(\d)", r"\1.\2")
    zoned = np.asarray(pc.match_substring_regex(cells, _ZONE))
    if zoned.any() and not zoned.all():
        column.fail(row_of(codes, int(np.argmin(zoned))), "has no time zone, though other rows have one")
    if date_order is None and re.match(r"\d\d?\.\d\d?\.\d{4}", texts[0]):
        date_order = "dmy"
    year_last = first(pc.match_substring_regex(cells, _YEAR_LAST))
    orders = [date_order] if date_order else ["dmy", "mdy"] if year_last >= 0 else ["dmy"]
    readings = [_timestamps(cells, order) for order in orders]
    valid = [stamps.asi8 for stamps in readings if not stamps.hasnans]
    if not valid:
        missing = min((stamps.isna() for stamps in readings), key=np.sum)
        column.fail(
            row_of(codes, int(missing.argmax())), "is not a date, or not in the order of the other dates"
        )
    if len(valid) == 2 and (valid[0].argsort(kind="stable") != valid[1].argsort(kind="stable")).any():
        column.fail(
            row_of(codes, int(np.argmax(valid[0] != valid[1]))),
            "may have the day or the month first, which changes the order; use --date-order dmy or "
            "--date-order mdy",
        )
    return valid[0][codes]


def _fits(text: str, form: str) -> bool:
    try:
        datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def _timestamps(cells: pa.Array, order: str) -> pd.DatetimeIndex:
    """NaT for what is no date. The year is moved to the front, or a parser may swap day and month."""
    for pattern, replacement in (
        (r"^(\d\d?[-/.]\d\d?[-/.])([7-9]\d)\b", r"\119\2"),
        (r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\120\2"),
        (_YEAR_LAST, r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2"),
        (_YEAR_FIRST + ",?", r"\1-\2-\3"),
        (r" ?(UTC|GMT)$", "+00:00"),
        (r" ?(UTC|GMT)([-+])", r"\2"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    texts = pd.Index(cells.to_pandas())
    stamps = np.full(len(texts), np.datetime64("NaT", "ns"))
    # A lenient parser would read 2024-13-01 as 13 January, and "May" as a day of this year.
    todo = np.asarray(
        pc.match_substring_regex(cells, rf"^\d{{4}}-(0?[1-9]|1[0-2])-|{_NAMED}|^\d{{8}}T")
    ).copy()
    clocks = ["%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p"]
    days = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
    named = [f"{day} {clock}" for day in days for clock in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")]
    # A fixed format is many times faster than "mixed", which takes what is left.
    for form in ("ISO8601", *(form for form in clocks + named if _fits(texts[0], form)), "mixed"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = pd.to_datetime(texts[todo], format=form, utc=True, errors="coerce")
        parsed = parsed.where((parsed.year > 1677) & (parsed.year < 2262))
        stamps[todo] = parsed.tz_localize(None).as_unit("ns").to_numpy()
        todo &= np.isnat(stamps)
    return pd.DatetimeIndex(stamps)
