"""From resolved roles to a log. Nothing here guesses what a column is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilb.errors import option
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import MAX_ROUNDS, Demonstration
from ilb.io.logs.arms import Arms, arms_in_rows, independent, read_arms
from ilb.io.logs.features import CONSTANT, Features, check_offers, encode, values_of
from ilb.io.logs.log import Log
from ilb.io.logs.roles.order import Timeline
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.resolve import Resolution
from ilb.io.logs.rounds import LongRounds, round_name
from ilb.io.tables import Table
from ilb.io.tables.ids import labels
from ilb.io.tables.numbers import MISSING, numbers
from ilb.io.tables.table import listed, quoted
from ilb.numerics.arrays import Floats, Ints


def build(resolution: Resolution) -> Log:
    roles, catalogue, timeline, rounds = resolution
    table, long = roles.table, rounds is not None
    if long and not roles.one("arm") and (catalogue or roles.of("context")):
        table.fail(f"cannot tell which column has the candidates' ids; name it with {option('arm_column')}")
    in_rows = not long and not catalogue and roles.of("feature")
    arms = arms_in_rows(roles) if in_rows else read_arms(roles, catalogue)
    context = encode(roles, "context")
    if alone := not (catalogue or roles.of("feature") or context.names):
        if arms is None:
            table.fail(f"no column has the candidates' features or ids; {table.contents()}")
        arms = arms._replace(features=independent(roles, arms))
    outcomes = _outcomes(roles, timeline, rounds)
    if rounds is not None:
        decisions, offered = _from_candidates(roles, rounds, timeline, arms, context)
        sessions = list(timeline.sessions)
    else:
        assert arms is not None
        decisions, offered, sessions = _from_pulls(roles, timeline, arms, context)
    notes = [f"{'Log' if long else 'Pulls'}: {note}" for note in roles.notes() + table.notes]
    notes += [f"Arms: {note}" for note in catalogue.notes() + catalogue.table.notes] if catalogue else []
    return Log(
        decisions,
        arms.ids if arms else [],
        offered.names,
        offered.levels,
        alone,
        (catalogue or roles).table.name,
        notes,
        sessions,
        context.names,
        roles.entries,
        catalogue.entries if catalogue else [],
        outcomes,
        None if roles.one("count") else _played(timeline.numbers, timeline),
    )


def _played(values: Any, timeline: Timeline) -> Any:
    """From the file's order of the rounds to the order of play."""
    return values if values is None or timeline.order is None else np.asarray(values)[timeline.order]


def _outcomes(roles: Roles, timeline: Timeline, rounds: LongRounds | None) -> dict[str, Floats]:
    """Those that the user named, as they stand on the chosen rows, with NaN where there is no value."""
    found = {}
    for name in roles.options.columns("outcomes"):
        if roles.one("count"):
            roles.table.fail(f"{option('outcomes')} needs a row for each round, and not counts of pulls")
        rows = np.arange(len(roles.table)) if rounds is None else np.flatnonzero(rounds.chosen)
        rows = rows if rounds is None else rows[np.argsort(rounds.groups[rows])]
        (column,) = roles.table.take(rows, [roles.table.pick(name, "outcomes")]).columns
        texts, codes = labels(column)
        known = np.array([not MISSING.fullmatch(text) for text in texts])[codes]
        if not known.any():
            roles.table.fail(f"{column.label} has no value for any choice")
        column.table.select(known)
        values = np.full(len(rows), np.nan)
        values[known] = values_of(column)
        found[column.name or name] = _played(values, timeline)
    return found


def _from_pulls(
    roles: Roles, timeline: Timeline, arms: Arms, context: Features
) -> tuple[Decisions, Features, list[str]]:
    """A table with a row per round, or per run of one arm. Sessions without a pull drop out."""
    table, counts = roles.table, _counts(roles, arms.of_rows)
    # The text of a long log is larger than all that follows.
    for column in table.columns:
        column.cells = column.cells.slice(0, 0).combine_chunks()
    table.lines = None

    rows: Ints | slice = slice(None) if timeline.order is None else timeline.order
    if counts is not None and not counts.all():
        rows = np.arange(len(counts))[rows][counts[rows] > 0]
    pulled, counts = arms.of_rows[rows], None if counts is None else counts[rows]
    session, names = None, list(timeline.sessions)
    if timeline.session is not None:
        present, session = np.unique(timeline.session[rows], return_inverse=True)
        names = [names[n] for n in present]
    if arms.features and not context.names:
        return _one_offer(arms.features.matrix, pulled, counts, session), arms.features, names
    size = len(arms.ids)
    check_offers(table, len(pulled) * size, size * len(context.names))
    items, offsets = np.tile(np.arange(size), len(pulled)), np.arange(len(pulled) + 1) * size
    context = context.rows(rows).rows(np.repeat(np.arange(len(pulled)), size))
    offered = _joined(table, [_per_arm(table, context, arms.ids, items)], arms, items)
    decisions = Decisions(offered.matrix, offsets, pulled, counts=counts, session=session, items=items)
    return decisions, offered, names


def _counts(roles: Roles, pulled: Ints) -> Ints | None:
    if (column := roles.one("count")) is None:
        return None
    table, values = roles.table, numbers(column, whole=True)
    if (bad := (values < 0) | (values != np.rint(values)) | (values > MAX_ROUNDS)).any():
        column.fail(int(bad.argmax()), "is not a number of pulls: a whole number from 0 to 2^62")
    if not values.any():
        table.fail(f"every count in {column.label} is 0")
    if values.sum(dtype=float) > MAX_ROUNDS:
        table.fail(f"the counts in {column.label} add up to more than 2^62, the limit")
    if not roles.one("count", "declared") and _is_running(values[:1000], pulled[:1000]):
        table.fail(
            f"{column.label} looks like a running total, not each row's number of pulls; "
            f"use {option('ignore')} if it is one, or {option('count_column')} if it is not"
        )
    if 2 < len(pulled) == np.count_nonzero(np.bincount(pulled)):
        table.notes.append(
            "Each arm has one row, which was read as its pulls in a row. If these are totals, the order "
            "of the pulls is lost, and with it most of what a log can tell."
        )
    return values.astype(np.int64, copy=False)


