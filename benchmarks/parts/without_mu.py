"""An estimator that is denied the best reward."""

from collections.abc import Mapping
from typing import Any

from ilb import Auto, BestReward, Demonstration, Estimate


class AutoWithoutMu:
    """`auto` on the arms and the pulls alone."""

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return Auto(checks=False)(log, None, {})
