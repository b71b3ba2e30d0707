"""A table given to `record` or `cancel`. It is taken whole or not at all."""

from dataclasses import dataclass, field

import numpy as np

from ilb.errors import option
from ilb.experiment import history
from ilb.experiment.assignment import ID, ids_in, matched, once_each
from ilb.experiment.candidates import Named, Rules
from ilb.experiment.ledger import Assignment, Ledger, PastLog
from ilb.experiment.rows import Rows, with_gaps
from ilb.experiment.settings import Declarations
from ilb.experiment.units import identify
from ilb.io.tables.table import Column, key, listed, quoted
from ilb.numerics.arrays import Floats

# The usual names of the columns for each role, without case or punctuation.
USUAL = {
    "reward": ("reward", "click", "clicked", "conversion", "converted", "revenue", "outcome"),
    "action": ("action", "arm", "item", "itemid", "variant", "treatment"),
    "probability": ("probability", "prob", "propensity", "propensityscore", "pscore", "actionprob"),
    "id": ("id", "rowid", "eventid", "impressionid", "decisionid"),
}


@dataclass(eq=False)
class Intake:
    """`given` has the columns that the user named, by role. `notes` say what was done."""

    rows: Rows
    given: dict[str, str | None]
    candidates: Named | Rules
    declared: Declarations
    ledger: Ledger
    notes: list[str] = field(default_factory=list)

    def record(self, close: bool, held_out: bool) -> list[Assignment]:
        """Returns the assignments that the table has rows of."""
        if (ids := ids_in(self.rows)) is None:
            if close:
                self.rows.table.fail(f"it has no column {ID!r}, so it names no assignment to close")
            self._remember(held_out)
            return []
        actions = self.rows.one_of(self.given.get("action"), USUAL["action"][:1], "action")
        found = matched(ids, actions, self.ledger.assignments())
        column = self._reward({name for assignment, *_ in found for name in assignment.columns}, not close)
        if column is not None:
            rewards = self._rewards(column)
            self._fill([(a, *once_each(ids, lines, places, rewards)) for a, lines, places in found])
        return [assignment for assignment, *_ in found]

    def cancel(self) -> None:
        table = self.rows.table
        ids = ids_in(self.rows) or table.fail(f"it has no column {ID!r}; give the file that assign wrote")
        found = matched(ids, None, self.ledger.assignments())
        for assignment, _, places in found:
            columns = table.named(set(USUAL["reward"]) - set(assignment.columns))
            if assignment.recorded or assignment.stage == "closed" or not all(c.is_blank for c in columns):
                table.fail("it has outcomes, so it was served, and must count. Record or close it")
            if (count := len(np.unique(places))) < len(assignment.codes):
                table.fail(
                    f"it has {count:,} of {len(assignment.codes):,} rows; only a whole assignment can go"
                )
        for assignment, *_ in found:
            if assignment.stage == "open":
                assignment.stage = "cancelled"
            self.notes.append(f"Cancelled the assignment of {len(assignment.codes):,} rows.")

    def _column(self, role: str) -> Column | None:
        return self.rows.one_of(self.given.get(role), USUAL[role], role)

    def _reward(self, before: set[str], needed: bool = True) -> Column | None:
        """`before` are the keys of the columns that were known before the action."""
        table, named = self.rows.table, self.given.get("reward")
        # No key has a sign in it, so such a name keeps its rank and finds nothing.
        column = self.rows.one_of(named, tuple(k + "!" * (k in before) for k in USUAL["reward"]), "reward")
        if column is None and not needed:
            return None
        old = column or next(iter(table.named(USUAL["reward"])), None)
        if old is not None and old.key in before:
            table.fail(
                f"{old.label} was there before the actions were drawn, so it is no reward. Put the outcomes"
                f" in a new column, and name it with {option('reward_column')} unless it is 'reward'"
            )
        return column or table.fail(
            f"no column 'reward'; name it with {option('reward_column')}; {table.contents()}"
        )

    def _rewards(self, column: Column) -> Floats:
        """With NaN for a missing one."""
        rewards, (low, high) = with_gaps(column), self.declared.reward_range
        outside = np.flatnonzero((rewards < low) | (rewards > high))
        if len(outside) and not self.declared.cap:
            column.fail(
                outside[0],
                f"is outside the reward range, {low:g} to {high:g}. Clip the column to that range, which"
                f" compares capped rewards; a new experiment can declare a wider range, or {option('cap')}",
            )
        if len(outside):
            self.notes.append(f"{len(outside):,} rewards were capped to the range {low:g} to {high:g}.")
        return np.clip(rewards, low, high, out=rewards)

    def _fill(self, outcomes: list[tuple]) -> None:
        counts = {stage: np.zeros(3, int) for stage in ("open", "closed", "cancelled", "spare")}
        for assignment, places, rewards in outcomes:
            counts[assignment.stage] += assignment.take(places, rewards)
            if assignment.stage == "cancelled" and assignment.recorded:
                assignment.stage = "open"
        new, corrected, outdated = np.sum(list(counts.values()), axis=0)
        self.notes.append(f"Recorded {new:,} new outcomes.")
        for count, remark in (
            (counts["closed"][0], "of them came after their assignment was closed, and now count"),
            (counts["cancelled"][0], "of them belong to a cancelled assignment. It was served, so it counts"),
            (counts["spare"][0], "of them were assigned under a certificate, and compare nothing"),
            (corrected, "outcomes were corrected: they differ from those recorded before, and replace them"),
            (
                outdated,
                "rows keep their corrections, as this table came before those. To undo one, send it alone",
            ),
            (len(self.rows) - new - corrected - outdated, "rows were repeats, or have no reward yet"),
        ):
            self.notes += [f"{count:,} {remark}."] * bool(count)

    def _remember(self, held_out: bool) -> None:
        rows, declared = self.rows, self.declared
        action, chance = self._column("action"), self._column("probability")
        if action is None or chance is None:
            rows.table.fail(
                f"it has neither assign's column {ID!r} nor, as history, an action and its probability;"
                f" name those with {option('action_column')} and {option('probability_column')};"
                f" {rows.table.contents()}"
            )
        before = {key(name) for name in (*self.candidates.columns, declared.baseline) if name}
        column = self._reward(before)
        assert column is not None
        if np.isnan(rewards := self._rewards(column)).any():
            column.fail(int(np.isnan(rewards).argmax()), "is no reward, and history needs one in every row")
        situations = self.candidates.situations(rows, declared.strata(rows, needed=False))
        table = history.PastRows.of(situations, action, chance, rewards)
        own = self._column("id")
        own = None if own and own.key == declared.unit_key else own
        others = before | {c.key for c in (action, chance, column, own) if c}
        users = identify(rows, declared.unit, others) if held_out else {}
        if any(table.repeats(assignment, users) for assignment in self.ledger.assignments()):
            rows.table.fail(f"it has assigned rows without their column {ID!r}; keep that column")
        earlier = [log for log in self.ledger.logs if log.held_out or not held_out]
        new, marks, ids = history.fresh(rows, table, own, users, declared.unit_key, earlier, held_out)
        self.notes.append(f"Recorded {new.sum():,} rows of history.")
        if not new.all():
            self.notes.append(f"{(~new).sum():,} rows, or their users, had been counted already.")
        if new.any():
            if held_out and (often := table.overweight(new)) is not None:
                rows.table.fail(
                    f"the action {quoted(often)} was taken far more often than {chance.label} allows: the"
                    " log is a sorted or filtered part, or the column is not the taken action's chance"
                )
            test = table.as_test(new, isinstance(self.candidates, Named)) if held_out else None
            contexts, design, lines = test or table.as_log(new)
            self.ledger.entries.append(PastLog(contexts, design, lines, held_out, marks, ids))
            self.notes += _remarks(held_out, test is not None, table.lacking)


def _remarks(held_out: bool, tested: bool, lacking: list[str]) -> list[str]:
    if not held_out:
        return [f"If no policy was fitted or chosen on it, {option('held_out')} lets it certify."]
    if tested:
        return ["Each action has one probability, so it was read as an A/B test with a fixed split."]
    never = f"The log never takes {listed(map(quoted, lacking))}, so it cannot rule out a policy that does."
    weak = "Only the chosen action's probability is known, so a rival gets the benefit of every doubt."
    return [weak] + [never] * bool(lacking)
