"""The one place that decides: first what the user or the format declares, then what the data show."""

from typing import NamedTuple

from ilb.errors import option
from ilb.io.logs.options import PARTS, ReadOptions
from ilb.io.logs.roles.catalogue import find_arm_features, find_ids
from ilb.io.logs.roles.choice import adopt, find_groupings, is_shown
from ilb.io.logs.roles.long import find_candidates, resolve_long
from ilb.io.logs.roles.order import Timeline
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.pulls import resolve_pulls, unstacked
from ilb.io.logs.roles.wide import widened
from ilb.io.logs.rounds import LongRounds, group_rounds, keep_sound, plain_mark
from ilb.io.logs.vowpal import Events
from ilb.io.tables import Column, Table, key

# The options that may name a wide table's attributes, and the part that each gives.
_LISTS = {
    "ignore": "",
    "categorical": "",
    "features": "feature",
    "outcomes": "outcome",
    "available_column": "available",
}


class Resolution(NamedTuple):
    """The roles, and what their tests worked out, so that building the log need not do it again."""

    roles: Roles
    # Those of the arms table, if there is one.
    catalogue: Roles | None
    timeline: Timeline
    # None unless the table has a row per candidate.
    rounds: LongRounds | None = None


def resolve(table: Table, arms: Table | None, options: ReadOptions) -> Resolution:
    roles, catalogue = Roles(table, options), None if arms is None else Roles(arms, options)
    # A name that no table has may be an attribute of a wide table, which has no column yet.
    listed = [(flag, name) for flag in _LISTS for name in options.columns(flag)]
    waiting = [(flag, name) for flag, name in listed if not (table.find(name) or (arms and arms.find(name)))]
    _declare_lists(roles, catalogue, [entry for entry in listed if entry not in waiting])
    _declare_parts(roles, catalogue)
    if catalogue:
        find_ids(catalogue, table)
    roles = _find_layout(roles)
    _declare_lists(roles, catalogue, waiting)
    if not roles.one("chosen"):
        find_arm_features(catalogue)
        return Resolution(roles, catalogue, resolve_pulls(roles, catalogue))
    if catalogue and all(map(roles.table.find, options.columns("features"))):
        catalogue.withdraw("feature", catalogue.of("feature"))
    find_arm_features(catalogue)
    rounds = group_rounds(roles)
    if not isinstance(table, Events):
        find_candidates(roles, catalogue, rounds)
    rounds = keep_sound(roles, rounds)
    return Resolution(roles, catalogue, resolve_long(roles, rounds), rounds)


def _find_layout(roles: Roles) -> Roles:
    """Of a table with a row per candidate, in which one column is `chosen`, or with a row per pull."""
    if isinstance(roles.table, Events):
        return roles
    found = find_groupings(roles)
    if not (found and is_shown(roles, found[0])) and (wide := widened(roles)):
        return wide
    return roles if adopt(roles, found) else unstacked(roles) or roles


def _declare_lists(roles: Roles, catalogue: Roles | None, entries: list[tuple[str, str]]) -> None:
    for flag, name in entries:
        of_both = catalogue and flag in ("ignore", "features", "categorical")
        owners = _having([roles, catalogue] if catalogue and of_both else [roles], name, flag)
        if flag == "ignore":
            _ignore(owners, name)
        for owner in owners if _LISTS[flag] else []:
            _declare(owner, owner.table.pick(name, flag), _LISTS[flag], flag)


def _declare(roles: Roles, column: Column, part: str, flag: str, coding: str = "") -> None:
    # One column may be the time, the session and a context at once, and the arm may be a feature.
    for role in roles.entries:
        parts = {role.part, part}
        alone = parts & {"chosen", "available", "count", "outcome"} or (
            "arm" in parts and "feature" not in parts
        )
        if role.position == column.position and len(parts) > 1 and alone:
            roles.table.fail(f"the {role.part} and {option(flag)} must be different columns")
    roles.assign(column, part, "declared", option(flag), coding)


def _having(both: list[Roles], name: str, flag: str) -> list[Roles]:
    """Of the log and the arms table, those with this column. One must have it."""
    if not (found := [roles for roles in both if roles.table.find(name)]):
        both[-1].table.pick(name, flag)
    return found


def _ignore(owners: list[Roles], name: str) -> None:
    for roles in owners:
        table, column = roles.table, roles.table.pick(name, "ignore")
        if len(owners) > 1 and column.key != key(name):
            table.fail(
                f"{option('ignore', name)} could mean a column of the pulls or of the arms; use its name"
            )
        if len(table.columns) == 1:
            table.fail(f"{option('ignore')} leaves no columns")
        roles.assign(column, "ignored", "declared", option("ignore"))
        table.columns.remove(column)


def _declare_parts(roles: Roles, catalogue: Roles | None) -> None:
    table = roles.table
    for name in roles.options.columns("id_column"):
        if not catalogue:
            table.fail(
                f"{option('id_column')} names a column of {option('arms')}; for the pulls, use "
                f"{option('arm_column')}"
            )
        _declare(catalogue, catalogue.table.pick(name, "id_column"), "arm", "id_column")
    if isinstance(table, Events):
        return _declare_format(roles, table)
    for flag, part in PARTS.items():
        for name in [] if flag in _LISTS else roles.options.columns(flag):
            # As in status=bought, for the value that marks a chosen row.
            own, _, mark = (
                name.rpartition("=")
                if part == "chosen" and "=" in name and not table.find(name)
                else (name, "", "")
            )
            _declare(roles, table.pick(own, flag), part, flag, plain_mark(mark))


def _declare_format(roles: Roles, table: Events) -> None:
    for flag in PARTS:
        if flag != "context" and roles.options.columns(flag):
            table.fail(f"it is a log of Vowpal Wabbit, so {option(flag)} does not apply")
    for column, part in table.parts.items():
        if column in roles.free() and not (part == "feature" and roles.options.columns("features")):
            roles.assign(column, part, "declared", "by Vowpal Wabbit's format", "1" * (part == "chosen"))
