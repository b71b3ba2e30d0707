"""Whether a table has a row per candidate and, if so, the roles of its columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ilb.errors import option
from ilb.io.logs.features import CONSTANT
from ilb.io.logs.roles import names
from ilb.io.logs.roles.catalogue import id_key, known_ids
from ilb.io.logs.roles.features import categorical, judge
from ilb.io.logs.roles.order import Timeline, find_order, find_times
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.roles.sessions import find_sessions
from ilb.io.logs.rounds import LongRounds, Mask, is_flag, marks, same_id
from ilb.io.tables import Column
from ilb.io.tables.ids import grouped, labels, mostly_among, starts_of
from ilb.io.tables.numbers import MISSING, has_fractions, numbers, numeric_share

# The share of rows in rounds with one choice, above which a table is long. Two coin flips give a half.
_MOSTLY = 0.75
# A shuffled table of 10⁶ rounds of 10 has about 11 pairs from one round among this many rows.
_SAMPLE = 5000
# How many columns with unfamiliar names are tried for each part.
_TRIED = 30
# Logged probabilities are rounded, so those of a round add up to 1 only this nearly.
_ROUNDING = 0.02


class Grouping(NamedTuple):
    """One way to read a table as rounds."""

    # The share of rows that lie in a round with several candidates and one choice.
    share: float
    rounds: int
    # A round is the rows that agree in all of these. The first is the round's own id.
    keys: list[Column]
    chosen: Column
    candidate: Column | None
    # Whether `chosen` holds the chosen candidate's id, and not a flag.
    by_id: bool


def find_choice(roles: Roles, catalogue: Roles | None) -> bool:
    """Whether the table is long. If so, its rounds, its choice and what was available have their roles."""
    table = roles.table
    named = roles.of("chosen") or table.named(names.CHOSEN) or table.named(names.LOOSE_CHOSEN)
    if roles.one("arm") in named or len(table) < 2:
        return False
    found = [
        best for c in named if (best := _best(roles, c, roles.one("arm") or _candidate(roles, c, catalogue)))
    ]
    if not found:
        _check_not_long(roles)
        return False
    found = [grouping for grouping in found if not grouping.by_id] or found
    names.only([grouping.chosen for grouping in found], "mark the chosen candidate", "chosen_column")
    if roles.one("count"):
        table.fail(f"it has a row per candidate, so {option('count_column')} does not apply")
    best, why = found[0], "as each round has one chosen row"
    roles.assign(best.chosen, "chosen", "shown", why, "id" if best.by_id else "")
    for column in best.keys:
        roles.assign(column, "round", "shown", why)
    if best.candidate:
        roles.assign(best.candidate, "arm")
    if flags := roles.of("available") or roles.named(names.AVAILABLE):
        roles.assign(
            names.only(flags, "say which candidates were available", "available_column"), "available"
        )
    return True


def _candidate(roles: Roles, chosen: Column, catalogue: Roles | None) -> Column | None:
    own = id_key(catalogue)
    rest = [c for c in roles.free("feature") if c.key not in names.CHOSEN | names.LOOSE_CHOSEN]
    for keys in ({own} - {"", "id"}, names.ARM[0], names.CANDIDATE, names.ARM[1] - names.OFFER):
        if found := [column for column in rest if column.key in keys]:
            return next((column for column in found if column.key.endswith("id")), found[0])
    wanted = known_ids(catalogue) or (set() if is_flag(chosen) else set(chosen.head(_SAMPLE)) - {""})
    likely = (c for c in rest[:_TRIED] if wanted and (not numeric_share(c) or c.key == own))
    return next((column for column in likely if mostly_among(wanted, set(column.head(_SAMPLE)))), None)


def _best(roles: Roles, chosen: Column, candidate: Column | None) -> Grouping | None:
    table, asked, flag = roles.table, chosen in roles.of("chosen"), is_flag(chosen)
    if asked and not flag and candidate is None:
        table.fail(
            f"{chosen.label} is no flag such as 1 or 0; if it has the chosen id, name the column of the "
            f"candidates' ids with {option('arm_column')}"
        )
    # Beside a column of candidates, even `choice` is a flag and no arm.
    sure = asked or (flag and (chosen.key in names.CHOSEN or (chosen.key == "choice" and bool(candidate))))
    found = []
    for grouping in _groupings(roles, chosen, candidate, widely=sure):
        familiar = roles.one("time") or grouping.keys[0].key in names.COUNTER | names.OFFER | names.STAMP
        # Familiar names are trusted, so that a broken round is reported with its line.
        trusted = sure and familiar and (grouping.share or grouping.rounds < _MOSTLY * len(table))
        found += [grouping] if grouping.share > _MOSTLY or trusted else []
        if grouping.share > 0.99:
            break
    if sure and not found and (asked or not table.named(names.COUNTER | names.STAMP)):
        table.fail(
            f"{chosen.label} marks chosen rows, as in a table with a row per candidate, but no column groups "
            f"the rows into rounds; name it with {option('time_column')}. If each row is a pull, "
            + (f"use {option('arm_column')} alone" if asked else f"use {option('ignore', chosen.name)}")
        )
    return max(found, key=lambda grouping: grouping.share, default=None)


def _groupings(roles: Roles, chosen: Column, candidate: Column | None, widely: bool) -> Iterator[Grouping]:
    """The likeliest first. `widely` tries columns with unfamiliar names too."""
    codings = {False: marks(chosen)} if is_flag(chosen) else {}
    codings |= {True: np.equal(*same_id(chosen, candidate))} if candidate else {}
    free = [c for c in roles.free("time", "context") if c not in (chosen, candidate) and not c.is_blank]
    given = roles.of("session")
    sessions = given or [column for column in free if column.key in names.SESSION]
    people = [column for column in free if column.key in names.PERSON]
    named = [c for keys in (names.COUNTER, names.OFFER, names.STAMP) for c in free + given if c.key in keys]
    others = [c for c in free[:_TRIED] if widely and not names.is_outcome(c) and not has_fractions(c)]
    beside = [sessions, given, *([*sessions, person] for person in people), sessions + people]
    for column in dict.fromkeys([*roles.of("time"), *named, *others] if codings else []):
        if len(set(cells := column.head(_SAMPLE))) == len(cells):
            continue
        for keys in dict.fromkeys(tuple(dict.fromkeys([column, *extra])) for extra in beside):
            groups = grouped(keys)
            sizes = np.bincount(groups)
            for by_id, marked in codings.items():
                sound = (np.bincount(groups[marked], minlength=len(sizes)) == 1) & (sizes > 1)
                yield Grouping(
                    sizes[sound].sum() / len(groups), len(sizes), [*keys], chosen, candidate, by_id
                )


def _check_not_long(roles: Roles) -> None:
    """A flag with an unfamiliar name may be the choice, a click or a feature, so the user must say."""
    marked = list(filter(is_flag, roles.table.columns[:_TRIED]))
    for column in [] if roles.one("arm") in marked else marked:
        for grouping in _groupings(roles, column, None, widely=False):
            # In a few rounds, one mark each is chance.
            if grouping.share > _MOSTLY and grouping.rounds >= 10:
                roles.table.fail(
                    f"it looks like a table with a row per candidate, as {column.label} marks one row for "
                    f"each {grouping.keys[0].label}; use {option('chosen_column', column.name)} if that is "
                    f"the choice, or {option('ignore', column.name)} if each row is a pull"
                )


def resolve_long(roles: Roles, rounds: LongRounds) -> Timeline:
    """The roles that remain once the rounds are known."""
    firsts = starts_of(rounds.groups)
    leaders, steady = firsts[rounds.groups], ("time", "session", "context")
    constant = roles.of("round") + [
        c for c in roles.free(*steady) if not names.is_outcome(c) and _is_constant(c, leaders)
    ]
    for part in steady:
        for column in roles.of(part):
            if column not in constant:
                roles.table.fail(
                    f"{column.label} differs within a round, or is an outcome, so it is no {part}"
                )
    each = roles.at(firsts, constant)
    find_times(each)
    timeline = find_order(each, find_sessions(each))
    _find_probability(roles, rounds)
    _find_words_for_ids(roles, rounds)
    judge(roles, roles.of("context"), "context")
    judge(roles, roles.of("feature") or _features(roles, rounds, constant))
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


def _find_words_for_ids(roles: Roles, rounds: LongRounds) -> None:
    for column in [] if roles.one("arm") else roles.free():
        wordy = not (numeric_share(column) or column.is_index or names.is_outcome(column))
        if (
            wordy
            and column not in categorical(roles)
            and grouped([column], rounds.groups).max() + 1 == len(roles.table)
        ):
            return roles.assign(column, "arm", "shown", "as it has words that no round has twice")


def _features(roles: Roles, rounds: LongRounds, constant: list[Column]) -> list[Column]:
    """Of the columns that are left, those that may be features. The others get their roles."""
    if roles.options.columns("features"):
        return []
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
        elif names.is_outcome(column):
            roles.assign(column, "outcome", "assumed", f"named like a reward, a cost or a score; {override}")
        elif _is_only_for(column, rounds.chosen):
            roles.assign(column, "outcome", "shown", f"only chosen rows have a value; {override}")
        elif candidate and _is_title(column, candidate):
            roles.assign(column, "ignored", "shown", "the candidates' names")
        else:
            columns.append(column)
    return columns


def _is_only_for(column: Column, chosen: Mask) -> bool:
    """Whether it is empty or 0 in all rows but chosen ones, as an outcome is."""
    others = pc.unique(column.cells.slice(0, 200).filter(pa.array(~chosen[:200])))
    if len(others) != 1:
        return False
    texts, codes = labels(column)
    nothing = np.array([bool(MISSING.fullmatch(text)) or text in ("0", "0.0") for text in texts])[codes]
    return bool(nothing[~chosen].all() and np.count_nonzero(~nothing) >= 20)


def _is_title(column: Column, candidate: Column) -> bool:
    if numeric_share(column):
        return False
    return bool(
        1 < grouped([candidate]).max() == grouped([column]).max() == grouped([candidate, column]).max()
    )
