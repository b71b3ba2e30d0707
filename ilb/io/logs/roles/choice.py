"""Which grouping of a table into rounds is the right one, if any. Names only break ties."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.structure import MOSTLY, Grouping, groupings, is_distinct
from ilb.io.logs.rounds import is_flag, marked_rows
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, labels
from ilb.io.tables.table import listed, quoted

# Evidence is minus the log of a chance. One in a million leaves one in a thousand after a thousand tries.
_SHOWN = 14
# One in 400, which nine rounds of two candidates reach: enough to ask.
_SUSPECTED = 6


def find_groupings(roles: Roles) -> list[Grouping]:
    """The best readings of a table as one with a row per candidate. Usually one, or none."""
    declared, best = roles.one("chosen"), dict[Any, Grouping]()
    for found in groupings(roles, (declared and roles.coding(declared, "chosen")) or None):
        known = best.get((found.chosen, found.mark))
        if _is_possible(roles, found) and (known is None or found.share > known.share):
            best[found.chosen, found.mark] = found
        if known and known.share > 0.99 and _hint(roles, known) and found.keys != known.keys:
            break
    preferences: tuple[Callable[[Grouping], float], ...] = (
        lambda grouping: grouping.share > MOSTLY,
        lambda grouping: _hint(roles, grouping),
        lambda grouping: not grouping.fixed,
        lambda grouping: isinstance(grouping.mark, str),
        lambda grouping: grouping.share,
        lambda grouping: grouping.affirms,
    )
    top = max(([prefers(grouping) for prefers in preferences] for grouping in best.values()), default=None)
    return [grouping for grouping in best.values() if [prefers(grouping) for prefers in preferences] == top]


def _hint(roles: Roles, grouping: Grouping) -> int:
    """2 if the column is declared or named as a flag of choice is, 1 if its name may also be an arm's."""
    column = grouping.chosen
    beside_ids = column.key == "choice" and (roles.one("arm") or roles.named(names.ARM[0] | names.CANDIDATE))
    return (
        2
        if column in roles.of("chosen") or column.key in names.CHOSEN or beside_ids
        else names.is_choice(column)
    )


def _is_possible(roles: Roles, grouping: Grouping) -> bool:
    hint = _hint(roles, grouping)
    # Every column of candidates has a value in the same place of each round, and that marks no choice.
    if grouping.fixed and not grouping.affirms:
        return False
    if grouping.share > MOSTLY and hint:
        return True
    # Familiar names are trusted, so that a broken round is reported with its line.
    familiar = roles.one("time") or grouping.keys[0].key in names.COUNTER | names.OFFER | names.STAMP
    if hint == 2 and familiar and grouping.affirms and (grouping.share or isinstance(grouping.mark, str)):
        return True
    return (grouping.evidence if grouping.share > MOSTLY else grouping.never_two) > _SUSPECTED


def is_shown(roles: Roles, grouping: Grouping) -> bool:
    """Whether the rows leave no doubt that these are rounds."""
    if grouping.share <= MOSTLY:
        return False
    if _hint(roles, grouping):
        return True
    return grouping.evidence > _SHOWN and not grouping.fixed and not _repeated_arm(roles, grouping)


def _repeated_arm(roles: Roles, grouping: Grouping) -> Column | None:
    """A column named as a pulled arm is, whose values recur within a group, as candidates do not."""
    arms = roles.of("arm") or roles.named(names.ARM[0] | names.ARM[1] - names.OFFER)
    groups = grouped(grouping.keys)
    repeated = [column for column in arms if not is_distinct(column, groups, MOSTLY)]
    return repeated[0] if arms and len(repeated) == len(arms) else None


def adopt(roles: Roles, found: list[Grouping]) -> bool:
    """Gives the round and the choice their roles, or asks. False for a table of pulls."""
    if not found:
        _check_no_flag(roles)
        return False
    table, best = roles.table, found[0]
    if not is_shown(roles, best) and _hint(roles, best) < 2:
        if _repeated_arm(roles, best) and (roles.one("arm") or best.fixed or best.share <= MOSTLY):
            return False
        table.fail(
            f"it looks like a table with a row per candidate, as {best.chosen.label} marks one row for each "
            f"{best.keys[0].label}; use {option('chosen_column', best.chosen.name)} if that is the choice, "
            f"or {option('ignore', best.chosen.name)} if each row is a pull"
        )
    groups = grouped(best.keys)
    rows = [marked_rows(grouping.chosen, grouping.mark, groups) for grouping in found] if found[1:] else []
    if any((other != rows[0]).any() for other in rows):
        ways = [f"{g.chosen.name}={g.mark}" if not g.affirms else g.chosen.name for g in found]
        table.fail(
            f"{listed(map(quoted, dict.fromkeys(ways)))} could each mark the chosen candidate; choose one, "
            f"as in {option('chosen_column', ways[0])}"
        )
    if roles.one("count"):
        table.fail(f"it has a row per candidate, so {option('count_column')} does not apply")
    if isinstance(best.mark, Column):
        roles.assign(best.chosen, "chosen", "shown", f"as it names one {best.mark.label} of each round")
        roles.assign(best.mark, "arm", "shown", f"as {best.chosen.label} names one of its values")
    else:
        mark = "marked" if best.affirms else quoted(best.mark)
        roles.assign(best.chosen, "chosen", "shown", f"as one row of each round is {mark}", best.mark)
    for column in sorted(best.keys, key=lambda key: _pace(roles, key, groups.max()), reverse=True):
        roles.assign(column, "round", "shown", "as each group has one chosen row")
    return True


def _pace(roles: Roles, key: Column, rounds: int) -> tuple[int, ...]:
    """Highest for the round's own id, which changes faster than the person's and tends to follow it."""
    changes = int(np.count_nonzero(np.diff(labels(key)[1])))
    person = key in roles.of("session") or key.key in names.SESSION | names.PERSON
    own = key.key in names.COUNTER | names.OFFER | names.STAMP
    return key in roles.of("time"), not person, own, min(changes, rounds), key.position


def _check_no_flag(roles: Roles) -> None:
    """A column that says it marks the choice must not be passed over."""
    declared = roles.one("chosen")
    flags = (
        [] if roles.table.named(names.COUNTER | names.STAMP) else filter(is_flag, roles.named(names.CHOSEN))
    )
    if len(roles.table) > 1 and (column := declared or next(iter(flags), None)):
        roles.table.fail(
            f"{column.label} should mark or name the chosen candidate, but no columns group the rows into "
            f"rounds with one choice each; name the round with {option('time_column')} and the candidates' "
            f"ids with {option('arm_column')}. If each row is a pull, "
            + (f"use {option('arm_column')} alone" if declared else f"use {option('ignore', column.name)}")
        )
