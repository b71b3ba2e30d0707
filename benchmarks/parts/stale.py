"""A control for the claims about rates in T."""

from collections.abc import Mapping
from typing import Any

from ilb import BestReward, Demonstration, Estimate, LpUnified

READ = 10_000


class Stale:
    """`lp_unified` on the first rounds alone, so that it gains nothing from a longer log."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return LpUnified()(log.prefix(min(READ, log.rounds)), best, given)
