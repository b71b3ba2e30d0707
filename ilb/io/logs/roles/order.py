"""The order in which the rounds happened. Each table here has a row per round."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, ids, in_order, labels, refuse_lookalikes, starts_of
from ilb.io.tables.numbers import MISSING, numbers, numeric_share, try_cast
from ilb.io.tables.table import listed
from ilb.io.tables.times import DAYS, instants, is_clock, is_date, repeated_hours
from ilb.numerics.arrays import Ints

# A clock with a few late rows steps one way more often than this. Durations do so half of the time.
_MOSTLY_ONE_WAY = 0.9
# As seconds since 1970 this is 1973, and as milliseconds of a duration, more than a day.
_EPOCH = 1e8


class Timeline(NamedTuple):
    # The sessions' names, and each round's position among them; None if the log is one run.
    sessions: Sequence[str] = ()
    session: Ints | None = None
    # The rounds in the order of play, session by session; None if that is the file's order.
    order: Ints | None = None
    # The file's own number for each round, in the file's order.
    numbers: Sequence[int] | Ints | None = None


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


def is_complete(column: Column) -> bool:
    """Whether every cell is a number."""
    if numeric_share(column) < 1 or column.cells.null_count:
        return False
    plain = not column.is_text or counts_upwards(column)
    return plain or not any(map(MISSING.fullmatch, labels(column)[0]))


def order_evidence(column: Column, session: Ints | None) -> str:
    """What shows it to be a clock or a counter. Nothing does for a duration, such as a reaction time."""
    if is_date(column) or is_clock(column):
        return "as it has dates or times of day"
    if counts_upwards(column):
        return "as it rises through the file"
    if not is_complete(column):
        return ""
    values = numbers(column, column.key in names.ROUND)
    session = np.zeros(len(values), np.int64) if session is None else session
    rounds = pd.Series(values).groupby(session)
    steps = rounds.diff().dropna()
    if max((steps >= 0).mean(), (steps <= 0).mean()) > _MOSTLY_ONE_WAY and (steps != 0).mean() < 2 * abs(
        np.sign(steps).mean()
    ):
        return "as it runs one way through the file"
    is_day = column.key not in names.DURATION and DAYS[0] < values.min() <= values.max() < DAYS[1]
    if is_day or values.min() > _EPOCH:
        return "as its numbers are dates"
    distinct, spans, counter = rounds.nunique(), rounds.max() - rounds.min() + 1, column.key in names.COUNTER
    once = distinct.sum() == len(values) and (counter or spans.sum() <= 2 * len(values))
    batches = counter and values.min() <= 1 and (distinct == spans).all()
    return "as it numbers the rounds" if (once or batches) and not (values % 1).any() else ""


def find_order(roles: Roles) -> Timeline:
    """Keeps as times only the columns that set the order, and sorts by them."""
    timeline = _sessions(roles)
    session = timeline.session
    shown, certain = _choose_times(roles, session)
    together = None if session is None else np.argsort(session, kind="stable")
    keys = [] if all(map(counts_upwards, shown)) else _keys(roles, list(shown), session)
    ordered = all(_ascends(key if together is None else key[together]) for key in keys)
    order = together if ordered else _sorted(roles, keys, session, certain)
    for column in roles.of("time", "assumed"):
        roles.withdraw("time", [column])
        roles.assign(column, "time", "shown", shown[column])
    return timeline._replace(order=order, numbers=_round_numbers(roles))


def _sessions(roles: Roles) -> Timeline:
    """In order of name, so that the order of the rows does not matter."""
    if not (columns := roles.of("session")):
        return Timeline()
    for column in [] if roles.one("session", "declared") else columns:
        refuse_lookalikes(column, "session_column")
    groups, named = grouped(columns), [ids(column, markers=True) for column in columns]
    firsts = starts_of(groups)
    parts = [np.array(texts, object)[codes[firsts]] for texts, codes in named]
    sessions, codes = in_order([",".join(values) for values in zip(*parts, strict=True)], groups)
    return Timeline(sessions, codes if groups.any() else None)


def _choose_times(roles: Roles, session: Ints | None) -> tuple[dict[Column, str], bool]:
    """The columns that set the order with their evidence, and whether their names allow a new order."""
    times, firm = roles.of("time"), firm_times(roles)
    shown = {
        c: "" if firm else order_evidence(c, session) for c in firm or times if not roles.options.file_order
    }
    telling = names.STAMP | (names.ROUND if session is None else names.COUNTER)
    doubtful = [column for column, why in shown.items() if not (why or firm or column.is_blank)]
    shown = {column: why for column, why in shown.items() if why or firm}
    certain = {column: why for column, why in shown.items() if firm or column.key in telling}
    for column in [] if certain else doubtful:
        if column.key in telling - names.DURATION:
            instants(column)
            roles.table.fail(
                f"{column.label} is out of order, and is not plainly a clock or a counter; {_advice()}"
            )
    shown = certain or shown
    roles.withdraw("time", [column for column in times if column not in shown])
    for column in (column for column in roles.free() if column in times):
        why = f"it is no clock or counter, and may be a duration; {option('time_column')} sorts by it"
        roles.assign(column, "ignored", "shown", why if column in doubtful else "it does not set the order")
    return shown, bool(certain)


def _round_numbers(roles: Roles) -> Sequence[int] | Ints | None:
    for column in (c for c in roles.of("time") if c.key not in names.STAMP and c.name != "row"):
        ends = [str(column.cells[n]) for n in (0, -1)]
        dense = all(map(str.isdecimal, ends)) and int(ends[1]) - int(ends[0]) + 1 == len(column.cells)
        # A long log's counter is not worth its memory.
        if dense and counts_upwards(column, strictly=True):
            return range(int(ends[0]), int(ends[1]) + 1)
        if is_complete(column) and not ((values := numbers(column, whole=True)) % 1).any():
            return values.astype(np.int64)
    return None


def _advice() -> str:
    return f"choose with {option('time_column')}, or keep the rows as they are with {option('file_order')}"


def _as_flags(roles: Roles) -> str:
    return " ".join(option("time_column", c.name or str(c.position + 1)) for c in roles.of("time"))


def _keys(roles: Roles, columns: list[Column], session: Ints | None) -> list[NDArray[Any]]:
    """What the rows must ascend in. A column of dates and one of times of day make one key."""
    dates, clocks = list(filter(is_date, columns)), list(filter(is_clock, columns))
    keys = {c: instants(c, c.key in names.ROUND, roles.options.date_order) for c in columns}
    if len(dates) == len(clocks) == 1:
        day, clock = keys[dates[0]], keys.pop(clocks[0])
        plain = day.dtype.kind == "M" and (day == day.astype("M8[D]")).all()
        keys[dates[0]] = day + clock if plain else _within(np.unique(day, return_inverse=True)[1], clock)
    ask = len(keys) == 1 and not roles.one("time", "declared")
    found = [key if "utc" in c.key else _unfolded(roles, key, session, ask) for c, key in keys.items()]
    return [key if session is None else _within(session, key) for key in found]


def _unfolded(roles: Roles, times: NDArray[Any], session: Ints | None, ask: bool) -> NDArray[Any]:
    """Local clocks go back when summer time ends. If nothing else is out of order, the rows' order holds."""
    if _ascends(times) or np.isnat(hours := repeated_hours(times)).all():
        return times
    rounds = pd.DataFrame({"session": 0 if session is None else session, "hour": hours, "time": times})
    before = rounds.groupby("session").shift()
    for direction, turns in ((1, rounds["time"] < before["time"]), (-1, rounds["time"] > before["time"])):
        inside = (rounds["hour"] == before["hour"])[turns].all()
        if inside and not rounds[turns].duplicated(["session", "hour"]).any():
            return direction * np.arange(len(times)) if turns.any() else times
    if ask and (unclear := rounds.groupby(["session", "hour"])["time"].transform("nunique") > 1).any():
        roles.table.fail(
            "the rows are out of order, and this time has no zone and lies in an hour that comes twice where "
            f"summer time ends; add the zone, as in 02:30+01:00, or sort as written with {_as_flags(roles)}",
            int(unclear.argmax()),
        )
    return times


