from typing import ClassVar

import numpy as np

from ilb.numerics.allocation import allocate, cost_per_action, pair_variances, square_root_design
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.checks import number
from ilb.pac.contexts import grown
from ilb.pac.oracle import disagreement_scores, relative, totals
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem

# The design is solved to this tolerance, with this many searches for rivals that it neglects.
_TOLERANCE, _SEARCHES = 0.03, 4
# A search may add this many rivals, or else double their number.
_FIRST_RIVALS = 128
# A gap is planned for as this many standard errors below its estimate, lest a close rival be starved.
_CAUTION = 1.5
# The even share of play. Stakes that do not follow the design lose too much on a rarely played action.
_EXPLORATION, _FIXED_STAKES_EXPLORATION = 0.01, 0.05
# A rival is planned for as needing this many more nats than it lacks, and a settled one as needing this many.
_SPARE_NATS, _SETTLED_NATS = 2.0, 1e-6
# Once no rival lacks this many nats, batches shrink to this share, so that the last overshoots little.
_LAST_NATS, _LAST_BATCHES = 3.0, 1 / 3


class Anytime(SequentialTest):
    """Samples by the plug-in optimal design, reuses every sample, and may be read at any time.

    Each batch is `growth` − 1 times the samples so far. A share `exploration` is spread evenly: by
    default 1% for listed policies, and 5% for others.
    """

    saved: ClassVar[tuple[str, ...]] = ("anchor", "rivals", "duals", "weights", "design")

    def __init__(self, problem: PacProblem, *, growth: float = 1.1, exploration: float | None = None) -> None:
        super().__init__(problem, growth=growth)
        self.exploration = None if exploration is None else number(exploration, "exploration", 1e-6, 1)
        self.anchor: Policy = self.leader
        self.rivals: list[Policy] = []
        self.duals, self.weights = np.zeros(0), np.zeros(0)
        self.design = np.zeros((0, self.shape[1]))

    def plan(self) -> float:
        self.anchor = self.leader
        if not self.samples:
            self.design = self._mixed(np.ones(self.shape), self.playable())
            return super().plan()
        needs = self.needs()
        self._solve(needs)
        ending = needs is not None and needs.max() < _SPARE_NATS + _LAST_NATS
        return super().plan() * (_LAST_BATCHES if ending else 1)

    def probabilities(self, contexts: Contexts) -> Floats:
        rows = self.known.find(contexts)
        new = (rows < 0) | (rows >= len(self.design))
        result = np.empty((len(contexts), self.shape[1]))
        result[~new] = self.design[rows[~new]]
        if new.any():
            # The design is a function of the rivals' actions, so it extends to any context.
            fresh, flat = contexts[new], np.ones((new.sum(), self.shape[1]))
            pairs = self.oracle.acts(self.rivals, fresh), self.oracle.act(self.anchor, fresh)
            result[new] = self._mixed(square_root_design(*pairs, self.weights, flat), self.playable(fresh))
        return result

    def _mixed(self, design: Floats, playable: Bools) -> Floats:
        design = design * playable
        even = playable / playable.sum(axis=1, keepdims=True)
        share = self.exploration or (_EXPLORATION if self.averaged else _FIXED_STAKES_EXPLORATION)
        return (1 - share) * design / design.sum(axis=1, keepdims=True) + share * even

    def _solve(self, needs: Floats | None) -> None:
        """Minimise the largest of need · variance / margin² over the rivals, adding them as they bind."""
        anchor, mass, playable = self.oracle.act(self.anchor), self.known.mass, self.playable()
        variance = self.variances()
        cost = mass[:, None] * variance
        expected = grown(self.expected, len(mass)) + 1 / self.shape[1]
        past = cost * expected.sum(axis=1, keepdims=True) / expected
        gaps = -relative(self.value_scores(), anchor)

        def scales(policies: list[Policy], actions: Ints) -> Floats:
            error = np.sqrt(pair_variances(actions, anchor, past) / self.samples)
            margin = totals(actions, gaps) + self.problem.scaled_epsilon
            need = 1.0 if needs is None else needs[self.oracle.places(policies)]
            return need * np.maximum(margin - _CAUTION * error, np.maximum(error, 1e-12)) ** -2.0

        binding = np.flatnonzero(self.duals > 0.02 / max(len(self.duals), 20))
        kept = [j for j in binding if self.rivals[j] != self.anchor]
        self.rivals, self.duals = [self.rivals[j] for j in kept], self.duals[kept]
        actions, per_action, level = self.oracle.acts(self.rivals), past, 0.0
        self.design, self.weights = self._mixed(np.ones(self.shape), playable), self.duals
        scale = scales(self.rivals, actions)
        # A few oracle calls see few of a huge class's rivals, and chase noise until its values are learnt.
        even = min(2 * np.sqrt(self.shape[1] * self.oracle.log_size / self.samples), 1) * (
            not self.oracle.listed
        )
        for search in range(_SEARCHES):
            if search == 0 or not self.oracle.listed:
                policies = self._candidates(anchor, gaps, per_action)
                candidates = self.oracle.acts(policies)
                candidate_scale = scales(policies, candidates)
            self.oracle.calls += self.oracle.listed
            difficulty = candidate_scale * pair_variances(candidates, anchor, per_action)
            taken = set(self.rivals)
            order = np.argsort(-difficulty, kind="stable")[: (difficulty > level).sum()]
            added = [j for j in order if policies[j] not in taken][: max(len(taken), _FIRST_RIVALS)]
            if not added and (search or not taken):
                break
            self.rivals = self.rivals + [policies[j] for j in added]
            actions = np.concatenate([actions, candidates[added]])
            scale = np.append(scale, candidate_scale[added])
            self.duals = np.append(self.duals, np.full(len(added), 0.3 / len(self.rivals)))
            best = allocate(actions, anchor, scale, mass, variance, _TOLERANCE, self.duals, steps=100)
            self.duals, self.weights = best.duals, best.duals * scale
            self.design = self._mixed((1 - even) * best.design + even / self.shape[1], playable)
            per_action = cost_per_action(cost, self.design)
            level = (1 + _TOLERANCE) * (scale * pair_variances(actions, anchor, per_action)).max()

    def needs(self) -> Floats | None:
        """The evidence, in nats, that is planned for against each listed rival of the leader."""
        lacking = self.certifier.shortfalls(self.observations, self.leader)
        return None if lacking is None else np.maximum(lacking + _SPARE_NATS, _SETTLED_NATS)

    def _candidates(self, anchor: Ints, gaps: Floats, per_action: Floats) -> list[Policy]:
        """All listed policies, or the oracle's of large variance and small gap at several exchange rates."""
        if self.oracle.listed:
            return self.oracle.members.tolist()
        variances = disagreement_scores(per_action, anchor)
        rate = 1 / np.sqrt(self.samples * max(variances.max(axis=1).sum(), 1e-300))
        found: dict[Policy, None] = {}
        for factor in 1, 2, 4, 8, 16:
            for rival in self.oracle.ranked(factor * rate * variances - gaps):
                found[rival.policy] = None
                if not (self.oracle.excludes and np.array_equal(rival.actions, anchor)):
                    break
        return list(found)
