"""What an experiment's scored outcomes and history prove. It works on numbered contexts and actions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ilb.numerics.allocation import pair_variances
from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.anytime import Anytime
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.certifier import Observations
from ilb.pac.offpolicy import HALVINGS, NO_HISTORY, History, value_interval
from ilb.pac.oracle import totals
from ilb.pac.policies import Policy


class Evidence(Anytime):
    """The anytime test, fed whole assignments in their order, so that it needs no guard on arrivals."""

    saved = ("history",)
    history = NO_HISTORY

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self.history = History(*self.history)

    @property
    def observations(self) -> Observations:
        return Observations(self.ledger, self.periods, self.history)

    @property
    def logged(self) -> int:
        return self.history.rounds

    @property
    def done(self) -> bool:
        return self.certified <= self.problem.epsilon

    def design_for(self, contexts: Floats) -> Floats:
        if self.done:
            return np.eye(self.shape[1])[self.oracle.act(self.leader, contexts)]
        self.plan()
        return self.probabilities(contexts)

    def score(self, contexts: Floats, probabilities: Floats, outcomes: Outcomes) -> None:
        """`outcomes.rows` number these contexts. A reward of NaN counts against the leader, whoever leads."""
        rows = self.known.observe(contexts, np.bincount(outcomes.rows, outcomes.counts, len(contexts)))
        self.record(rows, probabilities, outcomes, exact=True)
        self.samples += int(outcomes.counts.sum())
        self._judge()

    def remember(self, contexts: Floats, history: History) -> None:
        rows = self.known.observe(contexts, np.bincount(history.rows, history.counts, len(contexts)))
        added = history._replace(rows=rows[history.rows], rewards=self.problem.scaled(history.rewards))
        self.history = History._make(np.concatenate(pair) for pair in zip(self.history, added, strict=True))
        self._judge()

    def _judge(self) -> None:
        """The first certificate stands, as the experiment has been told to stop."""
        if self.done:
            return
        shares = 0.5 ** np.array(HALVINGS if self.samples and self.logged else [0])
        leaders = dict.fromkeys(self.oracle.best(self.scores(share)).policy for share in shares)
        bounds = {leader: self.certifier.bound(self.observations, leader) for leader in leaders}
        self.leader = min(bounds, key=bounds.__getitem__)
        self.certified = min(max(bounds[self.leader], 0.0), 1.0) * self.problem.width

    def scores(self, share: float = 1.0) -> Floats:
        """Scores that sum to a policy's estimated value, with history weighed at this share."""
        rows, actions, weights, rewards, counts = self.history
        scores = np.zeros(self.shape)
        if self.samples:
            scores[: len(self.counts)] = self.value_scores() * self.samples
        if self.logged:
            mean = counts @ rewards / self.logged
            np.add.at(scores, (rows, actions), share * counts * weights * (rewards - mean))
            scores += share * mean * np.bincount(rows, counts, len(scores))[:, None]
        return scores / max(self.samples + share * self.logged, 1)

    def value(self, policy: Policy) -> tuple[float | None, float, float]:
        """An estimate and its bounds. All policies' bounds hold together, at all times, with chance 1 − δ."""
        actions, problem = self.oracle.act(policy), self.problem
        threshold = self.oracle.log_size + math.log(2 / problem.delta)
        low, high = value_interval(self.ledger, self.history, actions, threshold)
        guess = min(max(float(totals(actions, self.scores())), low), high)
        estimate = problem.low + problem.width * guess if self.samples + self.logged else None
        return estimate, problem.low + problem.width * low, problem.low + problem.width * high

    def leads_over(self, rivals: Sequence[Policy]) -> tuple[Floats, Floats]:
        """The leader's estimated leads, and lower bounds that hold at all times with chance 1 − δ."""
        own, others = self.oracle.act(self.leader), self.oracle.acts(rivals)
        least = -self.certifier.leads(self.observations, self.leader, rivals)
        scores = self.scores()
        leads = np.maximum(totals(own, scores) - totals(others, scores), least)
        return leads * self.problem.width, least * self.problem.width

    def to_go(self) -> int | None:
        """How many more samples, if the estimates are right."""
        if self.done or not (samples := self.samples or self.logged):
            return 0 if self.done else None
        if not self.oracle.listed:
            return _more(samples, self.certified / self.problem.epsilon)
        rivals = [rival for rival in self.oracle.members.tolist() if rival != self.leader]
        leads, least = self.leads_over(rivals)
        gaps = np.maximum(leads, 0)
        if not (margins := self.problem.epsilon + gaps).all():
            return None
        more = _more(samples, np.max(np.minimum(leads - least, self.certified + gaps) / margins))
        # Even play may tell more than the samples so far did, as of history.
        costs = self.known.mass[:, None] * self._expected_variances() * self.playable().sum(axis=1)[:, None]
        variances = pair_variances(self.oracle.acts(rivals), self.oracle.act(self.leader), costs)
        needs = np.take(self.needs(), self.oracle.places(rivals))  # type: ignore[arg-type]
        return min(
            more, max(math.ceil(np.max(2 * needs * variances * (self.problem.width / margins) ** 2)), 1)
        )

    def _expected_variances(self) -> Floats:
        if self.samples:
            return self.variances()
        mean = (self.history.counts @ self.history.rewards + 1) / (self.logged + 2)
        return np.full(self.shape, mean * (1 - mean))


def _more(samples: int, ratio: float) -> int:
    """The samples that shrink a confidence interval by this ratio, if its width falls as 1/√n."""
    return max(math.ceil(samples * (ratio**2 - 1)), 1)
