"""What the methods of best-arm identification share: each context and action, a cell, counts as an arm."""

from typing import ClassVar

import numpy as np

from ilb.errors import NotApplicable
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.oracle import votes
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem


class CellMeans(PacAlgorithm):
    """Values a listed policy by its cells' mean rewards. A subclass sets `design` in `plan`."""

    saved: ClassVar[tuple[str, ...]] = ("counts", "totals", "design")

    def __init__(self, problem: PacProblem) -> None:
        super().__init__(problem)
        everyone = np.arange(len(self.oracle.members))
        if not (self.known.exact or problem.policies.contexts == 1):
            raise NotApplicable("it weighs each context's means by the exact context distribution")
        self.counts, self.totals = np.zeros(self.shape), np.zeros(self.shape)
        self.design = self.even_among(everyone)

    def probabilities(self, contexts: Contexts) -> Floats:
        return self.design[self.known.find(contexts)]

    def even_among(self, policies: Ints) -> Floats:
        """The design that shares each context evenly among the actions of these rows of the table."""
        taken = votes(self.oracle.table[policies], np.ones(len(policies)), self.shape[1]) > 0
        return taken / taken.sum(axis=1, keepdims=True)

    def tally(self, outcomes: Outcomes) -> None:
        self.counts = self.counts + outcomes.tally(self.shape)
        self.totals = self.totals + outcomes.tally(self.shape, self.problem.scaled(outcomes.rewards))

    def means(self) -> Floats:
        """Of the scaled rewards. A cell without samples has the mean of all."""
        overall = self.totals.sum() / max(self.counts.sum(), 1)
        means = np.where(self.counts > 0, self.totals / np.maximum(self.counts, 1), overall)
        return means.clip(0, 1) if self.problem.noise is None else means

    def values(self, means: Floats) -> Floats:
        self.oracle.calls += 1
        return self.oracle.values(self.known.mass[:, None] * means)
