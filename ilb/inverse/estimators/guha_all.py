"""The baseline of Guha et al., made stronger."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.inverse.access import known
from ilb.inverse.estimators.guha import last_large_elimination
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class GuhaAll:
    """Least squares over all the arms that the baseline picks from, with target μ − 3·2^−ℓ."""

    needs: ClassVar = ("phases", "eliminated")

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        phase, arms = last_large_elimination(given["eliminated"], log.d)
        target = np.full(len(arms), known(best).mu - 3 * 2.0**-phase)
        return Estimate(np.linalg.lstsq(log.arms[arms], target)[0])
