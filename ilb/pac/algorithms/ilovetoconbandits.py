import math

import numpy as np

from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.checks import number
from ilb.pac.oracle import relative, totals, votes
from ilb.pac.policies import Contexts, Policy
from ilb.pac.problem import PacProblem

# The descent ends within 4·ln(1/Kμ)/μ steps, which can be millions. The stopping rule holds whenever it ends.
_MAX_STEPS = 200


class ILoveToConBandits(SequentialTest):
    """The regret minimiser of Agarwal et al., "Taming the Monster", with the anytime stopping rule.

    A policy may take weight in inverse proportion to its estimated regret over `psi`; the paper's is 100.
    """

    saved = ("support", "weights", "anchor", "floor")

    def __init__(self, problem: PacProblem, *, growth: float = 1.1, psi: float = 100.0) -> None:
        super().__init__(problem, growth=growth)
        self.psi = number(psi, "psi", 1e-6)
        self.support: list[Policy] = []
        self.anchor, self.weights, self.floor = self.leader, np.zeros(0), 1 / self.shape[1]

    def plan(self) -> float:
        if self.samples:
            actions = self.shape[1]
            threshold = math.log(16 * self.samples**2 / self.problem.delta) + self.oracle.log_size
            self.anchor = self.leader
            self.floor = min(0.5 / actions, math.sqrt(threshold / (actions * self.samples)))
            self._descend()
        return super().plan()

    def probabilities(self, contexts: Contexts) -> Floats:
        actions = self.oracle.acts([*self.support, self.anchor], contexts)
        return self._smoothed(actions, np.append(self.weights, max(1 - self.weights.sum(), 0)))

    def _smoothed(self, actions: np.ndarray, weights: Floats) -> Floats:
        return self.floor + max(1 - self.shape[1] * self.floor, 0) * votes(actions, weights, self.shape[1])

    def _descend(self) -> None:
        """The paper's coordinate descent, from the last epoch's weights."""
        limit, mass = 2 * self.shape[1], self.known.mass[:, None]
        costs = -relative(self.value_scores(), self.oracle.act(self.anchor)) / (self.psi * self.floor)
        actions = self.oracle.acts(self.support)
        for step in range(_MAX_STEPS + 1):
            load = self.weights @ (limit + np.maximum(totals(actions, costs), 0))
            if load > limit:
                self.weights = self.weights * limit / load
            inverse = 1 / self._smoothed(actions, self.weights)
            found = self.oracle.best(mass * inverse - costs)
            if found.value <= limit or step == _MAX_STEPS:
                return
            variance, square = (float(totals(found.actions, mass * inverse**power)) for power in (1, 2))
            if found.policy not in self.support:
                self.support = [*self.support, found.policy]
                actions = np.concatenate([actions, found.actions[None]])
                self.weights = np.append(self.weights, 0.0)
            gain = (variance + found.value - limit) / (2 * (1 - self.shape[1] * self.floor) * square)
            self.weights[self.support.index(found.policy)] += gain
