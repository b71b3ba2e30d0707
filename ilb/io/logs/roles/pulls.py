"""The roles in a table with a row per round, or per run of one arm."""

import re

import numpy as np
import pyarrow as pa

from ilb.errors import option
from ilb.io.logs.roles import names, vectors
from ilb.io.logs.roles.catalogue import id_key, known_ids
from ilb.io.logs.roles.features import judge
from ilb.io.logs.roles.order import Timeline, find_order, find_times
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.sessions import SHORTEST_MEAN, check_one_learner, find_sessions
from ilb.io.logs.rounds import note_missed
from ilb.io.tables import Column, Table
from ilb.io.tables.ids import grouped, is_unique, labels, mostly_among, row_of
from ilb.io.tables.numbers import MISSING, numeric_share
from ilb.io.tables.table import listed
from ilb.io.tables.times import is_date


def resolve_pulls(roles: Roles, catalogue: Roles | None) -> Timeline:
    table, options = roles.table, roles.options
    if roles.one("available"):
        table.fail(f"{option('available_column')} needs a row per candidate, and {option('chosen_column')}")
    if catalogue:
        for name in options.columns("features"):
            catalogue.table.pick(name, "features")
        roles.withdraw("feature", roles.of("feature"))
    _find_named_arm(roles, catalogue)
    if catalogue and not roles.one("arm"):
        # First, since a feature may be called time or count.
        vectors.find_by_name(roles, catalogue)
    find_times(roles)
    _find_count(roles)
    find_sessions(roles)
    if not roles.one("arm") and not roles.of("feature") and not vectors.find_by_look(roles, catalogue):
        _find_remaining_arm(roles, catalogue)
    _skip_missed(roles, catalogue)
    if not catalogue and roles.of("feature", "declared"):
        judge(roles, roles.of("feature"))
    judge(roles, roles.of("context"), "context")
    if options.columns("categorical") and not (catalogue or roles.of("feature") or roles.of("context")):
        table.fail(f"{option('categorical')} needs features: give {option('arms')} or {option('features')}")
    _leave_out(roles, vectors.remaining(roles))
    timeline = find_order(roles)
    if arm := roles.one("arm"):
        _check_no_totals(roles, arm)
        check_one_learner(roles, arm, timeline.order)
    return timeline


def _check_no_totals(roles: Roles, arm: Column) -> None:
    """A report with each arm's pulls for each day is not in the order of play."""
    times = roles.of("time")
    if not (roles.one("count") and any(map(is_date, times))):
        return
    days, rows = grouped(times + roles.of("session")), len(roles.table)
    if 2 * (days.max() + 1) <= rows == grouped([arm], days).max() + 1:
        roles.table.fail(
            f"each arm has one row for each {times[0].label}, so these look like totals, which have lost the "
            f"order of the pulls; give a row per round, or use {option('file_order')} if each row is a run"
        )


def _find_named_arm(roles: Roles, catalogue: Roles | None) -> None:
    shared = {id_key(catalogue)} - {"", "id", "index", "key"}
    for keys in (names.ARM[0] | (shared & names.ARM[1]), names.ARM[1] | shared):
        if not roles.one("arm") and (found := roles.named(keys, "feature")):
            if len(found) > 1:
                found = [c for c in found if mostly_among(known_ids(catalogue), c.head(2000))] or found
            # Beside arm, arm_name is a label; but chosen_arm may be the pull.
            if all(column.key.startswith("arm") for column in found):
                found = [column for column in found if column.key in ("arm", "armid")] or found
            roles.assign(names.only(found, "hold the pulled arm", "arm_column"), "arm")


def _find_remaining_arm(roles: Roles, catalogue: Roles | None) -> None:
    """With no telling name: the only column left, or the only one with the arms' names in it."""
    table = roles.table
    # A series of counts keeps its ids in the index.
    rest = vectors.remaining(roles) or [c for c in table.columns if c.is_index and roles.one("count")]
    rest = [column for column in rest if column.key not in names.OUTCOME]
    if not (alone := len(rest) == 1):
        # Small whole numbers are ids in many a column that has nothing to do with arms.
        rest = [c for c in rest if not numeric_share(c) and mostly_among(known_ids(catalogue), c.head(2000))]
    if len(rest) != 1 or not (alone or table.headed):
        others = (
            ""
            if table.headed
            else f", {option('count_column')} and {option('time_column')}, by numbers from 1"
        )
        table.fail(
            f"cannot tell which column holds the pulled arm; {table.contents()}. Use {option('arm_column')}"
            + others
            + ("" if catalogue else f", or {option('features')} if the rows are the arm's features")
        )
    (arm,) = rest
    wordy = not (arm.key.isdigit() or arm.key in ("id", "name") or numeric_share(arm))
    if wordy and table.headed and table.separator and len(table.columns) == 1 and not catalogue:
        table.fail(
            f"cannot tell whether {arm.label} is the header or the first pull; "
            f"use {option('arm_column', arm.name)}, or add a first line that says arm"
        )
    if alone:
        roles.assign(arm, "arm", "assumed", "as no other column is left")
    else:
        roles.assign(arm, "arm", "shown", "as it has the ids of the arms table")


