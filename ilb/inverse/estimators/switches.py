"""For learners that follow an upper confidence bound: LinUCB and UCB."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.inverse.access import HINTS
from ilb.inverse.auto.specialists.index import fit_index
from ilb.inverse.auto.specialists.levels import fit_ucb
from ilb.inverse.auto.specialists.recognise import estimate, linear_index
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class Switches:
    """Fits θ to the rounds in which the learner changed arms, when two indices were level."""

    hints: ClassVar = HINTS

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return estimate((linear_index, fit_ucb, fit_index), log, best, given)