def _is_running(counts: Ints, pulled: Ints) -> bool:
    """Whether the counts go up by one with every row, or with every row of the same arm."""
    order = np.argsort(pulled, kind="stable")
    steps = np.diff(counts[order])[np.diff(pulled[order]) == 0]
    return any(len(step) >= 10 and (step == 1).all() for step in (np.diff(counts), steps))


def _from_candidates(
    roles: Roles, rounds: LongRounds, timeline: Timeline, arms: Arms | None, context: Features
) -> tuple[Decisions, Features]:
    table, own, number, session = roles.table, encode(roles), rounds.groups, timeline.session
    if timeline.order is not None:
        number, session = (
            np.argsort(timeline.order)[number],
            None if session is None else session[timeline.order],
        )
    # Candidates get an order of their own, so that the order of the rows does not matter.
    within = arms.of_rows if arms else own.matrix @ np.sqrt(np.arange(len(own.names)) + np.pi)
    order = np.lexsort((within, number))
    offered, items, count = own.rows(order), None, len(arms.ids) if arms else 0
    del own
    if arms:
        items = arms.of_rows[order].astype(np.int64)
        _check_distinct(roles, (np.diff(number[order]) == 0) & (np.diff(items) == 0), order)
        offered = _joined(
            table, [_per_arm(table, context.rows(order), arms.ids, items), offered], arms, items
        )
    offsets = np.concatenate(([0], np.cumsum(np.bincount(number))))
    offered = _varying(table, offered, offsets, keep=count * len(context.names))
    chosen, chances = np.flatnonzero(rounds.chosen[order]) - offsets[:-1], None
    if logged := roles.one("probability"):
        chances = np.minimum(numbers(logged) if logged.is_text else logged.cells.to_numpy(), 1.0)[order]
    matrix = offered.matrix
    complete = chances is None and len(matrix) == count * len(chosen)
    if complete and (matrix.reshape(len(chosen), count, -1) == matrix[:count]).all():
        return _one_offer(matrix[:count], chosen, None, session), offered
    return Decisions(matrix, offsets, chosen, session=session, items=items, probabilities=chances), offered


def _check_distinct(roles: Roles, repeats: np.ndarray, order: Ints) -> None:
    if repeats.any():
        first, second = order[repeats.argmax() :][:2]
        roles.of("arm")[0].fail(
            second,
            f"is offered twice in {round_name(roles, second)}: {roles.table.line(first)} has it too. "
            f"If it is no candidate's id, name that column with {option('arm_column')}",
        )


def _one_offer(arms: Floats, pulled: Ints, counts: Ints | None, session: Ints | None) -> Decisions:
    """The same arms in every round. A `Demonstration`, unless there are several sessions."""
    changes = pulled[1:] != pulled[:-1]
    if session is not None:
        changes |= session[1:] != session[:-1]
    starts = np.flatnonzero(np.concatenate(([True], changes)))
    counts = np.diff(starts, append=len(pulled)) if counts is None else np.add.reduceat(counts, starts)
    if session is None:
        return Demonstration(arms, pulled[starts], counts)
    offer = np.zeros(len(starts), np.int64)
    return Decisions(
        arms, [0, len(arms)], pulled[starts], offer=offer, counts=counts, session=session[starts]
    )


def _per_arm(table: Table, context: Features, ids: Sequence[str], items: Ints) -> Features:
    """Each row has its context in the block of its arm, and zeros elsewhere."""
    rows, width = context.matrix.shape
    check_offers(table, rows, width * len(ids))
    matrix = np.zeros((rows, len(ids), width))
    matrix[np.arange(rows), items] = context.matrix
    names = [f"{arm}:{feature}" for arm in ids for feature in context.names]
    return Features(matrix.reshape(rows, len(names)), names, context.levels)


def _joined(table: Table, parts: list[Features], arms: Arms, items: Ints) -> Features:
    """These parts, and then those features of each row's arm that the log does not have itself."""
    names = [name for part in parts for name in part.names]
    if arms.features:
        known = arms.features.columns([name not in names for name in arms.features.names])
        names += known.names
        check_offers(table, len(items), len(names))
        parts = [*parts, known.rows(items)]
    check_offers(table, len(items), len(names))
    blocks = [part.matrix for part in parts if part.names]
    levels = {name: values for part in parts for name, values in part.levels.items()}
    return Features(blocks[0] if len(blocks) == 1 else np.hstack(blocks), names, levels)


def _varying(table: Table, offered: Features, offsets: Ints, keep: int) -> Features:
    """Without the features that are equal throughout every offer. The first `keep` stay, being blocks."""
    inside = np.ones(len(offered.matrix) - 1, bool)
    inside[offsets[1:-1] - 1] = False
    varies = ((offered.matrix[1:] != offered.matrix[:-1]) & inside[:, None]).any(axis=0)
    varies[:keep] = True
    if varies.all():
        return offered
    idle = listed(quoted(name) for name, used in zip(offered.names, varies, strict=True) if not used)
    if not varies.any():
        table.fail(f"no feature varies within an offer, so none can explain a choice: {idle}")
    table.notes.append(f"Ignored {idle}: {CONSTANT.format(option('context'))}.")
    return offered.columns(varies.tolist())
