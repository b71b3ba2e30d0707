"""The strongest simple baseline that was found for the pulls alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilb.errors import require
from ilb.inverse.types import BestReward, Demonstration, Estimate
from ilb.numerics.linalg import RANK_TOLERANCE


@dataclass(frozen=True)
class MeanPull:
    """θ along the mean of the pulled arms, weighted by pulls^`power`, and scaled so that its best arm pays μ.

    docs/inverse-methods.md says how the default was tuned.
    """

    power: float = 0.25

    def __post_init__(self) -> None:
        require(0 < self.power <= 1, f"power must lie in (0, 1], not {self.power}")

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        mean = np.average(log.arms, axis=0, weights=log.totals**self.power)
        if np.abs(mean).max() <= RANK_TOLERANCE * np.abs(log.arms[log.totals > 0]).max():
            return Estimate(None, "not_identifiable", "the mean of the pulled arms is zero")
        direction = mean / np.linalg.norm(mean)
        if best is None:
            return Estimate(direction, "ranking_only", "no best reward was given")
        if best.middle <= 0:
            return Estimate(direction, "ranking_only", "only a positive best reward can set the scale")
        return Estimate(direction * best.middle / (log.arms @ direction).max())
