"""The baseline of Guo et al., "Learning from an exploring demonstrator", for multi-armed learners."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.access import known
from ilb.inverse.types import BestReward, Demonstration, Estimate
from ilb.numerics.leverage import last_runs


@dataclass(frozen=True)
class Guo:
    """Reads each arm's gap from the demonstrator's confidence width at that arm's last pull.

    The gap is twice the width under elimination, and the width less the best arm's under UCB.
    """

    needs: ClassVar = ("width",)

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        middle = known(best).middle
        if not log.totals.all():
            raise NotApplicable("needs every arm to have been pulled")
        width, leader = given["width"], int(np.argmax(log.totals))
        last = last_runs(len(log.arms), log.pulled)
        rounds = log.ends[last]
        gaps = width(log.totals, rounds)
        if width.eliminates:
            gaps *= 2
        else:
            led = np.cumsum(np.where(log.pulled == leader, log.counts, 0))[last]
            gaps -= width(np.maximum(led, 1), rounds)
        gaps[leader] = 0.0
        return Estimate(np.linalg.lstsq(log.arms, middle - gaps)[0])
