"""Algorithm 6 of "Inverse Linear Bandits via Linear Programs"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilb.inverse.access import known
from ilb.inverse.programs import LastPulls, solve
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class LpUnified:
    """The LP with width C·max(√d·‖a‖ₜ, √(d²/t)), and the least C."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        last = LastPulls(log)
        return solve(log, known(best), np.maximum(np.sqrt(log.d) * last.norm_widths(), last.time_widths()))
