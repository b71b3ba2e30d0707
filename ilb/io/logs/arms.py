"""The arms of a log, and which of them each row is: by its id, or by its features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io import limits
from ilb.io.logs.features import Features, distinct_rows, encode, values_of
from ilb.io.logs.roles.parts import Roles
from ilb.io.tables import Column, Table
from ilb.io.tables.ids import fold, ids, in_order, labels, refuse_lookalikes, row_of, starts_of, whole_number
from ilb.io.tables.table import listed, quoted
from ilb.numerics.arrays import Ints

# Rows may be rounded to about three decimals, or stored in single precision.
_TOLERANCE = 1e-3


class Arms(NamedTuple):
    ids: list[str]
    # A row for each id. None if an id is all that is known of an arm.
    features: Features | None
    # For each row of the log, the position of its arm.
    of_rows: NDArray[Any]


def read_arms(roles: Roles, catalogue: Roles | None) -> Arms | None:
    """From the arms table, or else from the log's ids. None if there is neither."""
    arm = roles.one("arm")
    if catalogue is None:
        if arm is None:
            return None
        texts, codes = ids(arm, markers=True)
        # With no arms table to check against, a slip of typing would become an arm.
        if not roles.one("arm", "declared"):
            refuse_lookalikes(arm, "arm_column")
        names, rows = in_order(_plain(texts), codes)
        return Arms(names, None, rows)
    table, where = catalogue.table, catalogue.table.name
    if column := catalogue.one("arm"):
        names, codes = ids(column)
        if len(names) < len(table):
            row = int(np.argmax(codes != np.arange(len(codes))))
            column.fail(row, f"is a duplicate id: {table.line(int(codes[row]))} has it too")
    else:
        first = _first_arm(roles, table)
        names = [str(first + row) for row in range(len(table))]
        where += f", whose arms have no id column and so are numbered from {first}"
    features = encode(catalogue, limit=limits.ARM_CELLS)
    rows = _positions(arm, names, where) if arm else _match_rows(roles, catalogue, names, features)
    return Arms(_plain(names), features, rows)


def _first_arm(roles: Roles, arms: Table) -> int:
    """The number of the first row of a table without ids. Python counts from 0, but R and MATLAB from 1."""
    if roles.options.first_arm is not None:
        return roles.options.first_arm
    from_python = not arms.first or not (arms.headed or arms.lines is not None)
    if (arm := roles.one("arm")) and not from_python:
        pulled = [whole_number(text) or text for text in labels(arm)[0]]
        if "0" not in pulled and all(map(str.isdecimal, pulled)):
            arms.fail(
                "it has no id column, and the log has no arm 0 to show how its rows are numbered; use "
                f"{option('first_arm')} with 0 or 1"
            )
    return 0


def _plain(texts: list[str]) -> list[str]:
    """Ids that all passed through a column of floats, as the whole numbers that they were."""
    if not all(whole_number(text) for text in texts):
        return texts
    plain = [whole_number(text) or text for text in texts]
    return plain if len(set(plain)) == len(texts) else texts


def _positions(column: Column, known: list[str], where: str) -> NDArray[Any]:
    """Each row's arm, as its position among the known ids."""
    texts, codes = ids(column)
    index = {text: n for n, text in enumerate(known)}
    if not index.keys() >= set(texts):
        index = {**{whole_number(text) or text: n for text, n in index.items()}, **index}
    found = [index.get(text, index.get(whole_number(text) or "", -1)) for text in texts]
    if -1 in found:
        n = found.index(-1)
        near = [other for other in known if fold(other).lstrip("0") == fold(texts[n]).lstrip("0")]
        hint = (
            f"ids are text, and it has {quoted(near[0])}"
            if near
            else f"it has {listed(map(quoted, known), 4)}"
        )
        column.fail(row_of(codes, n), f"is an unknown arm: it is not in {where} ({hint})")
    return np.array(found, np.int32)[codes]


def _match_rows(roles: Roles, catalogue: Roles, names: list[str], known: Features) -> Ints:
    """Each row's arm: the one with the same features, up to rounding."""
    from scipy.spatial import KDTree

    table, where, groups = roles.table, catalogue.table.name, distinct_rows(roles.of("feature"))
    distinct, blocks = roles.at(starts_of(groups), roles.of("feature")), []
    for column, theirs in zip(distinct.of("feature"), catalogue.of("feature"), strict=True):
        if catalogue.coding(theirs, "feature") == "levels":
            texts, codes = labels(column)
            blocks.append(np.array(texts)[codes, None] == np.array(known.levels[theirs.name]))
        else:
            blocks.append(values_of(column))
    scale = np.abs(known.matrix).max(axis=0)
    scale[scale == 0] = 1
    gaps, nearest = KDTree(known.matrix / scale).query(
        np.column_stack(blocks) / scale, 2, p=np.inf, distance_upper_bound=20 * _TOLERANCE
    )
    allowed = np.minimum(_TOLERANCE / np.minimum(scale.min(), 1), 5 * _TOLERANCE)
    if (unknown := gaps[:, 0] > allowed).any():
        distinct.table.fail(f"an unknown arm: no row of {where} has these features", int(unknown.argmax()))
    if (unclear := gaps[:, 1] <= 2 * gaps[:, 0]).any():
        n = int(unclear.argmax())
        pair = " and ".join(quoted(names[arm]) for arm in sorted(nearest[n]))
        table.fail(f"these features fit both the arms {pair} of {where}; log the arm's id", row_of(groups, n))
    return nearest[:, 0][groups]


def arms_in_rows(roles: Roles) -> Arms:
    """The distinct rows of features are the arms."""
    table, groups = roles.table, distinct_rows(roles.of("feature"))
    if arm := roles.one("arm"):
        names, codes = ids(arm)
        owners = starts_of(codes.astype(np.int64))[codes]
        if (changed := groups != groups[owners]).any():
            row = int(changed.argmax())
            arm.fail(
                row,
                f"has other features than in {table.line(int(owners[row]))}; an arm's features must be "
                f"fixed. If these describe the round, use {option('context')}",
            )
        groups = codes.astype(np.int64)
    elif (count := int(groups.max()) + 1) > limits.ARMS:
        table.fail(f"{count:,} arms, but the limit is {limits.ARMS:,}")
    else:
        names = [str(n) for n in range(count)]
        table.notes.append(
            f"Each of the {count:,} distinct rows of features is an arm, numbered from 0 as it first "
            f"appears. Arms that were never pulled are unknown; {option('arms')} adds them."
        )
    distinct = roles.at(starts_of(groups), roles.of("feature"))
    return Arms(_plain(names), encode(distinct, limit=limits.ARM_CELLS), groups)


def independent(roles: Roles, arms: Arms) -> Features:
    """A feature for each id."""
    table, (arm,), names = roles.table, roles.of("arm"), arms.ids
    if len(names) > limits.FEATURES:
        table.fail(
            f"{len(names):,} different ids in {arm.label}, but the limit for independent arms is "
            f"{limits.FEATURES:,}; give their features with {option('arms')}, or check {option('arm_column')}"
        )
    table.notes.append("No arms table was given, so each id is an independent arm with a reward of its own.")
    return Features(np.eye(len(names)), names)
