"""The part that each column of a table plays, and on what grounds."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from ilb.io.logs.options import ReadOptions
from ilb.io.tables import Column, Table
from ilb.io.tables.table import listed
from ilb.numerics.arrays import Ints

Basis = Literal["declared", "shown", "assumed"]
BY_NAME = "from its name"


@dataclass(frozen=True)
class Role:
    column: str
    position: int
    # One of `options.PARTS`, or round, probability, feature, outcome or ignored.
    part: str
    basis: Basis
    # The option that declared it, the test that showed it, or the hint that it was assumed from.
    why: str
    # "levels" for a feature that is a category. For the choice, the value that marks it, unless it is an id.
    coding: str = ""

    @property
    def name(self) -> str:
        return self.column or f"column {self.position + 1}"


@dataclass(frozen=True, eq=False)
class Roles:
    """A column may have several parts, as a round's number is its time too."""

    table: Table
    options: ReadOptions
    entries: list[Role] = field(default_factory=list)

    def assign(
        self, column: Column, part: str, basis: Basis = "assumed", why: str = BY_NAME, coding: str = ""
    ) -> None:
        """A column that has this part already keeps its grounds."""
        if known := self.role(column, part):
            self.entries[self.entries.index(known)] = replace(known, coding=coding)
        else:
            self.entries.append(Role(column.name, column.position, part, basis, why, coding))

    def withdraw(self, part: str, columns: Collection[Column]) -> None:
        gone = {self.role(column, part) for column in columns}
        self.entries[:] = [role for role in self.entries if role not in gone]

    def role(self, column: Column, part: str) -> Role | None:
        return next((r for r in self.entries if r.position == column.position and r.part == part), None)

    def coding(self, column: Column, part: str) -> str:
        return role.coding if (role := self.role(column, part)) else ""

    def of(self, part: str, basis: Basis | None = None) -> list[Column]:
        """In the order in which they were given the part."""
        columns = {column.position: column for column in self.table.columns}
        found = [r.position for r in self.entries if r.part == part and basis in (None, r.basis)]
        return [columns[position] for position in found if position in columns]

    def one(self, part: str, basis: Basis | None = None) -> Column | None:
        return next(iter(self.of(part, basis)), None)

    def free(self, *apart_from: str) -> list[Column]:
        """The columns that have no part, or none but these."""
        taken = {role.position for role in self.entries if role.part not in apart_from}
        return [column for column in self.table.columns if column.position not in taken]

    def named(self, keys: Collection[str], *apart_from: str) -> list[Column]:
        return [column for column in self.free(*apart_from) if column.key in keys]

    def at(self, rows: Ints, columns: Collection[Column]) -> "Roles":
        """The same roles, seen on a part of the table."""
        return replace(self, table=self.table.take(rows, columns))

    def notes(self) -> list[str]:
        """What was left out and why, unless the user asked for that."""
        labels = {column.position: column.label for column in self.table.columns}
        left_out = defaultdict(list)
        for role in self.entries:
            if role.basis != "declared" and role.part in ("outcome", "ignored"):
                left_out[role.why].append(labels[role.position])
        return [f"Ignored {listed(found)}: {why}." for why, found in left_out.items()]
