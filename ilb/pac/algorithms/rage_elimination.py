from typing import ClassVar

import numpy as np

from ilb.numerics.catoni import pair_influences
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.algorithms.rage import TOLERANCE, Rage, squared_distances

# Only the best estimates may eliminate others, which keeps a round linear in the number of policies.
_CHALLENGERS = 16


class RageElimination(Rage):
    """Contextual RAGE with elimination: each round halves the error between the surviving policies."""

    saved: ClassVar[tuple[str, ...]] = ("candidates", "variance")
    variance = 0.0

    def plan(self) -> float:
        active = self.candidates
        left, right = np.zeros(len(active) - 1, dtype=np.int64), np.arange(1, len(active))
        # Start from the pairs with one policy, and add each policy's farthest until none is neglected.
        for _ in range(20):
            self.solve(active[left], active[right], np.ones(len(left)))
            variances = squared_distances(self.planned_points(active))
            self.variance = float(variances.max())
            neglected = np.flatnonzero(variances.max(axis=1) > (1 + TOLERANCE) * variances[left, right].max())
            if not len(neglected):
                break
            left, right = np.append(left, neglected), np.append(right, variances[neglected].argmax(axis=1))
        accuracy = 0.5 ** (self.batches + 1)
        return self.round_size(self.variance / accuracy**2, accuracy)

    def update(self, outcomes: Outcomes) -> None:
        data = self.tabulate(self.candidates, outcomes)
        samples = data.counts.sum()
        alphas = self.alphas(np.full(len(self.candidates), self.variance), samples)
        estimates = self.leads(data, 0, alphas, 0)
        top = np.argsort(-estimates, kind="stable")[:_CHALLENGERS]
        evidence = pair_influences(data.values, data.values[top], data.counts, alphas[0])
        alive = ~(evidence > self.levels(alphas, squared_distances(data.points)[top], samples)).any(axis=0)
        # Noisy comparisons can form a cycle, which must not eliminate everyone.
        alive[top[0]] |= not alive.any()
        best = int(np.flatnonzero(alive)[estimates[alive].argmax()])
        self.leader = int(self.oracle.members[self.candidates[best]])
        self.certified = float(self.leads(data, best, alphas, 1)[alive].max()) * self.problem.width
        self.candidates = self.candidates[alive]


class LinearRageElimination(RageElimination):
    """Contextual RAGE with elimination, assuming that rewards are linear in the features."""

    uses_features = True
