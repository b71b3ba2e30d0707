"""Drawing actions for a table of users, and finding those rows again in a table of outcomes."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ilb.experiment.candidates import Situations
from ilb.experiment.ledger import Assignment, widened
from ilb.experiment.rows import Rows, names_of, numbered
from ilb.io.tables.table import Column, quoted
from ilb.numerics.arrays import Floats, Ints

ID = "ilb_id"
# It starts with a letter, so that no spreadsheet takes it for a number or a date.
_ID = r"^(?P<token>x[0-9a-f]{10})_(?P<row>[0-9]{1,10})$"


def draw(situations: Situations, design: Floats, rng: np.random.Generator) -> Assignment:
    contexts, codes, options, names = situations
    ends = np.cumsum(design := design[:, : options.shape[1]], axis=1)
    draws, actions = rng.random(len(codes)) * ends[codes, -1], np.zeros(len(codes), np.int16)
    for column in ends.T[:-1]:
        actions += column[codes] <= draws
    named = options[np.arange(len(codes)), actions].astype(np.int32)
    # Not from the seed: a run that repeats its draws must not repeat its ids.
    token, rewards = f"x{secrets.token_hex(5)}", np.full(len(codes), np.nan)
    return Assignment(token, contexts, design, codes, actions, named, list(names), rewards)


def keep_actions(new: Assignment, unit: str, earlier: Sequence[Assignment]) -> None:
    """Give every row the draw of its user's first row, here or in an earlier assignment."""
    users, first, same = np.unique(new.ids[unit], return_index=True, return_inverse=True)
    codes, actions, named = new.codes[first], new.actions[first], new.named[first]
    waiting = np.ones(len(users), bool)
    for old in (old for old in earlier if unit in old.ids):
        _, ours, theirs = np.intersect1d(users, old.ids[unit], return_indices=True)
        ours, theirs = ours[waiting[ours]], theirs[waiting[ours]]
        waiting[ours] = False
        entries, places = np.unique(old.codes[theirs], return_inverse=True)
        codes[ours], actions[ours] = len(new.contexts) + places, old.actions[theirs]
        named[ours] = numbered(old.names, new.names)[old.named[theirs]]
        width = max(a.probabilities.shape[1] for a in (old, new))
        new.contexts = np.concatenate([new.contexts, old.contexts[entries]])
        new.probabilities = np.vstack(
            [widened(p, width) for p in (new.probabilities, old.probabilities[entries])]
        )
    new.codes, new.actions, new.named = codes[same], actions[same], named[same]


def ids_of(assignment: Assignment) -> pa.Array:
    rows = pa.array(np.arange(1, len(assignment.codes) + 1)).cast(pa.string())
    return pc.binary_join_element_wise(assignment.token, rows, "_")


def ids_in(rows: Rows) -> Column | None:
    """The column of `assign`'s ids, whatever it is called by now."""
    texts = (column for column in rows.table.columns if column.is_text)
    found = [column for column in texts if any(re.match(_ID, cell) for cell in column.head())]
    return next((column for column in (*rows.table.named({"ilbid"}), *found)), None)


def matched(
    ids: Column, actions: Column | None, assignments: list[Assignment]
) -> list[tuple[Assignment, Ints, Ints]]:
    """Each assignment in the table, with its lines there and the row that each line is."""
    parts = pc.extract_regex(ids.cells.cast(pa.string()).fill_null(""), _ID).combine_chunks()
    if parts.null_count:
        ids.fail(pc.index(parts.is_null(), True).as_py(), "is not an id from assign")
    tokens = pc.dictionary_encode(parts.field("token"))
    places, known = parts.field("row").cast(pa.int64()).to_numpy() - 1, {a.token: a for a in assignments}
    names, codes = names_of(actions) if actions else ([], np.zeros(0, int))
    found = []
    for k, token in enumerate(tokens.dictionary.to_pylist()):
        lines: Any = np.flatnonzero(tokens.indices.to_numpy() == k)
        assignment = known.get(token)
        if assignment is None or not 0 <= places[lines].min() <= places[lines].max() < len(assignment.codes):
            line = lines[0] if assignment is None else lines[np.argmax(np.abs(places[lines] + 0.5))]
            ids.fail(line, "is no row of this experiment: it is another's, or its assign was not saved")
        if actions:
            taken = numbered(names, list(assignment.names), loosely=True)[codes[lines]]
            if len(changed := lines[taken != assignment.named[places[lines]]]):
                drawn = quoted(assignment.names[assignment.named[places[changed[0]]]])
                advice = "Keep that one: a policy is judged by what it assigns"
                actions.fail(changed[0], f"is not the action that was drawn, {drawn}. {advice}")
        found.append((assignment, lines, places[lines]))
    return found


def once_each(ids: Column, lines: Ints, places: Ints, rewards: Floats) -> tuple[Ints, Floats]:
    """The rows that have an outcome in these lines, in order, and their rewards."""
    came = ~np.isnan(rewards[lines])
    lines, (distinct, first, same) = lines[came], np.unique(places[came], True, True)
    found = rewards[lines[first]]
    if len(clash := np.flatnonzero(~np.isclose(found[same], rewards[lines], rtol=1e-6, atol=0))):
        both = f"{found[same[clash[0]]]:g} and {rewards[lines[clash[0]]]:g}"
        ids.fail(lines[clash[0]], f"has two rewards in this table, {both}. Keep the right one")
    return distinct, found
