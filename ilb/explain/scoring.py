"""The scores of items that the log may never have seen."""

from dataclasses import dataclass

import numpy as np

from ilb.explain import directions
from ilb.io import limits
from ilb.io.logs import Log
from ilb.io.logs.features import values_of
from ilb.io.logs.roles.names import ARM, CANDIDATE, ID
from ilb.io.tables import Column, Expected, Table, key, read_table
from ilb.io.tables.ids import ids, whole_number
from ilb.io.tables.table import quoted
from ilb.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Scorer:
    log: Log
    theta: Floats
    unexplored: Floats
    origin: Floats

    def __call__(self, items: object) -> Floats:
        log = self.log
        if log.independent and isinstance(items, list | tuple) and all(map(np.isscalar, items)):
            items = {"arm": items}
        names = {key(name) for name in (*log.features, *log.categorical, *log.context)}
        table = read_table(items, Expected(("items",), names | ARM[0], max_rows=limits.ARMS))
        columns = [column for column in table.columns if not column.is_index]
        if not table.headed and len(columns) == len(log.features):
            rows = np.column_stack([values_of(column) for column in columns])
        elif log.independent:
            arms = self._arms(table)
            rows = np.where(arms[:, None] < 0, np.nan, arms[:, None] == np.arange(len(log.ids)))
        else:
            blocks = len(log.ids) * len(log.context)
            parts = [self._feature(table, name)[:, None] for name in log.features[blocks:]]
            if blocks:
                arms = self._arms(table)[:, None]
                context = np.column_stack([self._feature(table, name) for name in log.context])
                parts[:0] = [np.where(arms < 0, np.nan, context * (arms == a)) for a in range(len(log.ids))]
            rows = np.hstack(parts)
        return directions.scores(rows, self.theta, self.unexplored, self.origin)

    def _feature(self, table: Table, name: str) -> Floats:
        """A column of this name or, for colour=red, whether the column colour says red."""
        stem = next(
            (c for c in self.log.categorical if name.startswith(f"{c}=")),
            None if _named(table, name) else name.partition("=")[0],
        )
        if stem is None or (_named(table, stem) is None and any(c.name == name for c in table.columns)):
            return values_of(next((c for c in table.columns if c.name == name), None) or table.pick(name, ""))
        if (column := _named(table, stem)) is None:
            table.fail(f"no column for the feature {quoted(stem)}; {table.contents()}")
        texts, codes = ids(column)
        seen = {*self.log.features, *self.log.context}
        levels = [f"{stem}={text}" for text in texts]
        return np.array([level == name if level in seen else np.nan for level in levels], float)[codes]

    def _arms(self, table: Table) -> Ints:
        """Each row's position among the log's ids, or −1."""
        found = [c for names in (*ARM, CANDIDATE, ID) for c in table.named(names)]
        if (not found and len(table.columns) > 1) or (not found and self.log.context):
            table.fail(f"each arm has a θ of its own, so a column arm must name it; {table.contents()}")
        texts, codes = ids((found or table.columns)[0])
        place = {name: n for n, name in enumerate(self.log.ids)}
        return np.array([place.get(text, place.get(whole_number(text) or "", -1)) for text in texts])[codes]


def _named(table: Table, name: str) -> Column | None:
    """Never by number, as a feature may be called 2."""
    column = table.find(name)
    return column if column is not None and column.key == key(name) else None
