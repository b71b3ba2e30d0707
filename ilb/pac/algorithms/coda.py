import math

import numpy as np

from ilb.numerics.allocation import pair_variances
from ilb.numerics.arrays import Floats, Row
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.checks import number, whole
from ilb.pac.contexts import grown
from ilb.pac.fw_gd import MAX_GAMMA, FrankWolfe, design_of
from ilb.pac.oracle import disagreement_scores, relative, totals
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem


class Coda(PacAlgorithm):
    """CODA: rounds designed by FW-GD and regularised importance weighting, through the argmax oracle only.

    FW-GD stops within about `tolerance` of a round's least size, or after `max_iterations`.
    """

    saved = (
        "anchor",
        "support",
        "weights",
        "gammas",
        "shared_gamma",
        "gaps",
        "carried",
        "duality_gap",
        "iterations",
    )

    def __init__(self, problem: PacProblem, *, tolerance: float = 0.1, max_iterations: int = 200) -> None:
        super().__init__(problem)
        self.tolerance = number(tolerance, "tolerance", 1e-3, 1)
        self.max_iterations = whole(max_iterations, "max_iterations", 1, 100_000)
        # In this unit, centred mean rewards and the noise level are both at most ½.
        self.unit = problem.width * max(1.0, 2 * problem.scaled_noise)
        self.anchor: Policy = self.leader
        self.support: list[Policy] = []
        self.weights, self.gammas, self.shared_gamma = np.zeros(0), np.zeros(0), MAX_GAMMA
        # Scores for any policy's gap to the leader, and the gaps of the policies that had their own γ.
        self.gaps = np.zeros(self.shape)
        self.carried: list[tuple[Policy, float]] = []
        self.duality_gap, self.iterations = 0.0, 0

    def plan(self) -> float:
        self.anchor, round_ = self.leader, self.batches + 1
        accuracy, threshold = 0.5**round_, self.round_threshold(round_)
        if not len(self.known):
            return threshold / (MAX_GAMMA * accuracy)
        gaps = grown(self.gaps, len(self.known))
        search = FrankWolfe(self.oracle, self.anchor, gaps, dict(self.carried), accuracy, threshold)
        found = search.solve(self.tolerance, self.max_iterations)
        self.support, self.weights, self.gammas, self.shared_gamma = found[:4]
        self.duality_gap = max(self.duality_gap, float(found.duality_gap))
        self.iterations += found.iterations
        return found.samples

    def probabilities(self, contexts: Contexts) -> Floats:
        actions = self.oracle.acts([self.anchor, *self.support], contexts)
        return design_of(actions[1:], actions[0], self.weights, self.shape[1])

    def update(self, outcomes: Outcomes) -> None:
        anchor, actions = self.oracle.act(self.anchor), self.oracle.acts(self.support)
        design, samples = self.probabilities(self.known.values), float(outcomes.counts.sum())
        rewards = (outcomes.rewards - self.problem.low - self.problem.width / 2) / self.unit
        earned = outcomes.tally(self.shape, rewards) / samples
        # Variances are over the contexts that arrived, so the bounds hold whatever the offline ones were.
        per_action = outcomes.tally(self.shape).sum(axis=1, keepdims=True) / samples / design
        rate = self.round_threshold(self.batches) / samples

        def leads(gamma: float) -> Floats:
            return relative(earned / (design + gamma), anchor)

        estimates = np.array([totals(a, leads(g)) for a, g in zip(actions, self.gammas, strict=True)])
        widths = self.gammas * pair_variances(actions, anchor, per_action) + rate / self.gammas
        own = dict(zip([self.anchor, *self.support], np.append(0.0, estimates), strict=True))
        shared, spread = leads(self.shared_gamma), self.shared_gamma * disagreement_scores(per_action, anchor)

        def highest(side: int, skip: Policy = None) -> tuple[float, Policy]:
            """The largest lower (−1) or upper (1) bound on a lead over the anchor, and whose it is."""
            bounds = zip(np.append(0.0, estimates + side * widths), own, strict=True)
            top = max((b for b in bounds if b[1] != skip), key=lambda b: b[0], default=(-math.inf, None))
            fixed = side * rate / self.shared_gamma
            excluded = self.oracle.identities([*own] if skip is None else [*own, skip])
            found = self.oracle.best_outside(shared + side * spread, excluded, top[0] - fixed)
            return top if found is None else (found.value + fixed, found.policy)

        lower, self.leader = highest(-1)
        self.certified = float(highest(1, self.leader)[0] - lower) * self.unit

        leader = self.oracle.act(self.leader)
        lead = own.get(self.leader, totals(leader, shared))
        self.gaps = -relative(shared, leader)
        weights = np.append(math.inf, self.weights / self.gammas)
        kept = weights >= 1e-3 * weights[1:].sum()
        self.carried = [
            (policy, float(lead - own[policy]))
            for policy, keep in zip(own, kept, strict=True)
            if keep and policy != self.leader
        ]

    def diagnostics(self) -> Row:
        return {"duality_gap": self.duality_gap, "iterations": self.iterations}
