"""The roles in a table with a row per candidate, once its rounds and its choice are known."""

import numpy as np

from ilb.errors import option
from ilb.io.logs.features import CONSTANT
from ilb.io.logs.roles import names
from ilb.io.logs.roles.catalogue import id_key, known_ids
from ilb.io.logs.roles.features import categorical, judge
from ilb.io.logs.roles.order import Timeline, find_order, find_times
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.sessions import find_sessions
from ilb.io.logs.roles.structure import is_distinct
from ilb.io.logs.rounds import LongRounds, Mask, is_flag, marks, plain_mark
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, labels, mostly_among, starts_of
from ilb.io.tables.numbers import MISSING, has_fractions, numbers, numeric_share
from ilb.io.tables.table import listed

# Logged probabilities are rounded, so those of a round add up to 1 only this nearly.
_ROUNDING = 0.02
# If this many choices would fall on a flag's 0 by chance, none does in under one table of 20,000.
_NEVER_TAKEN = 10


def find_candidates(roles: Roles, catalogue: Roles | None, rounds: LongRounds) -> None:
    """Their ids, and which of them were available."""
    if not roles.one("arm"):
        _find_ids(roles, catalogue, rounds)
    if flags := roles.of("available") or roles.named(names.AVAILABLE):
        return roles.assign(
            names.only(flags, "say which candidates were available", "available_column"), "available"
        )
    arm = roles.one("arm")
    for column in roles.free():
        if has_fractions(column) or column in categorical(roles) or not is_flag(column):
            continue
        on = marks(column)
        # A flag that never changes for an arm describes it. One that only chosen rows have is an outcome.
        if (
            on[rounds.chosen].all()
            and (on & ~rounds.chosen).any()
            and arm
            and not _same_groups([arm], [arm, column])
        ):
            expected = (np.bincount(rounds.groups, ~on) / np.bincount(rounds.groups)).sum()
            if expected > _NEVER_TAKEN:
                return roles.assign(column, "available", "shown", "as no row without it is ever chosen")


def _find_ids(roles: Roles, catalogue: Roles | None, rounds: LongRounds) -> None:
    rest = [c for c in roles.free("feature") if not names.is_choice(c) and not c.is_index]
    for keys in ({id_key(catalogue)} - {"", "id"}, names.ARM[0], names.CANDIDATE, names.ARM[1] - names.OFFER):
        # A product that recurs in most rounds is an attribute; one that recurs in a few is a slip.
        if found := [c for c in rest if c.key in keys and is_distinct(c, rounds.groups, 0.9)]:
            return roles.assign(
                next((column for column in found if column.key.endswith("id")), found[0]), "arm"
            )
    rest = [c for c in rest if c in roles.free() and not has_fractions(c) and is_distinct(c, rounds.groups)]
    rest = [column for column in rest if not _is_only_for(column, rounds.chosen)]
    words = [c for c in rest if not numeric_share(c) and not is_flag(c)]
    coded = [c for c in rest if names.is_id_name(c) or c.key == id_key(catalogue)]
    for why, columns in (
        (
            "as it has the arms table's ids",
            (c for c in words + coded if mostly_among(known_ids(catalogue), c.head())),
        ),
        ("as it has words that no round has twice", (c for c in words if c not in categorical(roles))),
        (
            "as it has ids that no round has twice",
            (c for c in coded if 2 * grouped([c]).max() < len(roles.table)),
        ),
        ("as it numbers the rows of each round", (c for c in rest if _numbers_rows(c, rounds))),
    ):
        if column := next(columns, None):
            return roles.assign(column, "arm", "shown", why)


def _numbers_rows(column: Column, rounds: LongRounds) -> bool:
    texts = labels(column)[0]
    if not all(text.isdigit() for text in texts) or len(texts) > 2 * np.bincount(rounds.groups).max():
        return False
    values, order = numbers(column), np.argsort(rounds.groups, kind="stable")
    if values.min() > 1 or np.ptp(values) >= len(texts):
        return False
    steps = np.diff(values[order])[np.diff(rounds.groups[order]) == 0]
    if (steps > 0).all() or (steps < 0).all():
        return True
    # With two candidates, a feature that is 1 for just one of them is common.
    if len(texts) > 2:
        column.table.fail(
            f"cannot tell whether {column.label} holds the candidates' ids or a feature; use "
            f"{option('arm_column', column.name)}, or list the features with {option('features')}"
        )
    return False


