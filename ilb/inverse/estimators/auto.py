"""The estimator to use when the learner is unknown."""

from collections.abc import Callable, Mapping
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

    hints: ClassVar = (*HINTS, "per_session", "passed_later")
    takes_decisions: ClassVar = True

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        return self.fit_unscaled(log, given)(best)

    def fit_unscaled(
        self, log: Decisions, given: Mapping[str, Any]
    ) -> Callable[[BestReward | None], Estimate]:
        """All the work that does not depend on the best reward."""
        hints = Knowledge.of(len(log.features), None, given)
        if len(log.offsets) == 2 and log.sessions == 1 and log.probabilities is None:
            if not isinstance(log, Demonstration):
                log = Demonstration(log.features, log.chosen, log.counts)
            answer = decide(log, hints, self.checks, given.get("passed_later", ()))
        else:
            answer = offers.read(log, bool(given.get("per_session")))
        return lambda best: answer(Knowledge.of(len(log.features), best, given))
