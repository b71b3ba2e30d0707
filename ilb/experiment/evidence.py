"""What some entries of a ledger prove. It works on numbered contexts and actions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ilb.experiment.candidates import Named, Rules
from ilb.experiment.ledger import Assignment, Entry, PastLog, outcomes_of, widened
from ilb.experiment.settings import Declarations
from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.anytime import Anytime
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.certifier import Observations
from ilb.pac.contexts import grown
from ilb.pac.offpolicy import NO_HISTORY, History, value_intervals
from ilb.pac.oracle import totals
from ilb.pac.policies import Policy
from ilb.pac.problem import PacProblem

# A log without every action's probability may be too noisy to help. The test that has it gets this much of δ.
_LOG_SHARE = 0.1
# A bin of the baseline starts as this many samples of the overall mean.
_PRIOR_SAMPLES = 4
# A bound is about this many standard errors from its estimate.
_ERRORS = 4


class Evidence(Anytime):
    """The anytime test, fed whole assignments in their order. A context ends in its baseline's bin."""

    def __init__(
        self,
        candidates: Named | Rules,
        declared: Declarations,
        entries: Sequence[Entry],
        every_visit: bool = False,
        width: int = 1,
    ) -> None:
        for entry in entries:
            drawn = 0 if entry.probabilities is None else entry.probabilities.shape[1]
            width = max(width, drawn, candidates.width(entry.contexts))
        goal: dict[str, Any] = {
            name: getattr(declared, name) for name in ("epsilon", "delta", "reward_range")
        }
        super().__init__(PacProblem(candidates.kind(width), **goal))
        self.history = NO_HISTORY
        # The counts and totals of history that is not among the tallies, and whether baselines may use them.
        self._earlier, self._guided = np.zeros((0, self.shape[1], 2)), True
        assignments = [entry for entry in entries if isinstance(entry, Assignment)]
        outcomes = outcomes_of(assignments, declared.default_reward, declared.unit_key, every_visit)
        for entry in entries:
            if isinstance(entry, PastLog):
                self._remember(entry)
            elif (found := next(outcomes)) is not None:
                self._score(entry.contexts, entry.probabilities, found)
        self.seen = Observations(self.tallies, share=1 - _LOG_SHARE)

    def _score(self, contexts: Any, probabilities: Floats, outcomes: Outcomes) -> None:
        rows = self.known.observe(contexts, np.bincount(outcomes.rows, outcomes.counts, len(contexts)))
        self.record(rows, widened(probabilities, self.shape[1]), outcomes)
        self.samples += int(outcomes.counts.sum())

    def _remember(self, log: PastLog) -> None:
        entries, actions, weights, rewards, counts = log.history
        if log.probabilities is not None:
            # The other history may hold these very rows, so it must not give them their baselines.
            self._guided = False
            self._score(
                log.contexts, log.probabilities, Outcomes(entries, actions, rewards, counts.astype(int))
            )
            self._guided = True
            return
        rows = self.known.observe(log.contexts, np.bincount(entries, counts, len(log.contexts)))[entries]
        rewards, self._earlier = self.problem.scaled(rewards), grown(self._earlier, len(self.known))
        sums = np.column_stack([counts, counts * rewards]) * (weights > 0)[:, None]
        np.add.at(self._earlier, (rows, actions), sums)
        if log.held_out:
            added = rows, actions, weights, rewards, counts
            self.history = History._make(map(np.concatenate, zip(self.history, added, strict=True)))

    def _guides(self) -> tuple[Floats, Floats]:
        (counts, earned), earlier = super()._guides(), grown(self._earlier, len(self.known)) * self._guided
        return counts + earlier[:, :, 0], earned + earlier[:, :, 1]

    def _typical(self, counts: Floats, totals: Floats) -> Any:
        overall = super()._typical(counts, totals)
        bins = self.known.values[:, -1].astype(np.int64) if len(counts) else np.zeros(0, np.int64)
        sizes, sums = (np.bincount(bins, part.sum(axis=1))[bins, None] for part in (counts, totals))
        return (sums + _PRIOR_SAMPLES * overall) / (sizes + _PRIOR_SAMPLES)

    def design_for(self, contexts: Any) -> Floats:
        """A design needs no proof, so here all history counts. Do not judge this evidence afterwards."""
        counts, earned = np.moveaxis(self._earlier, 2, 0)
        self.count(np.arange(len(counts)), counts, earned, counts)
        self.samples, self._guided = int(self.counts.sum()), False
        if self.samples:
            self.leader = self.oracle.best(self.value_scores()).policy
        self.plan()
        return self.probabilities(contexts)

    def judge(self, leader: Policy = None) -> "Evidence":
        """Bound this policy's gap, or else the leader's, with the noisy history or without it."""
        views = [self.seen] * bool(self.samples)
        views += [Observations(self.tallies, self.history, _LOG_SHARE)] * bool(self.history.rounds)
        found = []
        for seen in views:
            policy = self.oracle.best(self._scores(seen)).policy if leader is None else leader
            found.append((self.certifier.bound(seen, policy), policy, seen))
        if found:
            bound, self.leader, self.seen = min(found, key=lambda each: each[0])
            self.certified = max(bound, 0.0) * self.problem.width
        return self

    @property
    def done(self) -> bool:
        return bool(self.certified <= self.problem.epsilon)

    def _scores(self, seen: Observations) -> Floats:
        """Scores that sum to a policy's doubly robust value, which drift does not bias."""
        rows, chances, baselines, counts, earned, _, unknown, _ = seen.tallies
        scores, errors = (
            np.zeros(self.shape),
            (earned - counts * baselines) / np.where(chances > 0, chances, 1),
        )
        np.add.at(scores, rows, errors + baselines * (counts + unknown).sum(axis=1, keepdims=True))
        if seen.history.rounds:
            rows, actions, weights, rewards, counts = seen.history
            mean = counts @ rewards / counts.sum()
            np.add.at(scores, (rows, actions), counts * weights * (rewards - mean))
            scores += mean * np.bincount(rows, counts, len(scores))[:, None]
        return scores / max(seen.rounds, 1)

    def values(self, policies: Sequence[Policy]) -> list[tuple[float | None, float, float]]:
        """Estimates and their bounds. All policies' bounds hold together, at all times, with chance 1 − δ."""
        actions, problem, seen = self.oracle.acts(policies), self.problem, self.seen
        if not seen.rounds:
            return [(None, problem.low, problem.low + problem.width)] * len(policies)
        threshold = self.oracle.log_size + math.log(2 / (seen.share * problem.delta))
        lows, highs = value_intervals(seen.tallies, seen.history, actions, seen.stakes(0.0), threshold)
        scaled = np.column_stack([np.clip(totals(actions, self._scores(seen)), lows, highs), lows, highs])
        return list(map(tuple, (problem.low + problem.width * scaled).tolist()))

    def leads_over(self, rivals: Sequence[Policy]) -> tuple[Floats, Floats]:
        """The leader's estimated leads, and lower bounds that hold along with the certificate."""
        least, scores = -self.certifier.leads(self.seen, self.leader, rivals), self._scores(self.seen)
        leads = totals(self.oracle.act(self.leader), scores) - totals(self.oracle.acts(rivals), scores)
        return np.maximum(leads, least) * self.problem.width, least * self.problem.width

    def to_go(self, leads: Floats, least: Floats) -> int:
        """How many more samples, from the leads over the listed rivals, if intervals shrink as 1/√n."""
        if self.oracle.listed:
            # A gap within one standard error of zero is not known to be any smaller than that.
            margins = self.problem.epsilon + np.maximum(leads, (leads - least) / _ERRORS)
            ratio = float(np.max((leads - least) / np.maximum(margins, 1e-300)))
        else:
            ratio = self.certified / self.problem.epsilon
        return max(math.ceil(self.seen.rounds * (ratio**2 - 1)), 1)
