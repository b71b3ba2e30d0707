"""For randomised learners: Thompson sampling, softmax, inverse-gap weighting and ε-greedy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.inverse.access import HINTS
from ilb.inverse.auto.specialists.recognise import estimate, randomised
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class Choices:
    """Fits θ to how often each arm was chosen as time went on."""

    hints: ClassVar = HINTS

    def __call__(self, log: Demonstration, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return estimate((randomised,), log, best, given)
