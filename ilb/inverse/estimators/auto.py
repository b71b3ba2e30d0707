"""The estimator to use when the learner is unknown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ilb.inverse.access import HINTS
from ilb.inverse.auto import offers
from ilb.inverse.auto.decide import decide
from ilb.inverse.decisions import Decisions
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import BestReward, Demonstration, Estimate


@dataclass(frozen=True)
class Auto:
    """Tells the kind of learner from the log, tests that model, and answers only if it holds.

    Without `checks`, one run on fixed arms is answered untested, which is faster.
    """

    checks: bool = True

    hints: ClassVar = (*HINTS, "per_session")
    takes_decisions: ClassVar = True

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        knowledge = Knowledge.of(len(log.features), best, given)
        if len(log.offsets) == 2 and log.sessions == 1 and log.probabilities is None:
            run = (
                log if isinstance(log, Demonstration) else Demonstration(log.features, log.chosen, log.counts)
            )
            return decide(run, knowledge, self.checks)(knowledge)
        return offers.read(log, bool(given.get("per_session")))(knowledge)
