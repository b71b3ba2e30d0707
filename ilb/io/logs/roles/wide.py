"""A table with a row per choice and columns such as price_A and price_B, as one with a row per candidate."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pyarrow as pa

from ilb.errors import option
from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Roles
from ilb.io.logs.rounds import is_flag, marks, note_missed
from ilb.io.tables import Column, key
from ilb.io.tables.ids import grouped, labels, natural, whole_number
from ilb.io.tables.numbers import MISSING, numeric_share
from ilb.io.tables.table import listed, quoted

# For each attribute, its column for each alternative.
Families = dict[str, dict[str, Column]]

_MOST_ALTERNATIVES = 500
# Every order of this many alternatives can be tried.
_MOST_MATCHED = 7
_SIDES = re.compile(r"(.+)[\W_]+([^\W_]+)|(\D+)(\d+)")


def widened(roles: Roles) -> Roles | None:
    """None unless the names of some columns hold the alternatives that another column chooses among."""
    if roles.one("arm") or roles.one("count") or not roles.table.headed:
        return None
    columns = [column for column in roles.free() if column.name]
    named = roles.of("chosen") or [column for column in columns if names.is_choice(column)]
    hinted = named or roles.named(names.ARM[0] | names.ARM[1])
    found = {c: codes for c in hinted if (codes := _by_value(roles, c, columns))}
    for column in [] if found or roles.one("chosen") else filter(names.may_be_choice, columns):
        # Small numbers match by accident, so a column with no telling name must take just these.
        codes = _by_value(roles, column, columns)
        if codes and not (min(codes).isdigit() and (hinted or set(codes) != set(_values(column)))):
            found[column] = codes
    if found:
        choice = names.only(list(found), "hold the chosen alternative", "chosen_column")
        return _stacked(roles, choice, found[choice], columns)
    flags = {
        key(c.name[m.end() :]): c for c in named if (m := names.CHOICE_WORD.match(c.name)) and is_flag(c)
    }
    if len(flags) > 1 and np.mean(sum(map(marks, flags.values())) == 1) > 0.9:
        return _stacked(roles, None, {label: label for label in flags}, columns)
    for column in named:
        if codes := _by_availability(column, columns):
            return _stacked(roles, column, codes, columns)
    if roles.options.columns("alternatives"):
        roles.table.fail(f"no columns are named after {option('alternatives')}; {roles.table.contents()}")
    return None


def _values(column: Column) -> list[str]:
    found = {whole_number(text) or text for text in column.head(5000) if not MISSING.fullmatch(text)}
    return sorted(found, key=natural) if len(found) <= _MOST_ALTERNATIVES else []


def _by_value(roles: Roles, choice: Column, columns: Sequence[Column]) -> dict[str, str]:
    """From each value of the choice to its alternative, if the columns' names have these values."""
    values, given = _values(choice), roles.options.columns("alternatives")
    if given:
        pairs = [entry.rpartition("=") for entry in given]
        codes = {code.strip() or str(n): name.strip() for n, (code, _, name) in enumerate(pairs, 1)}
    elif len({re.sub(r"\d+$", "", value) for value in values}) == 1:
        # choice1 and choice2 go with price1 and price2.
        codes = {value: re.sub(r"^.*\D", "", value) or value for value in values}
    else:
        codes = {value: value for value in values}
    families = _families([column for column in columns if column is not choice], codes.values())
    if not _describe_options(families, choice) or not {*map(key, codes)} & {*map(key, values)}:
        return {}
    present = {label for family in families.values() if len(family) > 1 for label in family}
    matched = {code: label for code, label in codes.items() if key(label) in present}
    unchosen = [] if given else _unchosen(families, columns)
    if 2 * len(matched) <= len(codes) or (unchosen and len(matched) < len(codes)):
        return {}
    return matched | {label: label for label in unchosen}


