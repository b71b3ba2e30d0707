"""The roles in a table with a row per arm: its id and its features."""

import re
from collections.abc import Iterator

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.features import categorical, judge
from ilb.io.logs.roles.parts import BY_NAME, Basis, Roles
from ilb.io.tables import Column, Table, key
from ilb.io.tables.ids import is_unique, labels, mostly_among
from ilb.io.tables.numbers import numeric_share

_REFERRED = "as the log refers to its values"


def known_ids(catalogue: Roles | None) -> list[str]:
    column = catalogue and catalogue.one("arm")
    return labels(column)[0] if column else list(map(str, range(len(catalogue.table) if catalogue else 0)))


def id_key(catalogue: Roles | None) -> str:
    return column.key if (column := catalogue and catalogue.one("arm")) else ""


def find_ids(roles: Roles, log: Table) -> None:
    """If no column has them, the arms are known by their row numbers."""
    if not roles.one("arm") and (found := next(_id_columns(roles, log), None)):
        roles.assign(found[0], "arm", *found[1:])


def _id_columns(roles: Roles, log: Table) -> Iterator[tuple[Column, Basis, str]]:
    """The likeliest first."""
    table, levels = roles.table, categorical(roles)
    columns = [column for column in roles.free() if column not in levels and not column.is_blank]
    ordinary = [column for column in columns if not column.is_index]
    shared = {column.key for column in log.columns if column.name}
    samples = [
        c.head(500) for c in log.columns[:50] if c.key not in names.ROUND | names.OUTCOME and not c.is_index
    ]
    # The columns whose values the log refers to. Only words among them prove anything.
    referred = [c for c in ordinary[:50] + ordinary[50:][-1:] if _is_referred_to(c, samples) and is_unique(c)]
    words = [column for column in referred if not numeric_share(column)]
    named = _named(roles, columns, shared)
    if named and not (len(words) == 1 and named not in referred and numeric_share(named)):
        yield named, "assumed", BY_NAME
    yield from ((column, "shown", _REFERRED) for column in words or filter(names.is_id_name, referred))
    # A log that has all of these columns repeats the features, and refers to no ids.
    repeated = shared >= {column.key for column in ordinary}
    typed_array = not (table.headed or table.separator or (table.unit == "row" and table.lines is not None))
    for column in [] if typed_array or len(ordinary) < 2 else referred:
        if column.key in shared and not repeated:
            yield column, "shown", _REFERRED
        # Whole numbers that all differ may be ids or a feature, and the two readings give different answers.
        if not re.search(r"\d\]?$", column.name):
            table.fail(
                f"cannot tell whether {column.label} holds the arm ids or a feature; use "
                f"{option('id_column', str(column.position + 1))}, or list the features with "
                f"{option('features')}"
            )
    lead = [column for column in ordinary[:1] if names.is_id_name(column) or not numeric_share(column)]
    indexes = [column for column in columns if column.is_index]
    yield from ((c, "shown", _REFERRED) for c in indexes if _is_referred_to(c, samples) and is_unique(c))
    yield from ((c, "assumed", "as it comes first, and its values all differ") for c in lead if is_unique(c))
    yield from ((c, "assumed", BY_NAME) for c in [c for c in ordinary if c.key in names.ID] + indexes)
    # A column of words that repeat is a category, unless the log refers to it: then its ids are duplicates.
    if len(ordinary) > 1 and not repeated:
        yield from ((c, "shown", _REFERRED) for c in lead if _is_referred_to(c, samples))


def _named(roles: Roles, columns: list[Column], shared: set[str]) -> Column | None:
    hinted = set(map(key, roles.options.columns("arm_column")))
    for keys in (hinted, shared & (names.ARM[0] | names.ARM[1]), names.ARM[0], names.ARM[1] | {"id"}):
        if found := [column for column in columns if column.key in keys and column.name]:
            # Beside item_id, item_name is a label.
            found = [column for column in found if names.is_id_name(column) or column.key == "arm"] or found
            return names.only(list(filter(is_unique, found)) or found, "hold the arm ids", "id_column")
    return None


def _is_referred_to(column: Column, samples: list[list[str]]) -> bool:
    """Whether it has ids, and most of some column of the log is among them."""
    whole = len(column.cells) > 2 and all(re.fullmatch(r"\d+(\.0+)?", cell) for cell in column.head(20))
    return (whole or not numeric_share(column)) and mostly_among(labels(column)[0], *samples)


def find_arm_features(roles: Roles | None) -> None:
    if roles is None:
        return
    if roles.options.columns("features"):
        return judge(roles, roles.of("feature"))
    # Spreadsheets pad a table with empty columns that have no name.
    columns = [column for column in roles.free() if column.name or not (column.is_text and column.is_blank)]
    for column in columns:
        if column.is_index and not all(re.fullmatch(r"\d+(\.0)?|.*[^\d.,eE+-].*", x) for x in column.head()):
            roles.table.fail(
                f"{column.label} has no name of its own and is no index; name it, or use "
                f"{option('ignore')} or {option('features')}"
            )
    judge(roles, [column for column in columns if not column.is_index])
    if not roles.of("feature"):
        roles.table.fail(
            f"no column can be a feature; {roles.table.contents()}. Without {option('arms')}, ids are "
            "independent arms"
        )
