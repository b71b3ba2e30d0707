import math
from typing import ClassVar

import numpy as np

from ilb.errors import NotApplicable
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.algorithms.cell_means import CellMeans
from ilb.pac.checks import MAX_SAMPLES
from ilb.pac.problem import PacProblem


class SequentialHalving(CellMeans):
    """Karnin, Koren and Somekh's method for a fixed budget: equal rounds, each dropping the worse half.

    It spends the problem's `budget` and certifies nothing.
    """

    saved: ClassVar[tuple[str, ...]] = ("survivors",)
    certifies = False

    def __init__(self, problem: PacProblem) -> None:
        super().__init__(problem)
        if problem.budget == MAX_SAMPLES:
            raise NotApplicable("it spends a fixed budget: give PacProblem(..., budget=N)")
        self.survivors = np.arange(len(self.oracle.members))

    def plan(self) -> float:
        self.design = self.even_among(self.survivors)
        rounds = max(math.ceil(math.log2(len(self.survivors))), 1)
        return (self.problem.budget - self.samples) // rounds

    def update(self, outcomes: Outcomes) -> None:
        self.tally(outcomes)
        ranked = self.survivors[np.argsort(-self.values(self.means())[self.survivors], kind="stable")]
        self.survivors = ranked[: math.ceil(len(ranked) / 2)]
        self.leader = int(self.oracle.members[ranked[0]])
