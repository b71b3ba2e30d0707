import numpy as np

from ilb.numerics.allocation import allocate, cost_per_action, pair_variances, square_root_design
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.checks import number
from ilb.pac.contexts import grown
from ilb.pac.oracle import disagreement_scores, relative, totals
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem

# The design is solved against at most this many rivals, to this tolerance, in this many oracle searches.
_RIVALS, _TOLERANCE, _SEARCHES = 256, 0.03, 4
# A gap is planned for as this many standard errors below its estimate, lest a close rival be starved.
_CAUTION = 1.5


class Anytime(SequentialTest):
    """Samples by the plug-in optimal design, reuses every sample, and may be read at any time.

    Each batch is `growth` − 1 times the samples so far. A share `exploration` is spread evenly.
    """

    saved = ("anchor", "rivals", "duals", "weights", "design")

    def __init__(self, problem: PacProblem, *, growth: float = 1.1, exploration: float = 0.05) -> None:
        super().__init__(problem, growth)
        self.exploration = number(exploration, "exploration", 1e-6, 1)
        self.anchor: Policy = self.leader
        self.rivals: list[Policy] = []
        self.duals, self.weights = np.zeros(0), np.zeros(0)
        self.design = np.zeros((0, self.shape[1]))

    def plan(self) -> float:
        self.anchor = self.leader
        if self.samples:
            self._solve()
        else:
            self.design = self._mixed(np.ones(self.shape), self.playable())
        return self.batch_size()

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

    def _solve(self) -> None:
        """Minimise the largest of variance / (estimated gap + ε)² over the leader's rivals."""
        anchor, mass, playable = self.oracle.act(self.anchor), self.known.mass, self.playable()
        means = self.baselines()
        variance = np.maximum(means * (1 - means), 1 / self.samples) + self.problem.scaled_noise**2
        cost = mass[:, None] * variance
        expected = grown(self.expected, len(mass)) + 1 / self.shape[1]
        past = cost * expected.sum(axis=1, keepdims=True) / expected
        gaps = -relative(self.value_scores(), anchor)

        def margins(actions: Ints) -> Floats:
            error = np.sqrt(pair_variances(actions, anchor, past) / self.samples)
            margin = totals(actions, gaps) + self.problem.epsilon / self.problem.width
            return np.maximum(margin - _CAUTION * error, np.maximum(error, 1e-12))

        def difficulty(actions: Ints, per_action: Floats) -> Floats:
            return pair_variances(actions, anchor, per_action) / margins(actions) ** 2

        duals = dict(zip(self.rivals, self.duals.tolist(), strict=True))
        if self.oracle.listed:
            self.oracle.calls += 1
            hardest = np.argsort(-difficulty(self.oracle.table, past), kind="stable")[: _RIVALS + 1]
            duals = {policy: duals.get(policy, 0.0) for policy in self.oracle.members[hardest].tolist()}
        else:
            duals = {policy: dual for policy, dual in duals.items() if dual > 1e-3}
        duals.pop(self.anchor, None)
        self.rivals, actions = list(duals), self.oracle.acts(list(duals))
        self.duals = np.array(list(duals.values())) + 0.01 / max(len(duals), 1)
        self.design, self.weights = self._mixed(np.ones(self.shape), playable), 0 * self.duals
        for search in range(1 if self.oracle.listed else _SEARCHES):
            if not self.oracle.listed:
                per_action = cost_per_action(
                    cost, self.design if search else expected / expected.sum(1)[:, None]
                )
                found = self._search(anchor, gaps, per_action)
                level = difficulty(actions, per_action).max(initial=0) if search else 0.0
                found = [policy for policy in found if policy not in self.rivals]
                more = self.oracle.acts(found)
                harder = difficulty(more, per_action) > (1 + _TOLERANCE) * level
                if search and not harder.any():
                    break
                self.rivals += [policy for policy, keep in zip(found, harder, strict=True) if keep]
                actions = np.concatenate([actions, more[harder]])
                self.duals = np.append(self.duals, np.full(harder.sum(), 0.02))
            if self.rivals:
                scale = margins(actions) ** -2.0
                best = allocate(actions, anchor, scale, mass, variance, _TOLERANCE, self.duals, steps=100)
                self.duals, self.weights = best.duals, best.duals * scale
                self.design = self._mixed(best.design, playable)

    def _search(self, anchor: Ints, gaps: Floats, per_action: Floats) -> list[Policy]:
        """Rivals of large variance and small gap, at several rates of exchange between the two."""
        variances = disagreement_scores(per_action, anchor)
        rate = 1 / np.sqrt(self.samples * max(variances.max(axis=1).sum(), 1e-300))
        found: dict[Policy, None] = {}
        for factor in 1, 2, 4, 8, 16:
            for rival in self.oracle.ranked(factor * rate * variances - gaps):
                found[rival.policy] = None
                if not (self.known.complete and np.array_equal(rival.actions, anchor)):
                    break
        return [policy for policy in found if policy != self.anchor]
