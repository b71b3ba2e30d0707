from typing import ClassVar

import numpy as np

from ilb.pac.algorithms.likelihood_ratio import LikelihoodRatioTest
from ilb.pac.problem import PacProblem

# Each batch takes the design this near to the optimum, or this many steps on from the last batch's.
_TOLERANCE, _STEPS = 0.03, 10


class TrackAndStop(LikelihoodRatioTest):
    """Garivier and Kaufmann's Track-and-Stop: it tracks the design that is optimal for the estimated means.

    `threshold` is "proved", or "folklore", which stops sooner and guarantees nothing. Each batch is
    `growth` − 1 times the samples so far.
    """

    saved: ClassVar[tuple[str, ...]] = ("optimum", "duals")

    def __init__(self, problem: PacProblem, *, threshold: str = "proved", growth: float = 1.05) -> None:
        super().__init__(problem, threshold=threshold, growth=growth)
        self.playable = self.design > 0
        self.optimum, self.duals = self.design, np.zeros(len(self.oracle.members))

    def plan(self) -> float:
        self._solve()
        size = self.batch_size()
        # D-tracking, in each context: an action is owed its share of the arrivals, and about their root.
        arrivals = self.counts.sum(axis=1, keepdims=True) + np.maximum(size * self.known.mass[:, None], 1)
        forced = np.maximum(np.sqrt(arrivals) - self.playable.sum(axis=1, keepdims=True) / 2, 1)
        optimum = self.optimum * self.playable
        due = np.maximum(arrivals * optimum / optimum.sum(axis=1, keepdims=True), forced * self.playable)
        owed = np.maximum(due - self.counts, 0)
        self.design = owed / owed.sum(axis=1, keepdims=True)
        return size

    def _solve(self) -> None:
        means = self.estimates()
        values = self.values(means)
        best = int(values.argmax())
        # A tie counts as a tiny gap, whose design splits the samples between the tied policies.
        gains = np.maximum(values[best] - np.delete(values, best) + self.problem.scaled_epsilon, 1e-12)
        duals = np.delete(self.duals, best) + _TOLERANCE / len(gains)
        rivals = self.alternatives(best, means, self.noise)
        found = rivals.allocate(gains, self.optimum, duals, _TOLERANCE, _STEPS)
        self.optimum, self.duals = found.design, np.insert(found.duals, best, found.duals.max())
