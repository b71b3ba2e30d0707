"""A logit that leaves out the rounds in which the learner knew least."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.inverse.estimators.logit import Logit
from ilb.inverse.types import BestReward, Estimate


@dataclass(frozen=True)
class LogitLate:
    """The conditional logit, without the first share `skip` of each session's rounds.

    docs/inverse-methods.md says how the default was tuned.
    """

    takes_decisions: ClassVar = True
    own_units: ClassVar = True
    skip: float = 0.5

    def __post_init__(self) -> None:
        require(0 <= self.skip < 1, f"skip must be at least 0 and below 1, not {self.skip}")

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        lengths = np.add.reduceat(log.counts, np.searchsorted(log.session, np.arange(log.sessions)))
        starts = np.cumsum(lengths) - lengths + (self.skip * lengths).astype(np.int64)
        counts = np.minimum(log.ends - starts[log.session], log.counts)
        late = counts > 0
        later = Decisions(
            log.features,
            log.offsets,
            log.chosen[late],
            offer=log.offer[late],
            counts=counts[late],
            session=log.session[late],
            items=log.items,
        )
        return Logit()(later, best, given)
