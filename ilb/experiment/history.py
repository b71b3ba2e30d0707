"""Logs from before the experiment: which of their rows are new, and what their probabilities allow."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from ilb.errors import option
from ilb.experiment.candidates import Situations
from ilb.experiment.ledger import Assignment, PastLog, tallied
from ilb.experiment.rows import Rows, names_of, numbered
from ilb.experiment.units import Users, among, keys_of, refuse_repeats
from ilb.io.tables.numbers import numbers
from ilb.io.tables.table import Column
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.arrivals import LEVEL
from ilb.pac.offpolicy import History

# Two logs of this many rows do not agree on every action and reward by chance.
TELLING_ROWS = 200
# Probabilities that are all multiples of this were set by hand, and not rounded.
DESIGNED = 0.05
MAX_DECIMALS = 12


class PastRows(NamedTuple):
    """Row i took `names[named[i]]`. In its context that is `actions[i]`: past the last if no policy's."""

    situations: Situations
    actions: Ints
    named: Ints
    names: list[str]
    chances: Floats
    # By how much rounding may have lowered a chance.
    rounding: float
    rewards: Floats

    @classmethod
    def of(cls, situations: Situations, action: Column, chance: Column, rewards: Floats) -> "PastRows":
        (texts, codes), names = names_of(action), list(situations.names)
        named = numbered(texts, names, loosely=True)[codes]
        same = situations.options == named[:, None]
        actions = np.where(same.any(axis=1), same.argmax(axis=1), same.shape[1])
        return cls(situations, actions, named, names, *_chances(chance), rewards)

    @property
    def lacking(self) -> list[str]:
        return [name for k, name in enumerate(self.situations.names) if k not in self.named]

    @property
    def weights(self) -> Floats:
        return 1 / np.minimum(self.chances + self.rounding, 1)

    def repeats(self, assignment: Assignment, users: Users) -> bool:
        """Whether it has this assignment's draws, which no log from before could have foreseen."""
        if len(assignment.codes) == len(self.actions) >= TELLING_ROWS:
            drawn = tallied(assignment.codes, assignment.actions, 0 * self.rewards)
            if all(
                map(np.array_equal, drawn, tallied(self.situations.codes, self.actions, 0 * self.rewards))
            ):
                return True
        named = numbered(self.names, list(assignment.names), loosely=True)[self.named]
        for name in users.keys() & assignment.ids.keys():
            _, ours, theirs = np.intersect1d(users[name][1], assignment.ids[name], return_indices=True)
            chances = assignment.probabilities[assignment.codes[theirs], assignment.actions[theirs]]
            if (named[ours] == assignment.named[theirs]).all() and np.log(chances).sum() < np.log(LEVEL):
                return True
        return False

    def overweight(self, new: Bools) -> str | None:
        """An action that is taken far more often than its logged probabilities allow, if there is one.

        Its weights have a mean of at most 1 over all rows, so betting on more cannot win much.
        """
        stakes, named, weights = 0.5 ** np.arange(1, 24), self.named[new], self.weights[new]
        counts = np.bincount(named)
        for stake in stakes:
            won = np.bincount(named, np.log1p(stake * (weights - 1))) + (len(named) - counts) * np.log1p(
                -stake
            )
            if won.max() > np.log(len(stakes) * len(counts) / LEVEL):
                return self.names[won.argmax()]
        return None

    def as_test(self, new: Bools, other_actions: bool) -> tuple[Any, Floats, History] | None:
        """If it is an A/B test: the new rows' contexts, each with all its probabilities, and the outcomes."""
        situations, actions, options = self.situations, self.actions[new], self.situations.options[new]
        split = _fixed_split(self.named[new], self.chances[new], self.rounding, len(self.names))
        if split is None or self.lacking or (actions.max() == options.shape[1] and not other_actions):
            return None
        table = np.column_stack([situations.codes[new], options])
        distinct, entries = np.unique(table, axis=0, return_inverse=True)
        design = np.append(split, 0)[distinct[:, 1:]]
        if other_actions:
            design = np.column_stack([design, np.maximum(1 - design.sum(axis=1), 0)])
        rows, actions, rewards, counts = tallied(entries.ravel(), actions, self.rewards[new])
        history = History(rows, actions, np.ones(len(rows)), rewards, counts.astype(float))
        return situations.contexts[distinct[:, 0]], design, history

    def as_log(self, new: Bools) -> tuple[Any, None, History]:
        """An action that no policy takes tells nothing, so it gets no weight."""
        known = self.actions < self.situations.options.shape[1]
        table = np.column_stack(
            [self.situations.codes, self.actions * known, self.weights * known, self.rewards]
        )
        distinct, counts = np.unique(table[new], axis=0, return_counts=True)
        rows, taken, weights, rewards = distinct.T
        history = History(
            rows.astype(np.int64), taken.astype(np.int64), weights, rewards, counts.astype(float)
        )
        return self.situations.contexts, None, history


