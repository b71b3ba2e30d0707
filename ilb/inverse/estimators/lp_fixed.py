"""Algorithm 3 of "Inverse Linear Bandits via Linear Programs"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.errors import require
from ilb.inverse.access import known
from ilb.inverse.programs import LastPulls, solve
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class LpFixed:
    """The LP with the fixed width 8·2^−ℓ for a pull in phase ℓ."""

    needs: ClassVar = ("phases",)
    constant: float = 8.0

    def __post_init__(self) -> None:
        require(0 < self.constant < 1e9, f"constant must be positive and below 1e9, not {self.constant}")

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return solve(log, known(best), LastPulls(log).phase_widths(given["phases"]), self.constant)
