"""The binary-search version of Algorithm 3 of "Inverse Linear Bandits via Linear Programs"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.inverse.access import known
from ilb.inverse.programs import LastPulls, solve
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class LpPhase:
    """The LP with width C·2^−ℓ for a pull in phase ℓ, and the least C."""

    needs: ClassVar = ("phases",)

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return solve(log, known(best), LastPulls(log).phase_widths(given["phases"]))
