"""An estimator: θ points along the mean of the arms pulled in the second half of the log."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ilb


@dataclass(frozen=True)
class MeanArm:
    """The mean of the late pulls, scaled so that the best arm pays the best reward."""

    skip: float = 0.5

    def __call__(
        self, log: ilb.Demonstration, best: ilb.BestReward | None, given: Mapping[str, Any]
    ) -> ilb.Estimate:
        early = log.prefix(max(1, int(self.skip * log.rounds)))
        direction = (log.totals - early.totals) @ log.arms
        top = (log.arms @ direction).max()
        if best is None or top <= 0:
            raise ilb.NotApplicable("the scale cannot be set")
        return ilb.Estimate(direction * best.middle / top)
