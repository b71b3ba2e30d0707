"""The yardstick of practice: an A/B/n test whose size is fixed in advance, from the true gap."""

from statistics import NormalDist

import numpy as np

from ilb.errors import NotApplicable
from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.checks import number
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem


def group_size(variance: float, gap: float, groups: int, delta: float, power: float) -> float:
    """`variance` is that of the difference between one reward of the best group and one of its rival."""
    quantile = NormalDist().inv_cdf
    return (quantile(power) - quantile(delta / (groups - 1))) ** 2 * variance / gap**2


class FixedTest(PacAlgorithm):
    """Gives each policy an equal group of users, and ends with the best group.

    The groups are as large as a one-sided test at level δ, with Bonferroni's correction, needs for this
    `power`. That is no PAC guarantee, so it serves only as a reference. `truth` has the values of the
    best policy, and of the best one that is more than ε behind it.
    """

    uses_contexts = False
    uses_true_gap = True

    def __init__(self, problem: PacProblem, *, power: float = 0.8, truth: Floats | None = None) -> None:
        super().__init__(problem)
        power, groups = number(power, "power", 0.5, 1, "[)"), len(self.oracle.members)
        if truth is None:
            raise NotApplicable("it is told the gap, and here no listed policy is more than ε behind")
        best, rival = problem.scaled(truth)
        clicks = best * (1 - best) + rival * (1 - rival)
        variance = clicks if problem.noise is None else 2 * problem.scaled_noise**2
        self.size = groups * int(np.ceil(group_size(variance, best - rival, groups, problem.delta, power)))

    def plan(self) -> float:
        return self.size

    def probabilities(self, contexts: Contexts) -> Floats:
        advice = self.oracle.table_at(contexts)
        return np.stack([(advice == action).mean(axis=0) for action in range(self.shape[1])], axis=1)

    def update(self, outcomes: Outcomes) -> None:
        counts = outcomes.tally(self.shape)
        means = outcomes.tally(self.shape, outcomes.rewards) / np.maximum(counts, 1)
        self.leader = self.oracle.best(means * counts.sum(axis=1, keepdims=True)).policy
        if self.samples >= self.size:
            self.certified = 0.0
