"""A log with the user's own names."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ilb.inverse.decisions import Decisions
from ilb.io.logs.roles.parts import Role
from ilb.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Log:
    decisions: Decisions
    # The names of the rows of the one offer, or of the values of `decisions.items`. Empty if there are none.
    ids: list[str]
    features: list[str]
    categorical: dict[str, list[str]]
    # Whether each arm is its own feature, for want of any other.
    independent: bool
    # Where the arms came from, for messages.
    origin: str
    notes: list[str] = field(default_factory=list)
    # A name for each session. May be empty if there is one run.
    sessions: list[str] = field(default_factory=list)
    # The features of the context. θ then starts with a block of these for each arm.
    context: list[str] = field(default_factory=list)
    # The parts of the columns of the log, and of the arms table.
    roles: list[Role] = field(default_factory=list)
    arm_roles: list[Role] = field(default_factory=list)
    # For each round in the order of play: the outcomes that the user named, and the file's own number for it.
    outcomes: dict[str, Floats] = field(default_factory=dict)
    numbers: Sequence[int] | Ints | None = None

    def round_name(self, k: int) -> str:
        """Round k of the log, counted from 0, as the user's file has it. Without a counter, from 1."""
        log = self.decisions
        session = int(log.session[np.searchsorted(log.ends[:-1], k, "right")])
        first = int((log.ends - log.counts)[np.searchsorted(log.session, session)])
        number = k - first + 1 if self.numbers is None else self.numbers[min(k, log.rounds - 1)]
        return f"round {number}" + (f" of session {self.sessions[session]!r}" if log.sessions > 1 else "")
