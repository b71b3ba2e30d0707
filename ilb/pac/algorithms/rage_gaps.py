from typing import ClassVar

import numpy as np

from ilb.pac.algorithms.base import Outcomes
from ilb.pac.algorithms.rage import Rage
from ilb.pac.problem import PacProblem


class RageGaps(Rage):
    """Contextual RAGE without elimination: each round measures a policy as finely as its gap needs."""

    saved: ClassVar[tuple[str, ...]] = ("anchor", "gaps", "variances")

    def __init__(self, problem: PacProblem) -> None:
        super().__init__(problem)
        self.anchor = 0
        self.gaps, self.variances = np.zeros(len(self.candidates)), np.zeros(len(self.candidates))

    def plan(self) -> float:
        accuracy = 0.5 ** (self.batches + 1)
        scale = (accuracy + self.gaps / 4) ** -2.0
        rivals = np.delete(np.arange(len(self.candidates)), self.anchor)
        self.solve(self.candidates[rivals], self.candidates[np.full(len(rivals), self.anchor)], scale[rivals])
        points = self.planned_points(self.candidates)
        self.variances = ((points - points[self.anchor]) ** 2).sum(axis=1)
        return self.round_size(float((scale * self.variances).max()), accuracy)

    def update(self, outcomes: Outcomes) -> None:
        data = self.tabulate(self.candidates, outcomes)
        alphas = self.alphas(self.variances, data.counts.sum())
        lower, estimates, upper = (self.leads(data, self.anchor, alphas, side) for side in (-1, 0, 1))
        self.anchor = best = int(estimates.argmax())
        self.gaps = estimates[best] - estimates
        self.leader = int(self.oracle.members[self.candidates[best]])
        self.certified = float(np.delete(upper, best).max() - lower[best]) * self.problem.width


class LinearRageGaps(RageGaps):
    """Contextual RAGE without elimination, assuming that rewards are linear in the features."""

    uses_features = True