def _within(major: Ints, minor: NDArray[Any]) -> Ints:
    return major * len(minor) + np.unique(minor, return_inverse=True)[1]


def _sorted(roles: Roles, keys: list[NDArray[Any]], session: Ints | None, certain: bool) -> Ints:
    table, columns = roles.table, roles.of("time")
    label = listed(column.label for column in columns)
    reverse = np.arange(len(table))[::-1]
    reverse = reverse if session is None else reverse[np.argsort(session[::-1], kind="stable")]
    # Ties in a log that runs newest first are newest first too.
    backwards = all(_ascends(key[reverse]) for key in keys)
    if not backwards and not certain:
        table.fail(
            f"the rows are not in the order of {label}, which may or may not be their time; {_advice()}"
        )
    if all(map(is_clock, columns)) and len(keys) == 1 and not firm_times(roles):
        table.fail(f"{label} has times of day out of order, and no dates; {_advice()}")
    order = reverse if backwards else np.lexsort(keys)
    keys = [key[order] for key in keys]
    if not all(map(_ascends, keys)):
        table.fail(f"{label} put the rows in different orders; {_advice()}")
    table.notes.append(
        f"The rows were sorted by {label}; {option('file_order')} keeps the order of the file."
    )
    if not backwards:
        _check_ties(roles, np.logical_and.reduce([key[1:] == key[:-1] for key in keys]), order)
    return order


def _check_ties(roles: Roles, tied: NDArray[np.bool_], order: Ints) -> None:
    """Rows of one time that lay apart in the file have lost their order. Those of one round never had one."""
    moment = np.concatenate(([0], np.cumsum(~tied)))
    lost = np.isin(moment, moment[1:][tied & (np.diff(order) != 1)])
    if not lost.any() or any(column.key in names.COUNTER for column in roles.of("time")):
        return
    problem = f"{lost.sum():,} rows share their time with others that lay elsewhere in the file"
    if lost.mean() > 1 - _MOSTLY_ONE_WAY and not roles.one("time", "declared"):
        roles.table.fail(
            f"{problem}, so their order is unknown. Add a finer time or a round number; or use "
            f"{_as_flags(roles)} if the file has the rows of each time in order, or "
            f"{option('session_column')} if it holds several runs of the learner"
        )
    roles.table.notes.append(f"{problem}. They keep the file's order.")


def counts_upwards(column: Column, strictly: bool = False) -> bool:
    return column.is_text and column.once(_least_step) >= strictly


def _least_step(column: Column) -> int:
    """−1 unless all are whole numbers. Piece by piece, as a copy of a long column is costly."""
    least, last = 1, np.empty(0, np.int64)
    for chunk in filter(len, column.cells.chunks):
        if least < 0 or (cells := try_cast(chunk, pa.int64())) is None:
            return -1
        values = np.append(last, cells.to_numpy())
        least, last = int(np.diff(values).min(initial=least)), values[-1:]
    return least


def _ascends(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all())
