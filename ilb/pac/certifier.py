"""The guarantee of the anytime test: how far behind the best a leader may be.

Both forms bet against each rival's lead. docs/pac-methods.md has the proofs. Rewards are scaled to [0, 1].
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ilb.numerics.allocation import pair_variances
from ilb.numerics.arrays import Floats
from ilb.pac.betting import GAPS, STAKES, Bets, Tallies, Wealth, refuted, settle, stake_numbers
from ilb.pac.offpolicy import HALVINGS, NO_HISTORY, History, history_against
from ilb.pac.oracle import Found, Oracle, policy_sums
from ilb.pac.policies import Policy
from ilb.pac.problem import PacProblem

# Gaps share the wealth evenly down to this, or to this part of ε. The k-th smaller one gets 1/(k + 1)².
_EVEN_TO, _EVEN_TO_EPSILON = 2.0**-14, 0.25
# Gaps below this part of ε, or below 1/n, can have won nothing. Leaving them out only saves time.
_LEAST_OF_EPSILON = 1 / 64
# They are let in this many at a time, since each time all tallies are counted again.
_OCTAVES = 8
# The standings of this many leaders are kept, or of as many as fit in this many cells.
_KEPT_LEADERS, _KEPT_CELLS = 8, 2**22
# How many settled rivals an oracle search may exclude, for each stake that it tries.
_EXCLUSIONS = 24


class Period(NamedTuple):
    """The tallies' entries from `start` on. `costs` and `floor` foresee a comparison's variance."""

    start: int
    earlier: float
    costs: Floats
    floor: float


class Observations(NamedTuple):
    """A certifier keeps what it has counted, so these may only grow from one call to the next."""

    tallies: Tallies
    periods: Sequence[Period] = ()
    history: History = NO_HISTORY


class Certifier(Protocol):
    """With probability 1 − δ, `bound` holds for every leader, at every call."""

    def bound(self, seen: Observations, leader: Policy) -> float:
        """How far behind the best the leader may be."""

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        """How far ahead of the leader each of these rivals may be."""

    def shortfalls(self, seen: Observations, leader: Policy) -> Floats | None:
        """The nats that each listed rival is from being settled, and −∞ once it is. None if not known."""


def log_threshold(oracle: Oracle, delta: float) -> float:
    """The log wealth that refutes a lead: log((|Π| − 1)/δ), as it covers the policies other than the best."""
    return oracle.log_size + math.log1p(-min(math.exp(-oracle.log_size), 0.5)) - math.log(delta)


class Standing(NamedTuple):
    bets: Bets
    # The least lead over the leader that each rival has had refuted, now or at the end of a period.
    leads: Floats


class RivalStakes:
    """For listed policies: each rival has stakes that follow the design, and their wealth is averaged."""

    def __init__(self, oracle: Oracle, problem: PacProblem) -> None:
        self._oracle, self._noise, self._goal = oracle, problem.scaled_noise, problem.scaled_epsilon
        self._threshold = log_threshold(oracle, problem.delta)
        shares = (1 + np.log2(np.maximum(max(_EVEN_TO, _EVEN_TO_EPSILON * self._goal) / GAPS, 1))) ** -2.0
        self._shares = (shares / shares.sum())[_LEAST_OF_EPSILON * min(self._goal, 1) <= GAPS]
        self._closed: dict[tuple[int, int], tuple[int, Standing]] = {}
        self._latest: dict[tuple[Policy, int, int], Standing] = {}

    def bound(self, seen: Observations, leader: Policy) -> float:
        bets, leads = self.standing(seen, leader)
        self._oracle.calls += len(bets.shares)
        return float(leads[self._oracle.members != leader].max(initial=0.0))

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        return self.standing(seen, leader).leads[self._oracle.places(rivals)]

    def shortfalls(self, seen: Observations, leader: Policy) -> Floats:
        bets, leads = self.standing(seen, leader)
        lacking = np.maximum(self._threshold - bets.evidence(np.full(len(leads), self._goal))[0], 0)
        return np.where((leads > self._goal) & (self._oracle.members != leader), lacking, -np.inf)

    def standing(self, seen: Observations, leader: Policy) -> Standing:
        if (key := (leader, len(seen.tallies.rows), len(seen.history.rows))) not in self._latest:
            standing = self._assigned(seen, int(self._oracle.places([leader])[0]))
            if seen.history.rounds:
                bets = self._with_history(standing.bets, seen.history, leader)
                standing = Standing(bets, bets.refuted(self._threshold))
            self._latest = {key: standing}
        return self._latest[key]

    def _assigned(self, seen: Observations, leader: int) -> Standing:
        """`leader` is a row of the oracle's table. Its standing after the closed periods is kept."""
        tallies, periods, size = seen.tallies, seen.periods, len(self._oracle.members)
        rounds = periods[-1].earlier + tallies.part(np.s_[periods[-1].start :]).rounds if periods else 0
        shares = self._shares[: _OCTAVES * (1 + int(math.log2(rounds + 1)) // _OCTAVES)]
        nothing = np.zeros((size, len(shares)))
        key, fresh = (leader, len(shares)), Standing(Bets(nothing, nothing, 0.0, shares), np.ones(size))
        kept = max(min(_KEPT_LEADERS, _KEPT_CELLS // nothing.size), 1)
        closed, standing = self._closed.pop(key, (0, fresh))
        for k in range(closed, len(periods)):
            last = k == len(periods) - 1
            if last:
                self._closed = dict([*self._closed.items(), (key, (k, standing))][-kept:])
            part = tallies.part(slice(periods[k].start, None if last else periods[k + 1].start))
            standing = self._after(standing, part, periods[k], leader)
        return standing

    def _after(self, before: Standing, part: Tallies, period: Period, leader: int) -> Standing:
        bets, table, rounds = before.bets, self._oracle.table, part.rounds
        known = table[:, : len(period.costs)]
        variances = pair_variances(known, known[leader], period.costs) + period.floor
        steps = stake_numbers(variances, len(bets.shares))
        contexts, rows = np.unique(part.rows, return_inverse=True)
        logs = np.zeros((len(contexts), part.counts.shape[1], steps.max() + 1))
        settle(logs, part._replace(rows=rows), table[leader, contexts], STAKES[: logs.shape[2]], self._noise)
        won = np.take_along_axis(policy_sums(np.take(table, contexts, axis=1), logs), steps, axis=1)
        bets = Bets(bets.won + won, bets.staked + rounds * STAKES[steps], bets.rounds + rounds, bets.shares)
        return Standing(bets, np.minimum(before.leads, bets.refuted(self._threshold)))

    def _with_history(self, bets: Bets, history: History, leader: Policy) -> Bets:
        """The wealth is split evenly among the variances that the history may have."""
        logs = history_against(history, self._oracle.act(leader), self._oracle.policies.actions, STAKES)
        steps = stake_numbers(2.0 ** np.array(HALVINGS), len(bets.shares)).ravel()
        return Bets(
            np.tile(bets.won, len(HALVINGS)) + policy_sums(self._oracle.table, logs)[:, steps],
            np.tile(bets.staked, len(HALVINGS)) + history.rounds * STAKES[steps],
            bets.rounds + history.rounds,
            np.tile(bets.shares, len(HALVINGS)) / len(HALVINGS),
        )


class CommonStakes:
    """For any class: all rivals have the same stakes, so their wealth is a sum that the oracle can search."""

    def __init__(self, oracle: Oracle, problem: PacProblem) -> None:
        self._oracle, self._goal = oracle, problem.scaled_epsilon
        self._threshold, self._wealth = log_threshold(oracle, problem.delta), Wealth(problem.scaled_noise)

    def bound(self, seen: Observations, leader: Policy) -> float:
        if self._oracle.listed:
            return float(self.leads(seen, leader, np.setdiff1d(self._oracle.members, leader).tolist()).max())
        return min(self._search(leader, *wealth) for wealth in self._wealths(seen, leader))

    def leads(self, seen: Observations, leader: Policy, rivals: Sequence[Policy]) -> Floats:
        actions = self._oracle.acts(rivals)
        bounds = [refuted(policy_sums(actions, won[0]), *won[1:]) for won in self._wealths(seen, leader)]
        return np.minimum(np.min(bounds, axis=(0, 2)), 1)

    def shortfalls(self, seen: Observations, leader: Policy) -> None:
        return None

    def _wealths(self, seen: Observations, leader: Policy) -> Iterator[tuple[Floats, float, float, bool]]:
        """For each stake on the history: the log wealth by context and action, and what `refuted` takes."""
        own, width = self._oracle.act(leader), self._oracle.policies.actions
        samples, logged = seen.tallies.rounds, seen.history.rounds
        threshold = self._threshold + math.log(len(HALVINGS) if logged else 1)
        if not samples:
            yield history_against(seen.history, own, width, STAKES), logged, threshold, False
            return
        logs = self._wealth.against(seen.tallies, own, samples + logged)
        if not logged:
            yield logs, samples, threshold, False
            return
        for share in 0.5 ** np.array(HALVINGS):
            earlier = history_against(seen.history, own, width, share * STAKES[: logs.shape[2]])
            yield logs + earlier, samples + share * logged, threshold, True

    def _search(self, leader: Policy, logs: Floats, samples: float, threshold: float, mixed: bool) -> float:
        """The largest lead that some rival has not had refuted, or a bound on it."""
        oracle, own, stakes = self._oracle, self._oracle.act(leader), logs.shape[2]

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
                    bounds = refuted(policy_sums(found.actions[None], logs)[0], samples, threshold, mixed)
                    heads[k], passed = bounds[k], max(passed, bounds.min())
            if passed > self._goal or heads.min() <= self._goal:
                break
            # At smaller stakes the unsettled rivals are those close to the leader, and these are few.
            advancing = range(heads.argmin(), min(heads.argmin() + 4, stakes))
        return max(passed, float(heads.min()))
