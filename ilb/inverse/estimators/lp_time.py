"""Algorithm 4 of "Inverse Linear Bandits via Linear Programs"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ilb.inverse.access import known
from ilb.inverse.programs import LastPulls, solve
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class LpTime:
    """The LP with width C·√(d²/t) for the pull in round t, and the least C."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return solve(log, known(best), LastPulls(log).time_widths())
