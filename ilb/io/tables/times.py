"""Round numbers, dates and times in any common spelling, as numbers that sort as they do."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from ilb.errors import option
from ilb.io.tables.ids import ids, row_of
from ilb.io.tables.numbers import first, numbers, numeric_share, try_cast
from ilb.io.tables.table import Column

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_NAMED = rf"(\w+,? )?(\d\d?\w{{0,2}}[-/ .]+{_MONTH}|{_MONTH}\.?[- ]+\d\d?).*\d\d"
_DATE = re.compile(rf"\d{{4}}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)\b|{_NAMED}|\d{{8}}T\d{{4}}")
_CLOCK = re.compile(r"\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?\s?([ap]\.?m\.?)?", re.I)
_ZONE = re.compile(r"\d(:\d\d|T\d{4})[\d.:]* ?(Z|UTC|GMT|[-+]\d\d)")
# pandas guesses no format with a year of two digits, and few with AM and PM.
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S,%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
_DATES = [
    *(
        mark.join((*days, year))
        for days in (("%d", "%m"), ("%m", "%d"))
        for year in ("%Y", "%y")
        for mark in "/-."
    ),
    *("%Y-%m-%d", "%Y/%m/%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_STAMPS = [*_DATES, *(date + gap + clock for date in _DATES for gap in (" ", ", ") for clock in _CLOCKS)]
# The formats that each date order rules out. With none given, 01.02.2024 has the day first.
_RULED_OUT = {"dmy": r"%m.%d", "mdy": r"%d.%m", None: r"%m\.%d\.%Y"}
# A spreadsheet's numbers for the years 1970 and 2100.
DAYS = (25_569, 73_051)
# One for each rule by which summer time ends, or ended, in a populous place.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Africa/Cairo", "Africa/Casablanca"),
    *("Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran", "Australia/Sydney", "Pacific/Auckland"),
    *("America/New_York", "America/Mexico_City", "America/Havana", "America/Santiago", "America/Sao_Paulo"),
)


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
    """Dates with no zone come as datetime64, times of day as timedelta64, and the rest as numbers.

    `date_order` is "dmy" or "mdy", for dates such as 01/02/2024.
    """
    cells = column.cells
    if pa.types.is_temporal(cells.type):
        if cells.null_count:
            column.fail(first(cells.is_null()), "is not a time")
        if is_clock(column):
            return np.asarray(cells.cast(pa.time64("ns")).cast(pa.int64())).view("m8[ns]")
        return np.asarray(cells.cast(pa.int64()) if getattr(cells.type, "tz", None) else cells)
    if is_clock(column):
        stamps = _parsed(column, _CLOCKS)
        return stamps - stamps.astype("M8[D]")
    if not is_date(column):
        if not numeric_share(column):
            column.fail(
                0,
                f"is not a round number, date or time; choose with {option('time_column')}, or use "
                f"{option('file_order')}",
            )
        return numbers(column, whole)
    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        if (stamps := try_cast(cells, kind)) is not None:
            return np.asarray(stamps.cast(pa.int64()) if kind.tz else stamps)
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(column.head(1)[0], day_first) for day_first in (True, False)]
    formats = ["ISO8601", *_STAMPS, *filter(None, guesses)]
    return _parsed(
        column, [form for form in formats if not re.match(rf"%Y.?%d|{_RULED_OUT[date_order]}", form)]
    )


def _parsed(column: Column, formats: Sequence[str]) -> NDArray[Any]:
    """All rows are read in one format, so that day and month cannot change places between them."""
    texts, codes = ids(column)
    zoned = [bool(_ZONE.search(text)) for text in texts]
    if any(zoned) and not all(zoned):
        column.fail(row_of(codes, zoned.index(False)), "has no time zone, though other rows have one")
    parse = partial(pd.to_datetime, utc=True, errors="coerce")
    fitting = [form for form in dict.fromkeys(formats) if parse(texts[0], format=form) is not pd.NaT]
    readings = [parse(texts, format=form) for form in fitting]
    if not (valid := [stamps.tz_convert(None).to_numpy() for stamps in readings if not stamps.hasnans]):
        missing = min((stamps.isna() for stamps in readings), key=np.sum, default=[True])
        column.fail(
            row_of(codes, int(np.argmax(missing))),
            "is not a date or time that ilb reads, or is not spelled as the first; write all as "
            f"2024-01-31 13:05, or use {option('file_order')}",
        )
    for other in valid[1:]:
        if (valid[0].argsort(kind="stable") != other.argsort(kind="stable")).any():
            column.fail(
                row_of(codes, int(np.argmax(valid[0] != other))),
                "may have the day or the month first, which changes the order; use "
                f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}",
            )
    return valid[0][codes].view(np.int64) if any(zoned) else valid[0][codes]


def repeated_hours(times: NDArray[Any]) -> NDArray[np.datetime64]:
    """Of each of these instants, its hour if local clocks show that hour twice somewhere; else NaT."""
    if times.dtype.kind == "f" and DAYS[0] < times.min() <= times.max() < DAYS[1]:
        times = pd.to_datetime(times, unit="D", origin="1899-12-30").round("ms").to_numpy()
    elif times.dtype.kind == "i" and 1970 <= times.min() // 10**10 <= times.max() // 10**10 < 2100:
        times = pd.to_datetime(times.astype(str), format="%Y%m%d%H%M%S", errors="coerce").to_numpy()
    if times.dtype.kind != "M":
        return np.full(len(times), "NaT", "M8[s]")
    codes, hours = pd.factorize(pd.DatetimeIndex(times.astype("M8[h]")), use_na_sentinel=False)
    # Placeholders such as 9999-12-31 overflow in a zone.
    hours = hours.where((hours.year >= 1970) & (hours.year < 2100))
    twice = [hours.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna() for zone in _ZONES]
    return hours.where(np.any(twice, axis=0)).to_numpy()[codes]
