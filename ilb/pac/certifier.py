"""The guarantee of the anytime test: how far behind the best a leader may be, for the users seen.

Both forms bet against each rival's lead. docs/pac-methods.md has the proofs. Rewards are scaled to [0, 1].
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.betting import STAKES, Tallies, evidence, refuted, settle
from ilb.pac.contexts import grown
from ilb.pac.offpolicy import NO_HISTORY, History, history_against
from ilb.pac.oracle import Found, Oracle, policy_sums
from ilb.pac.policies import Policy
from ilb.pac.problem import PacProblem

# Stakes are let in this many at a time, since each time all tallies are counted again.
_OCTAVES = 4
# The wealth of this many leaders is kept, and this many contexts and actions are settled at a time.
_KEPT_LEADERS, _CELLS = 16, 2**16
# The best single stake gives a safe bound. Newton's steps on the average lower it for the closest rivals.
_STEPS, _REFINED = 4, 256
# How many settled rivals an oracle search may exclude, for each stake that it tries.
_EXCLUSIONS = 24


class Observations(NamedTuple):
    """A certifier keeps what it has counted, so `tallies` may only grow. They may use this `share` of δ."""

    tallies: Tallies
    history: History = NO_HISTORY
    share: float = 1.0

    @property
    def rounds(self) -> float:
        return self.tallies.rounds + self.history.rounds

    def stakes(self, noise: float) -> Floats:
        """Smaller stakes cannot have won anything yet. Leaving them out only saves time."""
        chances = self.tallies.probabilities
        weight = max(1 / chances.min(initial=1, where=chances > 0), self.history.weights.max(initial=1))
        useful = int((STAKES**2 * self.rounds * weight * (0.25 + noise**2) >= 1).sum())
        return STAKES[: _OCTAVES * max(math.ceil(useful / _OCTAVES), 1)]


class Certifier(Protocol):
    """With probability 1 − δ, these bounds hold for every leader and rival, at every call."""

    def bound(self, seen: Observations, leader: Policy) -> float:
        """How far behind the best the leader may be."""

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        """How far ahead of the leader each of these rivals may be."""


def log_threshold(log_size: float, delta: float) -> float:
    """The log wealth that refutes a lead: log(|Π|(|Π| − 1)/δ), as any policy may be the best so far."""
    return 2 * log_size + math.log1p(-min(math.exp(-log_size), 0.5)) - math.log(delta)


class ListedCertifier:
    """Takes each rival in turn, and averages its wealth over the stakes."""

    def __init__(self, oracle: Oracle, problem: PacProblem) -> None:
        self._oracle, self._problem = oracle, problem
        # By leader and number of stakes: the entries counted, and each rival's log wealth from them.
        self._counted: dict[tuple[Policy, int], tuple[int, Floats]] = {}

    def bound(self, seen: Observations, leader: Policy) -> float:
        self._oracle.calls += len(seen.stakes(self._problem.scaled_noise))
        members = self._oracle.members
        return float(self.leads(seen, leader, members[members != leader].tolist()).max(initial=0.0))

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        threshold = log_threshold(self._oracle.log_size, seen.share * self._problem.delta)
        wealth, rounds = self._wealth(seen, leader)[self._oracle.places(rivals)], seen.rounds
        leads = refuted(wealth, rounds, threshold).min(axis=1)
        top = np.argsort(-leads, kind="stable")[:_REFINED]
        for _ in range(_STEPS):
            found, slope = evidence(wealth[top], rounds, leads[top])
            leads[top] = np.maximum(leads[top] - np.maximum(found - threshold, 0) / slope, -1)
        return leads

    def _wealth(self, seen: Observations, leader: Policy) -> Floats:
        table, own, noise = self._oracle.table, self._oracle.act(leader), self._problem.scaled_noise
        stakes, (size, width) = seen.stakes(noise), seen.tallies.counts.shape
        start, wealth = self._counted.pop((leader, len(stakes)), (0, np.zeros((len(table), len(stakes)))))
        for first in range(start, size, step := max(_CELLS // width, 1)):
            part = seen.tallies.part(slice(first, first + step))
            # A line for each entry, so that the sums do not depend on when they were made.
            logs = np.zeros((len(part.rows), width, len(stakes)))
            settle(logs, part._replace(rows=np.arange(len(logs))), own[part.rows], stakes, noise)
            policy_sums(np.take(table, part.rows, axis=1), logs, wealth)
        self._counted = dict(
            [*self._counted.items(), ((leader, len(stakes)), (size, wealth))][-_KEPT_LEADERS:]
        )
        if seen.history.rounds:
            return policy_sums(table, history_against(seen.history, own, width, stakes), wealth.copy())
        return wealth


class OracleCertifier:
    """Takes each stake in turn. Its wealth is a sum over contexts, so the oracle finds the worst rival."""

    def __init__(self, oracle: Oracle, problem: PacProblem) -> None:
        self._oracle, self._problem = oracle, problem
        # The log wealth by context, action and stake, from this many entries and for these leading actions.
        self._logs, self._entries, self._own = np.zeros((0, 0, 0)), 0, np.zeros(0, dtype=np.int64)

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        logs = self._wealth(seen, self._oracle.act(leader))
        return self._refuted(seen, self._oracle.acts(rivals), logs).min(axis=1)

    def bound(self, seen: Observations, leader: Policy) -> float:
        oracle, own, goal = self._oracle, self._oracle.act(leader), self._problem.scaled_epsilon
        logs = self._wealth(seen, own)
        stakes = logs.shape[2]

        def rivals(k: int) -> Iterator[Found]:
            # Unless no other context can arrive, a policy that has agreed with the leader so far is a rival.
            found = oracle.ranked(-logs[:, :, k])
            return (f for f in found if not (oracle.excludes and np.array_equal(f.actions, own)))

        # The head of each search bounds every rival that it has not passed. Those it has are known exactly.
        searches, heads, passed = [rivals(k) for k in range(stakes)], np.zeros(stakes), -math.inf
        advancing = range(stakes)
        for _ in range(1 + _EXCLUSIONS * oracle.excludes):
            for k in advancing:
                heads[k] = -math.inf
                if (found := next(searches[k], None)) is not None:
                    bounds = self._refuted(seen, found.actions[None], logs)[0]
                    heads[k], passed = bounds[k], max(passed, bounds.min())
            if passed > goal or heads.min() <= goal:
                break
            # At smaller stakes the unsettled rivals are those close to the leader, and these are few.
            advancing = range(heads.argmin(), min(heads.argmin() + 4, stakes))
        return max(passed, float(heads.min()))

    def _refuted(self, seen: Observations, actions: Ints, logs: Floats) -> Floats:
        threshold = log_threshold(self._oracle.log_size, seen.share * self._problem.delta)
        wealth = policy_sums(actions, logs, np.zeros((len(actions), logs.shape[2])))
        return refuted(wealth, seen.rounds, threshold)

    def _wealth(self, seen: Observations, own: Ints) -> Floats:
        tallies, noise = seen.tallies, self._problem.scaled_noise
        stakes, (size, width) = seen.stakes(noise), tallies.counts.shape
        if self._logs.shape[2] != len(stakes):
            self._logs, self._entries = np.zeros((0, width, len(stakes))), 0
        self._logs, changed = grown(self._logs, len(own)), np.ones(len(own), dtype=bool)
        changed[: len(self._own)] = self._own != own[: len(self._own)]
        self._logs[changed] = 0.0
        # The new entries, and all those of the contexts in which the leader's action has changed.
        due = changed[tallies.rows] | (np.arange(size) >= self._entries)
        settle(self._logs, tallies.part(due), own, stakes, noise)
        self._own, self._entries = own, size
        if seen.history.rounds:
            return self._logs + history_against(seen.history, own, width, stakes)
        return self._logs
