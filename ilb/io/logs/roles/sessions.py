"""Which rounds belong to one run of the learner. Each table here has a row per round."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.order import Timeline, counts_upwards, firm_times
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, ids, in_order, starts_of
from ilb.io.tables.numbers import numbers, numeric_share
from ilb.io.tables.table import listed
from ilb.numerics.arrays import Ints

# A column called session with fewer rounds to each value marks visits to a site, whose learner carries on.
SHORTEST_MEAN = 5
# How many columns with unfamiliar names are tried as the cause of a restart.
_TRIED = 20


def find_sessions(roles: Roles) -> Timeline:
    """By the user's word, by a round number that starts again, or by a column's name."""
    counters = firm_times(roles) + [column for column in roles.of("time") if column.key in names.COUNTER]
    counter = next(
        (c for c in counters if numeric_share(c) == 1 and not counts_upwards(c, strictly=True)), None
    )
    free = [c for c in roles.free("round") if c is not roles.one("round") and not (c.is_index or c.is_blank)]
    if guessed := not roles.of("session"):
        _guess(roles, free, counter)
    columns = roles.of("session")
    timeline = _numbered(columns)
    if counter is not None:
        _check_one_run_each(roles, counter, timeline.session, [c for c in free if c not in columns])
    if guessed and columns:
        roles.table.notes.append(
            f"Read as {len(timeline.sessions):,} sessions, by {listed(c.label for c in columns)}: the "
            f"learner starts afresh in each. {option('session_column')} or {option('ignore')} overrides that."
        )
    elif not columns and (
        people := [c for c in free if c.key in names.SESSION | names.PERSON and _repeats(c)]
    ):
        roles.table.notes.append(
            f"All rounds were read as one run of one learner. If each value of {people[0].label} has a "
            f"learner of its own, use {option('session_column', people[0].name)}."
        )
    return timeline


def _repeats(column: Column) -> bool:
    cells = column.head(5000)
    return len(set(cells)) < len(cells) and bool(grouped([column]).any())


def _guess(roles: Roles, free: Sequence[Column], counter: Column | None) -> None:
    named = [column for column in free if column.key in names.SESSION and grouped([column]).any()]
    people = [column for column in free if column.key in names.PERSON]
    for columns in (named, *([person, *named] for person in people), people + named):
        if counter and columns and _restarts_with(counter, columns):
            for column in sorted(columns, key=lambda column: column.position):
                roles.assign(column, "session", "shown", f"as {counter.label} starts again with each value")
            return
    named = [c for c in named if len(c.cells) >= SHORTEST_MEAN * (grouped([c]).max() + 1)]
    # In a log of pulls that one clock runs through, these are visits, which one learner serves.
    one_clock = roles.of("time") and counter is None and not roles.of("round")
    for column in [] if one_clock and all(c.key in names.VISIT for c in named) else named:
        roles.assign(column, "session")


def _restarts_with(counter: Column, columns: Sequence[Column]) -> bool:
    """Whether these columns tell apart the rounds that share a number, and mostly count from one start."""
    groups, values = grouped(columns), numbers(counter, whole=True)
    count, rows = groups.max() + 1, len(groups)
    if not 1 < count <= rows / 2 or grouped([counter], groups).max() + 1 < rows:
        return False
    lowest = pd.Series(values).groupby(groups).min()
    return bool(lowest.duplicated(keep=False).mean() > 0.5)


def _check_one_run_each(roles: Roles, counter: Column, session: Ints | None, free: Sequence[Column]) -> None:
    table, values = counter.table, numbers(counter, whole=True)
    session = np.zeros(len(values), np.int64) if session is None else session
    if grouped([counter], session).max() + 1 == len(values):
        return
    order = np.argsort(session, kind="stable")
    steps = np.where(np.diff(session[order]) == 0, np.diff(values[order]), 0)
    # Rounds that share a number and stand together are a batch.
    batches = (steps >= 0).all() or (steps <= 0).all()
    cause = next((c for c in free[:_TRIED] if _restarts_with(counter, [*roles.of("session"), c])), None)
    # A new run counts from the start again, where shuffled batches go back to anywhere.
    restarts = not batches and (values[order][1:][steps < 0] == values.min()).mean() > 0.5
    if cause is None and not (restarts and values[order[0]] == values.min()):
        return
    if cause is not None:
        flag = ",".join(column.name or str(column.position + 1) for column in (*roles.of("session"), cause))
        problem = f"{counter.label} starts again for each value of {cause.label}"
        advice = f"use {option('session_column', flag)}"
    else:
        row = int(order[1:][np.argmax(steps < 0)])
        problem = f"{counter.label} repeats, and goes back in {table.line(row)}"
        advice = f"give them a column, and name it with {option('session_column')}"
    if roles.options.file_order or batches or (cause is None and firm_times(roles)):
        table.notes.append(f"Read as one run, though {problem}. If these are several sessions, {advice}.")
    else:
        table.fail(
            f"{problem}. If these are several sessions, {advice}; if they are one run, use "
            f"{option('file_order')}" + (f" or {option('time_column')}" if cause is None else "")
        )


def _numbered(columns: Sequence[Column]) -> Timeline:
    """In order of name, so that the order of the rows does not matter."""
    if not columns:
        return Timeline()
    groups = grouped(columns)
    firsts = starts_of(groups)
    parts = [np.array(texts, object)[codes[firsts]] for texts, codes in map(ids, columns)]
    sessions, codes = in_order([",".join(values) for values in zip(*parts, strict=True)], groups)
    return Timeline(sessions, codes if groups.any() else None)
