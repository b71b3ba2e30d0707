import math

import numpy as np

from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.oracle import totals, votes
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem


class Exp4(SequentialTest):
    """The regret minimiser EXP4, with the anytime stopping rule.

    The weights change between batches; `growth=1` changes them after every sample.
    """

    saved = ("losses", "weights", "floor")
    uses_contexts = False

    def __init__(self, problem: PacProblem, *, growth: float = 1.05) -> None:
        super().__init__(problem, growth=growth)
        self.losses = np.zeros(len(self.oracle.members))
        self.weights = np.zeros(len(self.losses))
        self.floor = 0.0

    def plan(self) -> float:
        rate = math.sqrt(self.oracle.log_size / (self.shape[1] * (self.samples + 1)))
        weights = np.exp(-rate * (self.losses - self.losses.min()))
        self.weights, self.floor = weights / weights.sum(), min(rate, 1 / self.shape[1])
        return super().plan()

    def probabilities(self, contexts: Contexts) -> Floats:
        rows, actions = self.known.find(contexts), self.shape[1]
        advice = self.oracle.table[:, rows] if (rows >= 0).all() else self.oracle.table_at(contexts)
        return self.floor + max(1 - actions * self.floor, 0) * votes(advice, self.weights, actions)

    def update(self, outcomes: Outcomes) -> None:
        losses = outcomes.tally(self.shape, 1 - self.problem.scaled(outcomes.rewards))
        self.losses = self.losses + totals(self.oracle.table, losses / self.probabilities(self.known.values))
        super().update(outcomes)
