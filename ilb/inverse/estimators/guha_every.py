"""The strongest baseline that was found for the eliminated sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.errors import NotApplicable, require
from ilb.inverse.access import known
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class GuhaEvery:
    """Weighted least squares over every arm that outlived phase 1.

    An arm dropped in phase ℓ was between 2·2^−ℓ and 4·2^−ℓ behind the best. Its equation is
    a·θ = μ − `gap`·2^−ℓ, times `growth`^ℓ. docs/inverse-methods.md says how the defaults were tuned.
    """

    needs: ClassVar = ("phases", "eliminated")
    gap: float = 3.0
    growth: float = 2.0

    def __post_init__(self) -> None:
        require(0 < self.gap < np.inf, f"gap must be positive and finite, not {self.gap}")
        require(1 <= self.growth <= 16, f"growth must lie in [1, 16], not {self.growth}")

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        eliminated = given["eliminated"]
        last, active = int(eliminated.max()), eliminated == 0
        if last < 2:
            raise NotApplicable("no arm was eliminated after phase 1")
        phases = np.where(active, last + 1, eliminated)
        gaps = self.gap * 2.0**-phases
        # One active arm is the best. The others are in the middle of the last band, 0 to 2·2^−ℓ.
        gaps[active] = 2.0**-last * (1 - 1 / active.sum())
        # Phase 1 bounds a gap from below only.
        weights = (phases > 1) * self.growth ** (phases - last).astype(float)
        targets = known(best).middle - gaps
        return Estimate(np.linalg.lstsq(log.arms * weights[:, None], targets * weights)[0])
