"""The one place that decides: first what the user or the format declares, then what the data show."""

from typing import NamedTuple

from ilb.errors import option
from ilb.io.logs.options import PARTS, ReadOptions
from ilb.io.logs.roles.catalogue import find_arm_features, find_ids
from ilb.io.logs.roles.long import find_choice, resolve_long
from ilb.io.logs.roles.order import Timeline
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.pulls import resolve_pulls, unstacked
from ilb.io.logs.rounds import LongRounds, read_rounds
from ilb.io.logs.vowpal import Events
from ilb.io.tables import Table, key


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
    _declare(roles, catalogue)
    if catalogue:
        find_ids(catalogue, table)
    if isinstance(table, Events) or find_choice(roles, catalogue):
        if catalogue and all(map(table.find, options.columns("features"))):
            catalogue.withdraw("feature", catalogue.of("feature"))
        find_arm_features(catalogue)
        rounds = read_rounds(roles)
        return Resolution(roles, catalogue, resolve_long(roles, rounds), rounds)
    find_arm_features(catalogue)
    roles = unstacked(roles) or roles
    return Resolution(roles, catalogue, resolve_pulls(roles, catalogue))


def _declare(roles: Roles, catalogue: Roles | None) -> None:
    both = [roles, catalogue] if catalogue else [roles]
    for name in roles.options.columns("ignore"):
        _ignore(_having(both, name, "ignore"), name)
    if isinstance(roles.table, Events):
        _declare_format(roles, roles.table)
    else:
        _declare_parts(roles)
    for name in roles.options.columns("features"):
        for owner in _having(both, name, "features"):
            owner.assign(owner.table.pick(name, "features"), "feature", "declared", option("features"))
    for name in roles.options.columns("categorical"):
        _having(both, name, "categorical")
    for name in roles.options.columns("id_column"):
        if not catalogue:
            roles.table.fail(
                f"{option('id_column')} names a column of {option('arms')}; for the pulls, use "
                f"{option('arm_column')}"
            )
        catalogue.assign(catalogue.table.pick(name, "id_column"), "arm", "declared", option("id_column"))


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


def _declare_parts(roles: Roles) -> None:
    for flag, part in PARTS.items():
        for name in roles.options.columns(flag):
            column = roles.table.pick(name, flag)
            # One column may be the time, the session and a context at once.
            for other in ("arm", "chosen", "available", "count"):
                if role := roles.role(column, other):
                    roles.table.fail(f"{role.why} and {option(flag)} must be different columns")
            roles.assign(column, part, "declared", option(flag))


def _declare_format(roles: Roles, table: Events) -> None:
    for flag in PARTS:
        if flag != "context" and roles.options.columns(flag):
            table.fail(f"it is a log of Vowpal Wabbit, so {option(flag)} does not apply")
    for column, part in table.parts.items():
        if column in table.columns and not (part == "feature" and roles.options.columns("features")):
            roles.assign(column, part, "declared", "Vowpal Wabbit's format")
