"""Algorithm 5 of "Inverse Linear Bandits via Linear Programs"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ilb.inverse.access import known
from ilb.inverse.programs import LastPulls, solve
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class LpLinucb:
    """The LP with width C·‖a‖ₜ, LinUCB's own uncertainty, and the least C."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return solve(log, known(best), LastPulls(log).norm_widths())