def _skip_missed(roles: Roles, catalogue: Roles | None) -> None:
    """NA is an arm only if the arms table has it. Among words, so is none."""
    if (arm := roles.one("arm")) is None:
        return
    (texts, codes), known = labels(arm), set(known_ids(catalogue))
    words = ("none", "nil", "missing") if not numeric_share(arm) else ()
    missed = np.array([bool(MISSING.fullmatch(x)) and x not in known and x not in words for x in texts])
    if not missed.any():
        return
    commonest = int(np.bincount(codes).argmax())
    if words and not (catalogue or missed.all()) and missed[commonest] and texts[commonest].isalpha():
        arm.fail(
            row_of(codes, commonest),
            "is the commonest choice, so it may be an arm and no missed trial; rename it or list it in "
            f"{option('arms')} if it is an arm, or else leave those cells empty",
        )
    note_missed(arm, missed[codes])
    roles.table.select(~missed[codes])


def _find_count(roles: Roles) -> None:
    found = roles.named(names.COUNT) or roles.named(names.LOOSE_COUNT)
    if roles.one("count") or not found:
        return
    column = names.only(found, "hold the number of pulls", "count_column")
    if column.key in names.COUNT:
        return roles.assign(column, "count")
    if sum(not other.is_index for other in roles.free()) > 1:
        roles.table.fail(f"cannot tell whether {column.label} holds each row's number of pulls; {_advice()}")
    roles.assign(column, "count", "assumed", "as no other column is left")


def _advice() -> str:
    return f"use {option('count_column')} if it does, or {option('ignore')} if it does not"


def _leave_out(roles: Roles, unused: list[Column]) -> None:
    """Asks or warns if a column that has no part looks like counts or a context."""
    table, arm = roles.table, roles.one("arm")
    for column in unused:
        roles.assign(column, "ignored", "assumed", "no part was found")
    if arm is None:
        return
    unused = [column for column in unused if column.key not in names.OUTCOME]
    whole = [column for column in unused if all(cell.isdigit() for cell in column.head())]
    guessed = not (roles.one("count") or roles.one("arm", "declared"))
    if whole and guessed and 1 < len(table) < 100_000 and is_unique(arm):
        table.fail(f"each arm appears once, so {whole[0].label} may hold its number of pulls; {_advice()}")
    numeric, arms = [c for c in unused if not names.is_outcome(c) and numeric_share(c) == 1], arm.head(1000)
    varying = [c for c in numeric if len(set(zip(arms, c.head(1000), strict=True))) > len(set(arms))]
    if not varying or roles.of("context"):
        return
    seen = listed(column.label for column in varying)
    advice = f"the learner saw {seen} before it chose, name them with {option('context')}"
    if any(names.CONTEXT.fullmatch(c.key) for c in varying) and not roles.one("arm", "declared"):
        table.fail(f"if {advice}; to read the choices alone, use {option('arm_column', arm.name)}")
    if len(numeric) > 1:
        table.notes.append(f"If {advice}; as it is, each arm has one reward in all rounds.")


def unstacked(roles: Roles) -> Roles | None:
    """A table with a row per session and the columns Choice_1, Choice_2, ..., as a row per round."""
    table, pattern = roles.table, re.compile(r"(?:choice|trial|round|pull)(\d+)")
    rounds = {int(match[1]): c for c in table.columns if (match := pattern.fullmatch(c.key))}
    declared = len(roles.free("session")) < len(table.columns)
    if len(rounds) < SHORTEST_MEAN or declared or table.named(names.ARM[0] | names.ARM[1]):
        return None
    cells = np.array([rounds[n].head(len(table)) for n in sorted(rounds)], object).T.ravel()
    label = next(
        (c for c in table.columns if c not in rounds.values() and not c.is_blank and is_unique(c)), None
    )
    sessions = label.head(len(table)) if label else [str(row + 1) for row in range(len(table))]
    long = Table(table.name, lines=np.repeat(table.places, len(rounds)), unit=table.unit, notes=table.notes)
    long.add("session", 0, pa.array(np.repeat(np.array(sessions, object), len(rounds)), pa.string()))
    long.add("arm", 1, pa.array(cells, pa.string()))
    long.notes.append(f"Read each row as a session of up to {len(rounds):,} choices, one to a column.")
    roles = Roles(long, roles.options)
    for column in long.columns:
        roles.assign(column, column.name, "assumed", "as the columns of choices are numbered")
    return roles
