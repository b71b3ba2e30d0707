"""How Contextual RAGE compares listed policies: by importance weights, or through linear features.

Policies are rows of the oracle's table. Rewards are scaled so that gaps lie in [−1, 1], and every variance
here bounds the second moment of one sample of a comparison.
"""

import numpy as np

from ilb.errors import NotApplicable
from ilb.numerics.allocation import allocate, cost_per_action
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.linear_allocation import allocate_linear, spanning, whitener
from ilb.pac.oracle import Oracle
from ilb.pac.problem import PacProblem


class AgnosticGeometry:
    # Rewards are centred on the middle of their range, which leaves every comparison unbiased.
    centre = 0.5

    def __init__(self, oracle: Oracle, spread: float) -> None:
        self.oracle, self.moment = oracle, 0.25 + spread

    def design(self, left: Ints, right: Ints, scale: Floats, tolerance: float) -> Floats:
        table, mass = self.oracle.table, self.oracle.known.mass
        ones = np.ones((len(mass), self.oracle.policies.actions))
        if not len(mass):
            return ones
        return allocate(table[left], table[right], scale, mass, ones, tolerance, steps=500).design

    def points(self, policies: Ints, design: Floats, mass: Floats) -> Floats:
        """A point per policy, such that squared distances are the variances of comparisons."""
        length = np.sqrt(self.moment * cost_per_action(mass[:, None] * (design > 0), design))
        chosen = self.oracle.table[policies][:, :, None] == np.arange(design.shape[1])
        return (chosen * length).reshape(len(policies), design.size)

    def weights(self, policies: Ints, design: Floats, rows: Ints, actions: Ints) -> Floats:
        """What each policy's estimate multiplies the centred reward of each outcome by."""
        return (self.oracle.table[policies][:, rows] == actions) / design[rows, actions]


class LinearGeometry:
    def __init__(self, oracle: Oracle, spread: float, problem: PacProblem) -> None:
        if problem.features is None:
            raise NotApplicable("the linear setting needs features and the exact context distribution")
        # A shifted reward is not linear in the features, so these keep their own zero.
        self.centre = -problem.low / problem.width
        self.moment = max(self.centre**2, (1 - self.centre) ** 2) + spread
        self.mass = oracle.known.mass
        self.features = spanning(problem.features[problem.context_probabilities > 0], self.mass)
        self.means = np.zeros((len(oracle.table), self.features.shape[2]))
        for c, mass in enumerate(self.mass):
            self.means += mass * self.features[c, oracle.table[:, c]]

    def distinct(self) -> Ints:
        """One policy for each mean feature vector; the others are worth the same whatever θ is."""
        return np.sort(np.unique(self.means.round(12) + 0.0, axis=0, return_index=True)[1])

    def design(self, left: Ints, right: Ints, scale: Floats, tolerance: float) -> Floats:
        directions = (self.means[left] - self.means[right]) * np.sqrt(scale)[:, None]
        return allocate_linear(self.features, self.mass, directions, tolerance).design

    def points(self, policies: Ints, design: Floats, mass: Floats) -> Floats:
        return np.sqrt(self.moment) * self.means[policies] @ whitener(self.features, mass, design)

    def weights(self, policies: Ints, design: Floats, rows: Ints, actions: Ints) -> Floats:
        white = whitener(self.features, self.mass, design)
        return (self.means[policies] @ white) @ (self.features[rows, actions] @ white).T
