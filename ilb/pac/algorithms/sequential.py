"""The stopping rule that `anytime`, `uniform` and `exp4` share; they differ in how they sample."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ilb.errors import require
from ilb.numerics.allocation import cost_per_action
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.betting import Tallies
from ilb.pac.certifier import Certifier, CommonStakes, Observations, Period, RivalStakes
from ilb.pac.checks import number
from ilb.pac.contexts import grown
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem

# A cell's mean starts as this many samples of the overall mean, or as many as hold this many rare clicks.
_PRIOR_SAMPLES, _PRIOR_CLICKS = 16, 2
# The stakes are set anew once the samples have grown by this factor, which bounds how many are kept.
_PERIOD = 1.02
# A batch of more than this many times the earlier samples is scored in parts, each twice the one before.
_LARGE = 10


class SequentialTest(PacAlgorithm):
    saved: ClassVar[tuple[str, ...]] = ("ledger", "counts", "totals", "expected", "averaged", "periods")
    reopens_batches = True

    def __init__(self, problem: PacProblem, *, growth: float = 1.1) -> None:
        super().__init__(problem)
        self.growth = number(growth, "growth", 1, 10)
        empty = np.zeros((0, self.shape[1]))
        self.ledger = Tallies(np.zeros(0, dtype=np.int64), *[empty] * 6)
        # Per context and action: the samples, their scaled rewards, and the samples that were expected.
        self.counts, self.totals, self.expected = (np.zeros(self.shape) for _ in range(3))
        # An average of wealth is no sum over contexts, so an oracle could not search it.
        self.averaged = self.oracle.listed
        self.periods: list[Period] = []

    @cached_property
    def certifier(self) -> Certifier:
        return (RivalStakes if self.averaged else CommonStakes)(self.oracle, self.problem)

    @property
    def observations(self) -> Observations:
        return Observations(self.ledger, self.periods)

    def restore(self, snapshot: dict[str, Any]) -> None:
        # A test holds only if its stakes were fixed in advance, so a format-1 state keeps its own.
        attributes = {"averaged": False, "periods": []} | snapshot["attributes"]
        super().restore(snapshot | {"attributes": attributes})
        kept: Any = self.ledger
        self.ledger = Tallies(*kept) if len(kept) == len(Tallies._fields) else Tallies.plain(*kept)
        self.periods = [Period(*period) for period in self.periods]

    def plan(self) -> float:
        if self.growth == 1:
            return 1
        # No test can end in fewer samples than its threshold has nats.
        least = self.oracle.log_size - np.log(self.problem.delta)
        return max((self.growth - 1) * self.samples, least)

    def update(self, outcomes: Outcomes) -> None:
        if len(outcomes.rows):
            rows, entries = np.unique(outcomes.rows, return_inverse=True)
            self.record(rows, self.probabilities(self.known.values[rows]), outcomes._replace(rows=entries))
        self.leader = self.oracle.best(self.value_scores()).policy
        self.certified = self.certifier.bound(self.observations, self.leader) * self.problem.width

    def update_late(self, contexts: Contexts, outcomes: Outcomes, probabilities: Floats) -> None:
        require(
            (probabilities[self.playable(contexts)] >= 1e-12).all(),
            "probabilities must be positive for every action that some policy takes",
        )
        rows = self.known.observe(contexts, outcomes.counts)
        distinct, entries = np.unique(np.column_stack([rows, probabilities]), axis=0, return_inverse=True)
        self.record(distinct[:, 0].astype(np.int64), distinct[:, 1:], outcomes._replace(rows=entries.ravel()))

    def playable(self, contexts: Contexts | None = None) -> Bools:
        """The actions that some policy may take in each context, by default the known ones."""
        size = len(self.known if contexts is None else contexts)
        mask = np.full((size, self.shape[1]), not self.oracle.listed)
        if self.oracle.listed and size:
            table = self.oracle.table if contexts is None else self.oracle.table_at(contexts)
            mask[np.arange(size), table] = True
        return mask

    def baselines(self) -> Floats:
        """A guess at each mean reward, from past batches only."""
        counts, totals = grown(self.counts, len(self.known)), grown(self.totals, len(self.known))
        overall, prior = self._overall_mean(), float(_PRIOR_SAMPLES)
        if self.problem.noise is None:
            prior = max(prior, _PRIOR_CLICKS / min(overall, 1 - overall))
        return np.clip((totals + prior * overall) / (counts + prior), 0, 1)

    def variances(self) -> Floats:
        """The most variance that the guesses allow a reward."""
        means = self.baselines()
        return np.maximum(means * (1 - means), 1 / max(self.counts.sum(), 4)) + self.problem.scaled_noise**2

    def value_scores(self) -> Floats:
        """Scores that estimate a policy's value: by cell means where a context recurs, else by weighting."""
        overall = self._overall_mean()
        recurs = (self.expected >= 4) & (self.counts > 0)
        weight = np.where(recurs, self.counts, self.expected)
        excess = np.divide(self.totals - overall * self.counts, weight, out=0 * weight, where=weight > 0)
        return (overall + excess) * self.counts.sum(axis=1, keepdims=True) / max(self.counts.sum(), 1)

    def _overall_mean(self) -> float:
        return float((self.totals.sum() + 2) / (self.counts.sum() + 4))

    def record(self, rows: Ints, probabilities: Floats, outcomes: Outcomes, exact: bool = False) -> None:
        """Take outcomes that are numbered by entry; entry i is for the known context `rows[i]`.

        Unless they are `exact`, the reward of a line with several outcomes may be only their mean.
        """
        scaled = self.problem.scaled(outcomes.rewards)
        at_an_end = np.isin(scaled, (0, 1)) & (self.problem.noise is None)
        if not exact and (pooled := (outcomes.counts > 1) & ~at_an_end).any():
            # A mean cannot be split into fair parts, and hides as much spread as clicks would have.
            self._append(rows, probabilities, outcomes, np.maximum(scaled * (1 - scaled), 0) * pooled)
            return
        earlier, left = max(self.counts.sum(), 2 * _PRIOR_SAMPLES), outcomes.counts.sum()
        if left > _LARGE * earlier:
            # Random parts are fair samples too, so each may be scored with a guess from those before.
            outcomes, rng = self._ordered(rows, probabilities, outcomes), np.random.default_rng(int(earlier))
            while left > 2 * earlier:
                part = rng.binomial(outcomes.counts, earlier / left)
                self._append(rows, probabilities, outcomes._replace(counts=part))
                outcomes = outcomes._replace(counts=outcomes.counts - part)
                left, earlier = left - earlier, 2 * earlier
        self._append(rows, probabilities, outcomes)

    def _ordered(self, rows: Ints, probabilities: Floats, outcomes: Outcomes) -> Outcomes:
        """Equal outcomes as one, so that the parts do not depend on the order in which they were told."""
        entries = np.column_stack([self.known.values[rows], probabilities])
        _, first, places = np.unique(entries, axis=0, return_index=True, return_inverse=True)
        merged = outcomes._replace(rows=places.ravel()[outcomes.rows]).merged()
        return merged._replace(rows=first[merged.rows])

    def _append(
        self, rows: Ints, probabilities: Floats, outcomes: Outcomes, hidden: Floats | None = None
    ) -> None:
        """`hidden` is the most variance that there can be within each line."""
        if not (kept := outcomes.counts > 0).any():
            return
        within = 0.0 if hidden is None else hidden[kept]
        used, entries = np.unique(outcomes.rows[kept], return_inverse=True)
        rows, probabilities = rows[used], probabilities[used]
        outcomes = Outcomes(entries, outcomes.actions[kept], outcomes.rewards[kept], outcomes.counts[kept])
        shape, came = (len(rows), self.shape[1]), ~np.isnan(outcomes.rewards)
        rewards = np.where(came, self.problem.scaled(outcomes.rewards), 0.0)
        counts, totals = outcomes.tally(shape, came * 1.0), outcomes.tally(shape, rewards)
        means = (totals / np.maximum(counts, 1))[entries, outcomes.actions]
        spreads = outcomes.tally(shape, came * (rewards - means) ** 2 + within)
        unknown = outcomes.tally(shape, ~came * 1.0)
        if self.averaged:
            self._begin_period()
        entry = rows, probabilities, self.baselines()[rows], counts, totals, spreads, unknown
        self.ledger = Tallies._make(np.concatenate(pair) for pair in zip(self.ledger, entry, strict=True))
        expected = probabilities * counts.sum(axis=1, keepdims=True)
        for name, added in ("counts", counts), ("totals", totals), ("expected", expected):
            sums = grown(getattr(self, name), len(self.known))
            np.add.at(sums, rows, added)
            setattr(self, name, sums)

    def _begin_period(self) -> None:
        """Foresee the variances from the plan and from earlier samples, never from those to be staked on."""
        earlier = float(self.counts.sum())
        if self.periods and earlier < _PERIOD * self.periods[-1].earlier:
            return
        mass, floor = self.known.mass, 0.0
        if not self.known.exact:
            # One more sample stands for the contexts not yet seen: policies differ there, under even play.
            mass, floor = self.counts.sum(axis=1) / (earlier + 1), self.shape[1] / 2 / (earlier + 1)
        costs = np.zeros((0, self.shape[1]))
        if len(mass):
            plan = self.probabilities(self.known.values[: len(mass)])
            costs = cost_per_action(mass[:, None] * self.variances()[: len(mass)] * (plan > 0), plan)
        self.periods = [*self.periods, Period(len(self.ledger.rows), earlier, costs, floor)]