def _families(columns: Sequence[Column], alternatives: Collection[str]) -> Families:
    """A lone column counts only if a mark such as _ sets its alternative off, as in SM_SEATS."""
    words = sorted(filter(None, map(key, alternatives)), key=len, reverse=True)
    spelled = {word: r"[\W_]*".join(map(re.escape, word)) for word in words}
    kinds = {word: r"\d" if word.isdigit() else r"[^\W\d_]" for word in words}
    apart = "|".join(rf"(?<!{kinds[w]}){spelled[w]}(?!{kinds[w]})(?!(?<=\d)\d)" for w in words) or "(?!)"
    joined = "|".join(f"{spelled[w]}$|^{spelled[w]}" for w in words if not w.isdigit()) or "(?!)"
    families, stems = defaultdict[str, dict[str, Column]](dict), dict[str, str]()
    for column in columns:
        name = re.sub(r"(?i)^(alt|opt(ion)?)[\W_]*(?=\d)", "", column.name)
        if found := [*re.finditer(apart, name, re.I)] or [*re.finditer(joined, name, re.I)]:
            match = found[-1] if name == column.name else found[0]
            stem = re.sub(r"^[\W_]+|[\W_]+$", "", name[: match.start()] + name[match.end() :])
            families[stems.setdefault(key(stem), stem)][key(match[0])] = column
    return {
        stem: family
        for stem, family in families.items()
        for label, column in list(family.items())[:1]
        if stem and (len(family) > 1 or label in re.split(r"[\W_]", column.name.casefold()))
    }


def _describe_options(families: Families, choice: Column) -> bool:
    """Not so for a bandit's hidden payoffs, for x0, x1, ..., or for the pulled arm's own features."""
    shared = {stem: family for stem, family in families.items() if len(family) > 1}
    telling = [family for stem, family in shared.items() if not names.NO_ATTRIBUTE.fullmatch(key(stem))]
    if not telling and not any(len(key(stem)) == 1 and not min(shared[stem]).isdigit() for stem in shared):
        return False
    columns = [column for family in telling or shared.values() for column in family.values()]
    return not 0 < grouped(columns).max() <= grouped([choice]).max() == grouped([choice, *columns]).max()


def _unchosen(families: Families, columns: Sequence[Column]) -> list[str]:
    """The alternatives that have columns like the others', though nobody took them."""
    shared = [family for family in families.values() if len(family) > 1]
    used = {column for family in families.values() for column in family.values()}
    found = Counter[str]()
    for label, column in (next(iter(family.items())) for family in shared):
        before, _, after = column.name.casefold().rpartition(label)
        pattern = re.compile(rf"{re.escape(before)}([^\W_]+){re.escape(after)}", re.I)
        found.update(m[1] for c in columns if c not in used and (m := pattern.fullmatch(c.name)))
    return [
        x for x, count in found.items() if count > 1 or (len(shared) == 1 and (x.isdigit() or len(x) == 1))
    ]


def _by_availability(choice: Column, columns: Sequence[Column]) -> dict[str, str]:
    """For codes that the names lack: the one match under which every choice was available. Else it asks."""
    values, alternatives = _values(choice), _alternatives(choice, columns)
    if not alternatives:
        return {}
    families = _families(columns, alternatives)
    available = next((family for stem, family in families.items() if key(stem) in names.AVAILABLE), {})
    texts, rows = labels(choice)
    taken = np.array([whole_number(text) or text for text in texts])[rows]
    barred = {(value, label) for label, column in available.items() for value in taken[~marks(column)]}
    if len(values) == len(alternatives) <= _MOST_MATCHED:
        orders = [dict(zip(values, order, strict=True)) for order in permutations(alternatives)]
        if len(possible := [o for o in orders if not barred & {(v, key(o[v])) for v in o}]) == 1:
            return possible[0]
    example = ",".join(f"{value}=NAME" for value in values[-len(alternatives) :])
    choice.table.fail(
        f"the columns describe the alternatives {listed(map(quoted, alternatives))}, but nothing shows which "
        f"is which among the values of {choice.label}, {listed(values)}. Say so in the form "
        f"{option('alternatives', example)}, or use {option('arm_column', choice.name)} to read "
        "the choices alone"
    )


