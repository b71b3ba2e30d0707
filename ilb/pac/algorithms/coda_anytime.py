from typing import ClassVar

import numpy as np

from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.checks import number, whole
from ilb.pac.fw_gd import FrankWolfe, design_of
from ilb.pac.oracle import relative, totals
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem

# FW-GD is costly, so a design is kept until the samples have grown by this factor.
_REDESIGN = 1.5


class CodaAnytime(SequentialTest):
    """CODA's FW-GD design under the anytime test, which reuses every sample.

    `tolerance` and `max_iterations` are those of `Coda`, and `growth` is that of `Anytime`.
    """

    saved: ClassVar[tuple[str, ...]] = ("anchor", "support", "weights", "designed_at")

    def __init__(
        self, problem: PacProblem, *, growth: float = 1.1, tolerance: float = 0.1, max_iterations: int = 200
    ) -> None:
        super().__init__(problem, growth=growth)
        self.tolerance = number(tolerance, "tolerance", 1e-3, 1)
        self.max_iterations = whole(max_iterations, "max_iterations", 1, 100_000)
        self.anchor: Policy = self.leader
        self.support: list[Policy] = []
        self.weights, self.designed_at = np.zeros(0), 0

    def plan(self) -> float:
        if self.counts.any() and self.samples >= _REDESIGN * self.designed_at:
            self._redesign()
        return super().plan()

    def probabilities(self, contexts: Contexts) -> Floats:
        actions = self.oracle.acts([self.anchor, *self.support], contexts)
        return design_of(actions[1:], actions[0], self.weights, self.shape[1])

    def _redesign(self) -> None:
        """A rival's margin is its estimated gap plus the next accuracy to reach, max(ε, certified / 2)."""
        self.anchor, self.designed_at = self.leader, self.samples
        accuracy = max(self.problem.epsilon, self.certified / 2) / self.problem.width
        # FW-GD counts a quarter of each gap, which only CODA's own test needs.
        gaps = -4 * relative(self.value_scores(), self.oracle.act(self.anchor))
        # Starting from the last support saves most of the iterations.
        kept = self.weights >= 1e-3 * self.weights.sum()
        rivals = [p for p, keep in zip(self.support, kept, strict=True) if keep and p != self.anchor]
        start = dict(zip(rivals, totals(self.oracle.acts(rivals), gaps), strict=True))
        search = FrankWolfe(self.oracle, self.anchor, gaps, start, accuracy, self.round_threshold(1))
        self.support, self.weights = search.solve(self.tolerance, self.max_iterations)[:2]
