"""The stopping rule that `anytime`, `uniform` and `exp4` share; they differ in how they sample."""

from typing import Any, ClassVar

import numpy as np

from ilb.errors import require
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.betting import Tallies
from ilb.pac.certifier import Certifier, ListedCertifier, Observations, OracleCertifier
from ilb.pac.checks import number
from ilb.pac.contexts import grown
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem

# A cell's mean starts as this many samples of the overall mean, or as many as hold this many rare clicks.
_PRIOR_SAMPLES, _PRIOR_CLICKS = 16, 2
# A batch of more than this many times the earlier samples is scored in parts, each twice the one before.
_LARGE = 10


class SequentialTest(PacAlgorithm):
    saved: ClassVar[tuple[str, ...]] = ("tallies", "counts", "totals", "expected", "residuals")
    reopens_batches = True
    assumes = "Users to come are like the users seen, for whom it holds in any order and under any drift."

    def __init__(self, problem: PacProblem, *, growth: float = 1.1) -> None:
        super().__init__(problem)
        self.growth = number(growth, "growth", 1, 10)
        self.tallies = Tallies.of(np.zeros(0, dtype=np.int64), *np.zeros((4, 0, self.shape[1])))
        # Per context and action: the samples, their scaled rewards, and the samples that were expected.
        self.counts, self.totals, self.expected = (np.zeros(self.shape) for _ in range(3))
        # The squared errors of the baselines so far, and what clicks would have made of them.
        self.residuals = np.zeros(2)
        kind = ListedCertifier if self.oracle.listed else OracleCertifier
        self.certifier: Certifier = kind(self.oracle, problem)

    def restore(self, snapshot: dict[str, Any]) -> None:
        saved = snapshot["attributes"]
        if older := "ledger" in saved:
            saved = saved | {"tallies": saved["ledger"], "residuals": np.zeros(2)}
        super().restore(snapshot | {"attributes": saved | {"tallies": Tallies.of(*saved["tallies"])}})
        if older and self.tallies.rounds:
            # Formats 1 and 2 had a test that drift could fool. This one's stakes depend on no data.
            self.certified = max(self._bound(), 0.0)

    def plan(self) -> float:
        if self.growth == 1:
            return 1
        # No test can end in fewer samples than its threshold has nats.
        least = self.oracle.log_size - np.log(self.problem.delta)
        return max((self.growth - 1) * self.samples, least)

    def update(self, outcomes: Outcomes) -> None:
        if len(outcomes.rows):
            rows, entries = np.unique(outcomes.rows, return_inverse=True)
            self._told(rows, self.probabilities(self.known.values[rows]), outcomes._replace(rows=entries))
        self.leader = self.oracle.best(self.value_scores()).policy
        self.certified = self._bound()

    def _bound(self) -> float:
        return self.certifier.bound(Observations(self.tallies), self.leader) * self.problem.width

    def update_late(self, contexts: Contexts, outcomes: Outcomes, probabilities: Floats) -> None:
        require(
            (probabilities[self.playable(contexts)] >= 1e-12).all(),
            "probabilities must be positive for every action that some policy takes",
        )
        rows = self.known.observe(contexts, outcomes.counts)
        distinct, entries = np.unique(np.column_stack([rows, probabilities]), axis=0, return_inverse=True)
        self._told(distinct[:, 0].astype(np.int64), distinct[:, 1:], outcomes._replace(rows=entries.ravel()))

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
        counts, totals = self._guides()
        overall, prior = self._typical(counts, totals), np.float64(_PRIOR_SAMPLES)
        if self.problem.noise is None:
            prior = np.maximum(prior, _PRIOR_CLICKS / np.minimum(overall, 1 - overall))
        return np.clip((totals + prior * overall) / (counts + prior), 0, 1)

    def variances(self) -> Floats:
        """A guess at each reward's variance: that of clicks, in the measure that the rewards have shown."""
        least = 1 / max(self.counts.sum(), 4)
        if self.problem.noise is not None:
            return np.full(self.shape, self.problem.scaled_noise**2 + least)
        means, (found, of_clicks) = self.baselines(), self.residuals + 1
        return np.maximum(min(found / of_clicks, 1) * means * (1 - means), least)

    def value_scores(self) -> Floats:
        """Scores that estimate a policy's value: by cell means where a context recurs, else by weighting."""
        counts, totals, expected = (
            grown(a, len(self.known)) for a in (self.counts, self.totals, self.expected)
        )
        overall = self._typical(counts, totals)
        weight = np.where((expected >= 4) & (counts > 0), counts, expected)
        excess = np.divide(totals - overall * counts, weight, out=0 * weight, where=weight > 0)
        return (overall + excess) * counts.sum(axis=1, keepdims=True) / max(counts.sum(), 1)

    def _guides(self) -> tuple[Floats, Floats]:
        """The counts and totals that the baselines come from."""
        return grown(self.counts, len(self.known)), grown(self.totals, len(self.known))

    def _typical(self, counts: Floats, totals: Floats) -> Any:
        """The mean reward to expect of a cell that has no samples."""
        return (totals.sum() + 2) / (counts.sum() + 4)

    def _told(self, rows: Ints, probabilities: Floats, outcomes: Outcomes) -> None:
        if self.pooled:
            self._append(rows, probabilities, outcomes, exact=False)
            return
        # In an order of their own, so that the parts do not depend on the one in which they were told.
        entries = np.column_stack([self.known.values[rows], probabilities])
        _, first, places = np.unique(entries, axis=0, return_index=True, return_inverse=True)
        merged = outcomes._replace(rows=places.ravel()[outcomes.rows]).merged()
        self.record(rows[first], probabilities[first], merged)

    def record(self, rows: Ints, probabilities: Floats, outcomes: Outcomes) -> None:
        """Take outcomes that are numbered by entry; entry i is for the known context `rows[i]`."""
        earlier, left = max(self.counts.sum(), 2 * _PRIOR_SAMPLES), outcomes.counts.sum()
        if left > _LARGE * earlier:
            # The order within a batch is free, so each random part may have baselines from those before.
            rng = np.random.default_rng(int(earlier))
            while left > 2 * earlier:
                part = rng.binomial(outcomes.counts, earlier / left)
                self._append(rows, probabilities, outcomes._replace(counts=part))
                outcomes = outcomes._replace(counts=outcomes.counts - part)
                left, earlier = left - earlier, 2 * earlier
        self._append(rows, probabilities, outcomes)

    def _append(self, rows: Ints, probabilities: Floats, outcomes: Outcomes, exact: bool = True) -> None:
        """Unless they are `exact`, the reward of a line with several outcomes may be only their mean."""
        if not (kept := outcomes.counts > 0).any():
            return
        used, entries = np.unique(outcomes.rows[kept], return_inverse=True)
        rows, probabilities = rows[used], probabilities[used]
        scaled = self.problem.scaled(outcomes.rewards[kept])
        outcomes, shape = (
            Outcomes(entries, outcomes.actions[kept], scaled, outcomes.counts[kept]),
            probabilities.shape,
        )
        came, rewards = ~np.isnan(scaled), np.nan_to_num(scaled)
        counts, totals = outcomes.tally(shape, came * 1.0), outcomes.tally(shape, rewards)
        squares = came * (rewards - (totals / np.maximum(counts, 1))[entries, outcomes.actions]) ** 2
        extremes = np.tile([np.inf, -np.inf] if exact else [-np.inf, np.inf], (len(rows), 1))
        np.fmin.at(extremes[:, 0], entries, scaled)
        np.fmax.at(extremes[:, 1], entries, scaled)
        if not exact:
            # A mean hides as much spread as clicks would have.
            squares += np.maximum(rewards * (1 - rewards), 0) * (outcomes.counts > 1)
        spreads, unknown = outcomes.tally(shape, squares), outcomes.tally(shape, ~came * 1.0)
        baselines = self.baselines()[rows]
        entry = rows, probabilities, baselines, counts, totals, spreads, unknown, extremes
        self.tallies = Tallies._make(np.concatenate(pair) for pair in zip(self.tallies, entry, strict=True))
        errors = spreads + (totals - counts * baselines) ** 2 / np.maximum(counts, 1)
        of_clicks = totals * (1 - 2 * baselines) + counts * baselines**2
        self.residuals = self.residuals + np.array([errors.sum(), of_clicks.sum()])
        self.count(rows, counts, totals, probabilities * counts.sum(axis=1, keepdims=True))

    def count(self, rows: Ints, counts: Floats, totals: Floats, expected: Floats) -> None:
        """Let these outcomes inform the estimates and the design. It stakes nothing on them."""
        for name, added in ("counts", counts), ("totals", totals), ("expected", expected):
            sums = grown(getattr(self, name), len(self.known))
            np.add.at(sums, rows, added)
            setattr(self, name, sums)
