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
# No margin is planned for as less than this many standard errors, so that the design does not chase noise.
_LEAST_ERRORS = 2.0
# The even share of play that took the fewest samples with two close click rates among fourteen poor ones.
_EXPLORATION = 0.25
# A bet cannot stake more than an action's probability. That costs as much as this many gaps of variance.
_SKEW = 0.6
# Once the bound is within this share of the closest margin, batches shrink, so the last overshoots little.
_LAST_SHARE, _LAST_BATCHES = 0.15, 1 / 3


class Anytime(SequentialTest):
    """Samples by the plug-in optimal design, reuses every sample, and may be read at any time.

    Each batch is `growth` − 1 times the samples so far. A share `exploration` is spread evenly.
    Drift could hide in a period in which an action was rare, so a small share costs more than it saves.
    """

    saved: ClassVar[tuple[str, ...]] = ("anchor", "rivals", "duals", "weights", "design")

    def __init__(self, problem: PacProblem, *, growth: float = 1.1, exploration: float | None = None) -> None:
        super().__init__(problem, growth=growth)
        self.exploration = (
            _EXPLORATION if exploration is None else number(exploration, "exploration", 1e-6, 1)
        )
        self.anchor: Policy = self.leader
        self.rivals: list[Policy] = []
        self.duals, self.weights = np.zeros(0), np.zeros(0)
        self.design = np.zeros((0, self.shape[1]))

    def plan(self) -> float:
        self.anchor = self.leader
        if not self.samples:
            self.design = self._mixed(np.ones(self.shape), self.playable())
            return super().plan()
        ending = self.certified - self.problem.epsilon < _LAST_SHARE * self._solve() * self.problem.width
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
        return (1 - self.exploration) * design / design.sum(axis=1, keepdims=True) + self.exploration * even

    def _solve(self) -> float:
        """Minimise the largest variance / margin², adding rivals as they bind. Returns the least margin."""
        anchor, mass, playable = self.oracle.act(self.anchor), self.known.mass, self.playable()
        variance = self.variances()
        cost = mass[:, None] * variance
        expected = grown(self.expected, len(mass)) + 1 / self.shape[1]
        past = cost * expected.sum(axis=1, keepdims=True) / expected
        gaps = -relative(self.value_scores(), anchor)

        def scales(actions: Ints) -> Floats:
            error = np.sqrt(pair_variances(actions, anchor, past) / self.samples)
            margin = totals(actions, gaps) + self.problem.scaled_epsilon
            margin = np.maximum(margin, _LEAST_ERRORS * error + 1e-12)
            spread = np.maximum(pair_variances(actions, anchor, cost) / 2, 1e-300)
            return (1 + _SKEW * np.minimum(margin / spread, 1e6)) / margin**2

        binding = np.flatnonzero(self.duals > 0.02 / max(len(self.duals), 20))
        kept = [j for j in binding if self.rivals[j] != self.anchor]
        self.rivals, self.duals = [self.rivals[j] for j in kept], self.duals[kept]
        actions, per_action, level = self.oracle.acts(self.rivals), past, 0.0
        self.design, self.weights = self._mixed(np.ones(self.shape), playable), self.duals
        scale = scales(actions)
        # A few oracle calls see few of a huge class's rivals, and chase noise until its values are learnt.
        even = min(2 * np.sqrt(self.shape[1] * self.oracle.log_size / self.samples), 1) * (
            not self.oracle.listed
        )
        for search in range(_SEARCHES):
            if search == 0 or not self.oracle.listed:
                policies = self._candidates(anchor, gaps, per_action)
                candidates = self.oracle.acts(policies)
                candidate_scale = scales(candidates)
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
        return float(totals(actions, gaps).min(initial=1.0)) + self.problem.scaled_epsilon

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
