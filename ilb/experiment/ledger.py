"""All that an experiment was told, in order. Nothing leaves it, and the status is a function of it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np

from ilb.experiment.candidates import Codes
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.offpolicy import History


@dataclass(eq=False)
class Assignment:
    """Row i was in `contexts[codes[i]]` and drew `actions[i]`, called `names[named[i]]`."""

    token: str
    contexts: Any
    probabilities: Floats
    codes: Codes
    actions: Codes
    named: Codes
    names: list[str]
    # NaN until the outcome comes.
    rewards: Floats
    # "open", "closed" or "cancelled". One made under a certificate is "spare", as it compares nothing.
    stage: str = "open"
    # The keys of the columns that the users' table had, and the hashes of its ids by the key of their column.
    columns: list[str] = field(default_factory=list)
    ids: dict[str, Any] = field(default_factory=dict)
    # The hash of each set of outcomes that came, and the rows and earlier rewards of each correction.
    received: list[str] = field(default_factory=list)
    replaced: list[tuple[Ints, Floats]] = field(default_factory=list)

    @property
    def recorded(self) -> int:
        return int(np.isfinite(self.rewards).sum())

    @property
    def missing(self) -> int:
        return len(self.rewards) - self.recorded if self.stage == "open" else 0

    def take(self, places: Ints, rewards: Floats) -> tuple[int, int, int]:
        """Returns how many are new, how many correct an earlier one, and how many are outdated."""
        earlier = self.rewards[places]
        new = np.isnan(earlier)
        changed = ~new & ~np.isclose(earlier, rewards, rtol=1e-6, atol=0)
        digest = hashlib.sha256(places.tobytes() + rewards.tobytes()).hexdigest()
        if digest in self.received:
            # An old file that comes again must not undo the corrections since.
            return 0, 0, int(changed.sum())
        self.received.append(digest)
        if changed.any():
            self.replaced.append((places[changed], earlier[changed]))
        self.rewards[places[new | changed]] = rewards[new | changed]
        return int(new.sum()), int(changed.sum()), 0


@dataclass(eq=False)
class PastLog:
    """History. It has every action's `probabilities` in each context only if it was an A/B test."""

    contexts: Any
    probabilities: Floats | None
    history: History
    held_out: bool
    # The hashes of its whole table, and of its ids by the key of their column; "" is that of the rows' own.
    marks: list[str]
    ids: dict[str, Any]


Entry = Assignment | PastLog


@dataclass(eq=False)
class Ledger:
    entries: list[Entry] = field(default_factory=list)
    # What the status was each time that it was read and had changed.
    course: list[dict[str, Any]] = field(default_factory=list)

    def assignments(self, *stages: str) -> list[Assignment]:
        return [e for e in self.entries if isinstance(e, Assignment) and (not stages or e.stage in stages)]

    @property
    def logs(self) -> list[PastLog]:
        return [entry for entry in self.entries if isinstance(entry, PastLog)]

    @property
    def live(self) -> list[Entry]:
        return [e for e in self.entries if isinstance(e, PastLog) or e.stage in ("open", "closed")]

    def whole(self, cycle: int = 1) -> list[Entry]:
        """The entries before the first assignment that lacks outcomes, in whole cycles."""
        entries = list(takewhile(lambda entry: isinstance(entry, PastLog) or not entry.missing, self.live))
        places = [k for k, entry in enumerate(entries) if isinstance(entry, Assignment)]
        return entries[: places[-extra]] if (extra := len(places) % cycle) else entries


def outcomes_of(
    assignments: Sequence[Assignment], default: float | None, unit: str | None, every_visit: bool
) -> Iterator[Outcomes | None]:
    """For each assignment, the users that it was the first to have. NaN is a reward that was given up on.

    A user's reward is the mean over their rows in that assignment, or over `every_visit` that has an outcome.
    """
    rewards = [
        np.nan_to_num(a.rewards, nan=default) if a.stage == "closed" and default is not None else a.rewards
        for a in assignments
    ]
    counted = [np.ones(len(a.codes), bool) for a in assignments]
    if known := [k for k, a in enumerate(assignments) if unit in a.ids]:
        sizes = [len(rewards[k]) for k in known]
        users = np.concatenate([assignments[k].ids[unit or ""] for k in known])
        earned, source = np.concatenate([rewards[k] for k in known]), np.repeat(known, sizes)
        _, first, user = np.unique(users, return_index=True, return_inverse=True)
        used = np.isfinite(earned) if every_visit else source == source[first][user]
        with np.errstate(invalid="ignore"):
            means = np.bincount(user[used], earned[used], len(first)) / np.bincount(user, used)
        leading = first[user] == np.arange(len(user))
        for k, rows in zip(known, np.split(np.arange(len(user)), np.cumsum(sizes)[:-1]), strict=True):
            rewards[k], counted[k] = means[user[rows]], leading[rows]
    for assignment, earned, kept in zip(assignments, rewards, counted, strict=True):
        kept &= np.isfinite(earned) | (assignment.stage == "closed")
        lines = assignment.codes[kept], assignment.actions[kept], earned[kept]
        yield tallied(*lines) if kept.any() else None


def tallied(rows: Ints, actions: Ints, rewards: Floats) -> Outcomes:
    return Outcomes(rows, actions, rewards, np.broadcast_to(1, len(rows))).merged()


def widened(probabilities: Floats, width: int) -> Floats:
    return np.pad(probabilities, ((0, 0), (0, width - probabilities.shape[1])))
