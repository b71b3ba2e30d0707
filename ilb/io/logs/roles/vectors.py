"""Whether the rows of a log are the pulled arms' features, and which columns hold them."""

import re
from collections.abc import Sequence

from ilb.errors import option
from ilb.io.logs.features import distinct_rows
from ilb.io.logs.roles import names
from ilb.io.logs.roles.features import judge
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import starts_of
from ilb.io.tables.numbers import has_fractions, numeric_share
from ilb.io.tables.table import listed

# Names of an outcome in one log, and of a feature in another.
_EITHER = ("rating", "score", "cost", "rank", "latency")
# In a log this short, real arms need not have come twice.
_FEW_ROWS = 30


def remaining(roles: Roles) -> list[Column]:
    return [column for column in roles.free() if not column.is_index and not column.is_blank]


def find_by_name(roles: Roles, catalogue: Roles) -> None:
    """The columns that repeat the arms table's features, if all are there."""
    by_key, by_name = ({getattr(c, field): c for c in roles.free()} for field in ("key", "name"))
    wanted = catalogue.of("feature")
    if roles.table.headed and all(column.name and column.key in by_key for column in wanted):
        for column in wanted:
            own = by_name.get(column.name, by_key[column.key])
            roles.assign(own, "feature", "assumed", "as the arms table has a feature of its name")


def find_by_look(roles: Roles, catalogue: Roles | None) -> bool:
    """Whether some columns are plainly vectors. If so, they are the features."""
    rest = remaining(roles)
    if catalogue:
        # By position, where one of the tables has no names for them.
        wanted = catalogue.of("feature")
        if any(catalogue.coding(column, "feature") for column in wanted) or not len(rest) == len(wanted) > 1:
            return False
        nameless = not roles.table.headed or all(column.key.isdigit() for column in rest)
        numbered = all(column.name in ("", f"x{k}", str(k)) for k, column in enumerate(wanted))
        for column in rest if nameless or (numbered and _vectors(rest) == rest) else []:
            roles.assign(column, "feature", "assumed", "as the arms table has as many features")
    elif not roles.of("context") and (columns := _vectors(rest)):
        firsts = starts_of(distinct_rows(columns))
        _check_fixed(columns, len(firsts))
        arms = roles.at(firsts, columns)
        judge(arms, arms.table.columns)
    return bool(roles.of("feature"))


def _vectors(rest: Sequence[Column]) -> list[Column]:
    columns = [c for c in rest if c.key not in (names.OUTCOME - {"y"}) | {"id"}]
    columns = [column for column in columns if not (names.is_outcome(column) or names.is_id_name(column))]
    if not any(column.key == "x" for column in columns):
        columns = [column for column in columns if column.key != "y"]
    numeric = [column for column in columns if numeric_share(column) >= 0.5]
    stems = [re.sub(r"\d+$", "", column.key) for column in numeric if column.key[-1:].isdigit()]
    numbered = [c for c in numeric if c.key[-1:].isdigit() and stems.count(re.sub(r"\d+$", "", c.key)) > 1]
    if len(numbered) < 3 and all(column.key.isdigit() for column in numbered):
        numbered = []
    fractional = list(filter(has_fractions, numeric))
    binary = len(numeric) > 2 and all(re.fullmatch(r"[01]([.,]0+)?", x) for c in numeric for x in c.head())
    if not (numbered or binary or len(fractional) > 1 or (fractional and fractional[0] is columns[0])):
        return []
    # A column that varies while the sure features stay the same describes the round, not the arm.
    sure = numbered or columns
    doubtful = [c for c in rest if c not in sure and (c in columns or c.key in _EITHER)]
    if not doubtful:
        return sure
    groups = distinct_rows(sure)
    return [
        c for c in rest if c in sure or (c in doubtful and distinct_rows([c], groups).max() == groups.max())
    ]


def _check_fixed(columns: Sequence[Column], distinct: int) -> None:
    """A measurement of the round among the features would make nearly every row an arm of its own."""
    table = columns[0].table
    if len(table) < _FEW_ROWS or 2 * distinct < len(table):
        return
    varied = [column.label for column in columns if 4 * (distinct_rows([column]).max() + 1) > distinct]
    if 0 < len(varied) < len(columns):
        table.fail(
            f"{listed(varied)} changes from round to round while the other columns repeat, so it may not be "
            f"a feature of the arm; use {option('features')} or {option('ignore')}"
        )
