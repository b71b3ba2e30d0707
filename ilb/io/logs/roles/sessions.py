"""Which rounds belong to one run of the learner. Each table here has a row per round."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.order import counts_upwards, firm_times, is_complete, order_evidence
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped
from ilb.io.tables.numbers import numbers
from ilb.io.tables.table import listed
from ilb.io.tables.times import is_date
from ilb.numerics.arrays import Ints

# A column called session with fewer rounds to each value marks visits to a site, whose learner carries on.
SHORTEST_MEAN = 5
# How many columns with unfamiliar names are tried as the cause of a restart.
_TRIED = 20
# A sign test on this many rounds, at this many standard errors: a chance of one in 30,000.
_TESTED, _SHOWN = 100_000, 4


def find_sessions(roles: Roles) -> None:
    """By the user's word, by a round number that starts again, or by people whose rounds stand together."""
    counters = firm_times(roles) + [column for column in roles.of("time") if column.key in names.COUNTER]
    counter = next((c for c in counters if is_complete(c) and not counts_upwards(c, strictly=True)), None)
    free = [c for c in roles.free("round") if c is not roles.one("round") and not (c.is_index or c.is_blank)]
    if guessed := not roles.of("session"):
        _guess(roles, free, counter)
    if counter is not None:
        _check_one_run_each(roles, counter, [column for column in free if column not in roles.of("session")])
    if guessed and (columns := roles.of("session")):
        roles.table.notes.append(
            f"Read as {grouped(columns).max() + 1:,} sessions, by {listed(c.label for c in columns)}: the "
            f"learner starts afresh in each. {option('session_column')} or {option('ignore')} overrides that."
        )
    elif guessed and (people := [c for c in free if c.key in names.SESSION | names.PERSON and _repeats(c)]):
        roles.table.notes.append(
            f"All rounds were read as one run of one learner. If each value of {people[0].label} has a "
            f"learner of its own, use {option('session_column', people[0].name)}."
        )


def check_one_learner(roles: Roles, arm: Column, order: Ints | None) -> None:
    """One learner repeats its last pull at least as often as the older one that it made for this person."""
    if roles.of("session") or roles.of("context") or roles.of("count"):
        return
    people = [c for c in roles.free("ignored") if c.key in names.SESSION | names.PERSON]
    rows = slice(_TESTED) if order is None else order[:_TESTED]
    for person in people:
        pulls = pd.Series(grouped([arm])[rows])
        own = pulls.groupby(grouped([person])[rows]).shift()
        lead = ((pulls == own).astype(int) - (pulls == pulls.shift()))[own.notna()]
        if lead.sum() > _SHOWN * np.sqrt(lead.abs().sum()):
            roles.table.fail(
                f"the pulls follow the history of each {person.label}; use "
                f"{option('session_column', person.name)} if each has a learner of its own, or "
                f"{option('ignore', person.name)} if one learner serves all"
            )


def _repeats(column: Column) -> bool:
    cells = column.head(5000)
    return len(set(cells)) < len(cells) and bool(grouped([column]).any())


def _guess(roles: Roles, free: Sequence[Column], counter: Column | None) -> None:
    named = [column for column in free if column.key in names.SESSION and grouped([column]).any()]
    people = [column for column in free if column.key in names.PERSON]
    for columns in (named, *([person, *named] for person in people), people + named, roles.of("round")[1:]):
        if counter and columns and _restarts_with(counter, columns):
            _check_all_needed(counter, columns)
            for column in sorted(columns, key=lambda column: column.position):
                roles.assign(column, "session", "shown", f"as {counter.label} starts again with each value")
            return
    named = [c for c in named if len(c.cells) >= SHORTEST_MEAN * (grouped([c]).max() + 1)]
    # Where one clock runs through them, these are visits, which one learner serves.
    clocks = [c for c in roles.of("time") if counter is None and order_evidence(c, None)]
    pulls = not roles.of("round")
    for column in [] if clocks and pulls and all(c.key in names.VISIT for c in named) else named:
        roles.assign(column, "session")
    if not named and not any(pulls or column.key in names.STAMP or is_date(column) for column in clocks):
        _guess_people(roles, people or [column for column in free if names.is_id_name(column) and not pulls])


def _guess_people(roles: Roles, people: Sequence[Column]) -> None:
    """Nobody comes back once the next has begun, as in a survey and unlike the users of one system."""
    times = [column for column in roles.of("time") if is_complete(column)]
    order = np.argsort(numbers(times[0], whole=True), kind="stable") if times and people else slice(None)
    for column in sorted(people, key=lambda column: -grouped([column]).max()):
        groups = grouped([column])[order]
        if 0 < groups.max() == np.count_nonzero(np.diff(groups)) < len(groups) / 2:
            return roles.assign(column, "session", "shown", "as the rounds of each value stand together")


def _restarts_with(counter: Column, columns: Sequence[Column]) -> bool:
    """Whether these columns tell apart the rounds that share a number, and mostly count from one start."""
    groups, values = grouped(columns), numbers(counter, whole=True)
    count, rows = groups.max() + 1, len(groups)
    if not 1 < count <= rows / 2 or grouped([counter], groups).max() + 1 < rows:
        return False
    lowest = pd.Series(values).groupby(groups).min()
    return bool(lowest.duplicated(keep=False).mean() > 0.5)


def _check_all_needed(counter: Column, columns: Sequence[Column]) -> None:
    """If each person's rounds are numbered through the blocks, nothing shows that a block is a new start."""
    for block in (column for column in columns if column.key in names.VISIT):
        rest = [column for column in columns if column is not block]
        if rest and _restarts_with(counter, rest) and grouped(rest).max() < grouped(columns).max():
            with_it, without = (
                option("session_column", ",".join(c.name for c in x)) for x in (columns, rest)
            )
            counter.table.fail(
                f"{counter.label} runs on from one {block.label} to the next; use {with_it} if the learner "
                f"starts afresh in each, or {without} if it carries on"
            )


def _check_one_run_each(roles: Roles, counter: Column, free: Sequence[Column]) -> None:
    table, values = counter.table, numbers(counter, whole=True)
    session = grouped(roles.of("session"), np.zeros(len(values), np.int64))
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
    if cause and not (batches or roles.options.file_order or roles.of("session", "declared")):
        return roles.assign(cause, "session", "shown", f"as {counter.label} starts again with each value")
    if cause is not None:
        flag = ",".join(column.name or str(column.position + 1) for column in (*roles.of("session"), cause))
        problem = f"{counter.label} starts again for each value of {cause.label}"
        advice = f"use {option('session_column', flag)}"
    else:
        row = int(order[1:][np.argmax(steps < 0)])
        problem = f"{counter.label} repeats, and goes back in {table.line(row)}"
        advice = f"give them a column, and name it with {option('session_column')}"
    if roles.options.file_order or (cause is None and firm_times(roles)):
        table.notes.append(f"Read as one run, though {problem}. If these are several sessions, {advice}.")
    else:
        table.fail(
            f"{problem}. If these are several sessions, {advice}; if they are one run, use "
            f"{option('file_order')}" + (f" or {option('time_column')}" if cause is None else "")
        )