def fresh(
    rows: Rows,
    table: PastRows,
    own: Column | None,
    users: Users,
    unit: str | None,
    earlier: list[PastLog],
    held_out: bool,
) -> tuple[Bools, list[str], dict[str, Any]]:
    """Which rows count, and the marks and ids by which they will be known. `own` has the rows' own ids."""
    used, marks = [table.situations.codes, table.actions, table.chances, table.rewards], [rows.digest()]
    if len(rows) >= TELLING_ROWS:
        marks.append(hashlib.sha256(b"".join(np.asarray(part, float).tobytes() for part in used)).hexdigest())
    new = np.full(len(rows), all(set(marks).isdisjoint(log.marks) for log in earlier))
    ids = {name: keys for name, (_, keys) in users.items()}
    if own is not None:
        ids[""] = keys_of(own)
        _, first, same = np.unique(ids[""], return_index=True, return_inverse=True)
        if (differ := np.any([part != part[first][same] for part in used], axis=0)).any():
            advice = f"declare {option('unit', own.name)}, or name the rows' own with {option('id_column')}"
            own.fail(int(differ.argmax()), f"stands for two different rows. If it is a user's id, {advice}")
        new &= (first[same] == np.arange(len(rows))) & ~among(ids[""], "", earlier)
    if held_out and new.any() and any(ids.keys().isdisjoint(log.ids) for log in earlier):
        rows.table.fail(
            "it shares no id column with the history before it, so rows that both have would count twice."
            f" Name one with {option('id_column')}, or give a new experiment all history as one table"
        )
    if unit in ids:
        # A row at random for each user, as the table may be sorted by reward.
        order = np.random.default_rng(0).permutation(np.flatnonzero(new & ~among(ids[unit], unit, earlier)))
        new = np.isin(np.arange(len(rows)), order[np.unique(ids[unit][order], return_index=True)[1]])
    else:
        for column, keys in users.values():
            refuse_repeats(column, keys, earlier, new)
    return new, marks, {name: keys[new] for name, keys in ids.items()}


def _chances(column: Column) -> tuple[Floats, float]:
    """The logged probabilities, and by how much rounding may have lowered one."""
    values = numbers(column).astype(float)
    if len(wrong := np.flatnonzero((values < 0) | (values > 1))):
        column.fail(wrong[0], "is not a probability, from 0 to 1")
    if not values.any():
        column.fail(0, "cannot be the probability of an action that was taken")
    if values.all() and np.allclose(values / DESIGNED, np.round(values / DESIGNED), rtol=0, atol=1e-9):
        return values, 0.0
    exact = (k for k in range(MAX_DECIMALS) if np.allclose(values, values.round(k), rtol=1e-12, atol=0))
    return values, 0.5 * 10.0 ** -next(exact, MAX_DECIMALS)


def _fixed_split(named: Ints, logged: Floats, rounding: float, actions: int) -> Floats | None:
    """Every action's probability, if the log is an A/B test: one for each action, which add up to 1."""
    split = np.zeros(actions)
    split[named] = logged
    counts, slack = np.bincount(named, minlength=actions), rounding + 1e-7
    if (
        (split[named] != logged).any()
        or not logged.all()
        or abs(split.sum() - 1) > slack * np.count_nonzero(split)
    ):
        return None
    split /= split.sum()
    due = (split * len(named))[split > 0]
    # Counts that contradict the split mean that rows were left out, or that it differs by context.
    misfit = ((counts[split > 0] - due) ** 2 / due).sum()
    return split if len(due) > 1 and chdtrc(len(due) - 1, misfit) > LEVEL else None