def _alternatives(choice: Column, columns: Sequence[Column]) -> list[str]:
    """By the names alone: the prefixes or suffixes that attributes share, if the choice has about as many."""
    matches = [_SIDES.fullmatch(c.name) for c in columns if numeric_share(c) or is_flag(c)]
    pairs, count = [tuple(filter(None, match.groups())) for match in matches if match], len(_values(choice))
    options = []
    for sides in (pairs, [pair[::-1] for pair in pairs]):
        stems = {stem for stem, size in Counter(stem for stem, _ in sides).items() if size > 1}
        found = Counter(label for stem, label in sides if stem in stems)
        plain = len(found) == count and all(len(x) == 1 or key(x) in ("left", "right") for x in found)
        shared = [label for label in found if found[label] > 1 or plain]
        if (
            min(count, len(shared)) > 1
            and abs(len(shared) - count) < 2
            and _describe_options(_families(columns, shared), choice)
        ):
            options.append((names.AVAILABLE.isdisjoint(map(key, stems)), abs(len(shared) - count), shared))
    return min(options)[2] if options else []


def _stacked(roles: Roles, choice: Column | None, codes: dict[str, str], columns: Sequence[Column]) -> Roles:
    """An attribute that an alternative lacks is 0. One whose cells are all empty was not on offer."""
    table, alternatives = roles.table, list(dict.fromkeys(codes.values()))
    families = _families([column for column in columns if column is not choice], alternatives)
    used = {choice, *(column for family in families.values() for column in family.values())}
    rows, places = np.divmod(np.arange(len(table) * len(alternatives)), len(alternatives))
    long = table.take(rows, [column for column in table.columns if column not in used])
    roles, filled = replace(roles, table=long), np.zeros(len(rows), bool)

    def add(name: str, cells: object, position: int | None = None) -> Column:
        last = max(column.position for column in (*table.columns, *long.columns))
        long.add(name, last + 1 if position is None else position, pa.array(cells))
        return long.columns[-1]

    for stem, family in families.items():
        absent = pa.repeat("1" if key(stem) in names.AVAILABLE else "0", len(table))
        own = [family.get(key(label)) for label in alternatives]
        parts = [c.cells.cast(pa.string()).fill_null("").combine_chunks() if c else absent for c in own]
        cells = pa.concat_arrays(parts).take(places * len(table) + rows)
        column = add(stem if len(family) > 1 else next(iter(family.values())).name, cells)
        texts, numbered = labels(column)
        known = np.array([not MISSING.fullmatch(text) for text in texts])[numbered]
        filled |= known & np.array([c is not None for c in own])[places]
        if choice is None and names.CHOICE_WORD.fullmatch(stem):
            roles.assign(column, "chosen", "shown", "as it marks one alternative in each row", "1")
    if choice is not None:
        texts, numbered = labels(choice)
        place = {key(code): alternatives.index(label) for code, label in codes.items()}
        taken = np.array([place.get(key(whole_number(x) or x), -1) if x[:1] != "-" else -1 for x in texts])[
            numbered
        ]
        note_missed(choice, taken < 0)
        column = add(choice.name, taken[rows] == places, choice.position)
        roles.assign(column, "chosen", "shown", "as other columns are named after its values", "1")
        filled = (filled | (taken[rows] == places)) & (taken[rows] >= 0)
    roles.assign(add("row", rows + 1), "round", "shown", "as each row is one choice")
    roles.assign(add("alternative", np.array(alternatives)[places]), "arm", "shown", "by the columns' names")
    long.select(filled)
    shown = listed(
        quoted(label) if key(code) == key(label) else f"{code}={label}" for code, label in codes.items()
    )
    long.notes.append(f"Each row is a choice among {shown}, with a column for each attribute of each.")
    return roles
