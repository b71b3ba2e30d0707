"""For learners that eliminate arms: phased elimination and successive elimination."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.inverse.access import HINTS
from ilb.inverse.auto.specialists.recognise import blocked_phases, estimate, shuffled_phases
from ilb.inverse.auto.specialists.round_robin import fit_round_robin
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class Cuts:
    """Fits θ to which arms were still active, and which had been dropped, at each stage."""

    hints: ClassVar = HINTS

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return estimate((blocked_phases, fit_round_robin, shuffled_phases), log, best, given)
