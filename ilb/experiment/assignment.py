"""One call of `assign`: the rows that it drew actions for, and the outcomes that have come in."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ilb.experiment.candidates import Codes
from ilb.experiment.rows import Rows, names_of
from ilb.io.tables.table import Column, quoted
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.algorithms.base import Outcomes

ID = "ilb_id"
# It starts with a letter, so that no spreadsheet takes it for a number or a date.
_ID = r"^(?P<token>x[0-9a-f]{10})_(?P<row>[0-9]{1,10})$"


@dataclass(eq=False)
class Assignment:
    """Row i was in `contexts[codes[i]]` and drew `actions[i]`, called `names[named[i]]`."""

    token: str
    contexts: Floats
    probabilities: Floats
    codes: Codes
    actions: Codes
    named: Codes
    names: list[str]
    # NaN until the outcome comes.
    rewards: Floats
    # "open" until it is "scored". One made after the certificate is "spare", as it explores nothing.
    stage: str = "open"

    @property
    def missing(self) -> int:
        return int(np.isnan(self.rewards).sum()) if self.stage == "open" else 0

    def ids(self) -> pa.Array:
        rows = pa.array(np.arange(1, len(self.codes) + 1)).cast(pa.string())
        return pc.binary_join_element_wise(self.token, rows, "_")

    def outcomes(self, default: float | None) -> Outcomes:
        rewards = self.rewards if default is None else np.where(np.isnan(self.rewards), default, self.rewards)
        return tallied(self.codes, self.actions, rewards)


def tallied(rows: Ints, actions: Ints, rewards: Floats) -> Outcomes:
    return Outcomes(rows, actions, rewards, np.broadcast_to(1, len(rows))).merged()


def ids_in(rows: Rows) -> Column | None:
    """The column of `assign`'s ids, whatever it is called by now."""
    texts = (column for column in rows.table.columns if column.is_text)
    found = [column for column in texts if any(re.match(_ID, cell) for cell in column.head())]
    return next((column for column in (*rows.table.named({"ilbid"}), *found)), None)


def matched(
    rows: Rows, ids: Column, actions: Column | None, rewards: Floats, assignments: list[Assignment]
) -> list[tuple[Assignment, Ints, Floats]]:
    """For each assignment in the table, its rows that have an outcome there, each once, and their rewards."""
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
            ids.fail(line, "is no row of this experiment: it is another's, or its assign did not finish")
        if actions:
            numbers = {name: number for number, name in enumerate(assignment.names)}
            taken = np.array([numbers.get(name, -1) for name in names])[codes[lines]]
            if len(changed := lines[taken != assignment.named[places[lines]]]):
                drawn = quoted(assignment.names[assignment.named[places[changed[0]]]])
                advice = "Keep that one: a policy is judged by what it assigns"
                actions.fail(changed[0], f"is not the action that was drawn, {drawn}. {advice}")
        lines = lines[~np.isnan(rewards[lines])]
        merged = assignment.rewards.copy()
        merged[places[lines]] = np.where(
            np.isnan(merged[places[lines]]), rewards[lines], merged[places[lines]]
        )
        if len(clash := lines[~np.isclose(merged[places[lines]], rewards[lines], rtol=1e-6, atol=0)]):
            both = f"{merged[places[clash[0]]]:g} and {rewards[clash[0]]:g}"
            ids.fail(
                clash[0], f"has two rewards, {both}. Each row has one, so leave it empty until it is final"
            )
        distinct = np.unique(places[lines])
        found.append((assignment, distinct, merged[distinct]))
    return found
