"""The order in which the rounds happened. Each table here has a row per round."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.numbers import try_cast
from ilb.io.tables.table import listed
from ilb.io.tables.times import instants, is_clock, is_date
from ilb.numerics.arrays import Ints


class Timeline(NamedTuple):
    # The sessions' names, and each round's position among them; None if the log is one run.
    sessions: Sequence[str] = ()
    session: Ints | None = None
    # The rounds in the order of play, session by session; None if that is the file's order.
    order: Ints | None = None


def find_times(roles: Roles) -> None:
    """Every column that looks like a time, whether or not it comes to set the order."""
    for column in roles.free("round"):
        if column.key in names.COUNTER | names.STAMP | names.LOOSE_TIME:
            roles.assign(column, "time")
        elif is_date(column) or is_clock(column):
            roles.assign(column, "time", "assumed", "as it has dates or times of day")
    if (own := roles.one("round")) is None:
        return
    # An id such as r17 counts the rounds as well as 17 does.
    times, counted = roles.of("time"), _as_counter(own)
    if counted is not None and (own in times or not times):
        own.cells = counted
        if len(times) < 2 and not roles.one("time", "declared"):
            roles.withdraw("time", times)
            roles.assign(own, "time", "shown", "as it numbers the rounds")
    elif own.is_text and not own.head(1)[0][:1].isdigit() and not is_date(own):
        roles.withdraw("time", [own])
    if not roles.of("time") and not roles.options.file_order:
        roles.table.notes.append(f"{own.label} gives no order, so the rounds keep the order of the file.")


def _as_counter(column: Column) -> pa.ChunkedArray | None:
    """The numbers in ids that have one prefix and few gaps, as hashes do not."""
    texts = column.cells.cast(pa.string())
    parts = pc.extract_regex(texts, r"^(?P<prefix>\D*)(?P<number>\d{1,18})(?:\.0)?$")
    if parts.null_count or pc.count_distinct(pc.struct_field(parts, "prefix")).as_py() > 1:
        return None
    values = pc.struct_field(parts, "number").cast(pa.int64())
    dense = np.ptp(values.to_numpy()) < 10 * len(values)
    return values if dense or column.key in names.COUNTER else None


def firm_times(roles: Roles) -> list[Column]:
    """The time that rests on more than a name, if one does."""
    return roles.of("time", "declared") or roles.of("time", "shown")


def find_order(roles: Roles, timeline: Timeline) -> Timeline:
    """Keeps as times only the columns that set the order, and sorts by them."""
    times, session = roles.of("time"), timeline.session
    telling = names.STAMP | (names.ROUND if session is None else names.COUNTER)
    certain = firm_times(roles) or [column for column in times if column.key in telling]
    certain = [column for column in certain if len(certain) < 2 or not column.is_blank] or certain
    columns = certain or [c for c in times if is_date(c) or is_clock(c) or c.head(1)[0].isdigit()]
    columns = [] if roles.options.file_order else columns
    roles.withdraw("time", [column for column in times if column not in columns])
    for column in set(times) & set(roles.free()):
        roles.assign(column, "ignored", "assumed", "a time that does not set the order")
    together = None if session is None else np.argsort(session, kind="stable")
    keys = [] if all(map(counts_upwards, columns)) else _keys(columns, session, roles.options.date_order)
    if all(_ascends(key if together is None else key[together]) for key in keys):
        return timeline._replace(order=together)
    return timeline._replace(order=_sorted(roles, keys, session, bool(certain)))


def _keys(columns: list[Column], session: Ints | None, date_order: str | None) -> list[NDArray[Any]]:
    """What the rows must ascend in. A column of dates and one of times of day make one key."""
    dates, clocks = list(filter(is_date, columns)), list(filter(is_clock, columns))
    keys = {column: instants(column, column.key in names.ROUND, date_order) for column in columns}
    if len(dates) == len(clocks) == 1:
        keys[dates[0]] = _within(np.unique(keys[dates[0]], return_inverse=True)[1], keys.pop(clocks[0]))
    return [key if session is None else _within(session, key) for key in keys.values()]


def _within(major: Ints, minor: NDArray[Any]) -> Ints:
    return major * len(minor) + np.unique(minor, return_inverse=True)[1]


def _sorted(roles: Roles, keys: list[NDArray[Any]], session: Ints | None, certain: bool) -> Ints:
    table, columns = roles.table, roles.of("time")
    label = listed(column.label for column in columns)
    advice = f"choose with {option('time_column')}, or keep the rows as they are with {option('file_order')}"
    reverse = np.arange(len(table))[::-1]
    reverse = reverse if session is None else reverse[np.argsort(session[::-1], kind="stable")]
    # Ties in a log that runs newest first are newest first too.
    backwards = all(_ascends(key[reverse]) for key in keys)
    if not backwards and not certain:
        table.fail(f"the rows are not in the order of {label}, which may or may not be their time; {advice}")
    if all(map(is_clock, columns)) and len(keys) == 1 and not firm_times(roles):
        table.fail(f"{label} has times of day out of order, and no dates; {advice}")
    order = reverse if backwards else np.lexsort(keys)
    keys = [key[order] for key in keys]
    if not all(map(_ascends, keys)):
        table.fail(f"{label} put the rows in different orders; {advice}")
    table.notes.append(f"The rows were sorted by {label}.")
    if not backwards and (tied := np.logical_and.reduce([key[1:] == key[:-1] for key in keys])).any():
        table.notes.append(
            f"{int(tied.sum()):,} rows share their time with another, and keep the file's order. "
            f"If the file holds several runs of the learner, use {option('session_column')}."
        )
    return order


def counts_upwards(column: Column, strictly: bool = False) -> bool:
    """The usual case, checked piece by piece: a copy of a long column costs more than reading it did."""
    if not column.is_text:
        return False
    last = np.iinfo(np.int64).min
    for chunk in filter(len, column.cells.chunks):
        if (cells := try_cast(chunk, pa.int64())) is None:
            return False
        values = cells.to_numpy()
        if values[0] < last + strictly or np.diff(values).min(initial=1) < strictly:
            return False
        last = values[-1]
    return True


def _ascends(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all())
