"""The plain rival where rewards are not linear."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import ilb


class SmoothedCounts:
    """Each arm's score is the mean of log(1 + pulls) over the arms, weighted by the true kernel."""

    needs = ("process",)

    def __call__(
        self, log: ilb.Demonstration, best: ilb.BestReward | None, given: Mapping[str, Any]
    ) -> ilb.Estimate:
        kernel, _ = given["process"]
        return ilb.Estimate(scores=kernel @ np.log1p(log.totals) / kernel.sum(axis=1))
