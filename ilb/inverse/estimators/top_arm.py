"""The guess to beat."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class TopArm:
    """θ along the most pulled arm, scaled so that this arm pays μ."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        arm = log.arms[np.argmax(log.totals)]
        if not arm.any():
            return Estimate(None, "not_identifiable", "the most pulled arm's features are all zero")
        if best is None:
            return Estimate(arm / np.linalg.norm(arm), "ranking_only", "no best reward was given")
        return Estimate(best.mu * arm / (arm @ arm))