def resolve_long(roles: Roles, rounds: LongRounds) -> Timeline:
    firsts = starts_of(rounds.groups)
    leaders, steady = firsts[rounds.groups], ("time", "session", "context")
    constant = roles.of("round") + [column for column in roles.free(*steady) if _is_constant(column, leaders)]
    for part in steady:
        for column in roles.of(part):
            if column not in constant:
                roles.table.fail(f"{column.label} differs within a round, so it is no {part}")
    each = roles.at(firsts, constant)
    find_times(each)
    find_sessions(each)
    timeline = find_order(each)
    _find_probability(roles, rounds)
    declared = roles.of("feature") or roles.options.columns("features")
    judge(roles, roles.of("context"), "context")
    judge(roles, roles.of("feature") if declared else _features(roles, rounds, constant))
    return timeline


def _is_constant(column: Column, leaders: np.ndarray) -> bool:
    """`leaders` has, for each row, the first row of its round. Most columns fail on the first rows."""
    cells = column.cells
    return all(cells.slice(0, size).equals(cells.take(leaders[:size])) for size in (1000, len(leaders)))


def _find_probability(roles: Roles, rounds: LongRounds) -> None:
    """By its name, if it adds up to 1 in each round: a gamble's chance of winning does not."""
    for column in roles.named(names.PROBABILITY):
        gaps = column.cells.null_count or (column.is_text and any(map(MISSING.fullmatch, labels(column)[0])))
        if roles.one("probability") or gaps or numeric_share(column) < 1:
            continue
        values = numbers(column)
        if values.min() >= 0 and np.abs(np.bincount(rounds.groups, values) - 1).max() <= _ROUNDING:
            roles.assign(column, "probability", "shown", "as it adds up to 1 in each round")


def _features(roles: Roles, rounds: LongRounds, constant: list[Column]) -> list[Column]:
    """Of the columns that are left, those that may be features. The others get their roles."""
    asked, candidate = categorical(roles), roles.one("arm")
    columns = [column for column in asked if column is candidate]
    override = f"if it was known before the choice, list it in {option('features')}"
    for column in roles.free():
        if column.is_index or (column.is_blank and not column.name):
            continue
        if column in asked:
            columns.append(column)
        elif column in constant:
            roles.assign(column, "ignored", "shown", CONSTANT.format(option("context")))
        elif _is_only_for(column, rounds.chosen):
            roles.assign(column, "outcome", "shown", f"only chosen rows have a value; {override}")
        elif names.HIDDEN.fullmatch(column.key) or _is_own_score(column, rounds):
            roles.assign(
                column, "ignored", "assumed", f"named like a true mean or the learner's score; {override}"
            )
        elif candidate and _is_title(column, candidate):
            roles.assign(column, "ignored", "shown", "the candidates' names")
        else:
            columns.append(column)
    if both := listed(column.label for column in columns if column.key in names.OUTCOME):
        roles.table.notes.append(
            f"Every candidate has a value of {both}, which is therefore a feature. If the chooser could not "
            f"see it, use {option('ignore')}."
        )
    return columns


def _is_only_for(column: Column, chosen: Mask) -> bool:
    """Whether it is empty, 0 or false in all rows but chosen ones, as an outcome is."""
    start = {plain_mark(cell) for cell, taken in zip(column.head(), chosen, strict=False) if not taken}
    if not start <= {"", "0"}:
        return False
    texts, codes = labels(column)
    return all(plain_mark(texts[code]) in ("", "0") for code in np.unique(codes[~chosen]))


def _is_own_score(column: Column, rounds: LongRounds) -> bool:
    """Whether it is called a score or a rank, and its best is taken in most rounds. It would explain all."""
    if column.key not in names.SCORE or numeric_share(column) < 1:
        return False
    values, highest = names.SCORE[column.key] * numbers(column), np.full(rounds.groups.max() + 1, -np.inf)
    np.maximum.at(highest, rounds.groups, values)
    return bool(np.mean((values == highest[rounds.groups])[rounds.chosen]) > 0.9)


def _is_title(column: Column, candidate: Column) -> bool:
    if numeric_share(column) or grouped([candidate]).max() < 2:
        return False
    return _same_groups([candidate], [column]) and _same_groups([candidate], [candidate, column])


def _same_groups(first: list[Column], second: list[Column]) -> bool:
    return bool(grouped(first).max() == grouped(second).max())
