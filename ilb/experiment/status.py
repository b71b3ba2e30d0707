"""Where an experiment stands, as figures and in words."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ilb.display.tables import text_table
from ilb.display.text import visible
from ilb.errors import option


class PolicyValue(NamedTuple):
    policy: str
    value: float | None
    low: float
    high: float


@dataclass(frozen=True)
class ExperimentStatus:
    """With probability 1 − `delta`, at every reading, `leader` is within `epsilon` of the best policy.

    `covers` says for which users. docs/experiments.md describes the other fields.
    """

    leader: str
    epsilon: float
    stopped: bool
    reason: str
    samples: int
    samples_to_go: int | None
    policies: list[PolicyValue]
    goal: float
    delta: float
    missing: int = 0
    waiting: int = 0
    current: str | None = None
    lead: float | None = None
    least_lead: float | None = None
    runner_up: str | None = None
    runner_up_lead: float | None = None
    runner_up_least_lead: float | None = None
    history: int = 0
    withheld: str = ""
    withdrawn: str | None = None
    covers: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"policies": [policy._asdict() for policy in self.policies]}

    def sentences(self) -> list[str]:
        said = [self._headline()]
        if self.samples and self.current == self.leader:
            said.append("It is the current policy.")
        if self.current == self.runner_up:
            said.append(_lead(self.lead, self.least_lead, "the runner-up and current policy", self.current))
        else:
            said.append(
                _lead(self.runner_up_lead, self.runner_up_least_lead, "the runner-up", self.runner_up)
            )
            said.append(_lead(self.lead, self.least_lead, "the current policy", self.current))
        if self.withdrawn is not None:
            said.insert(0, f"The earlier certificate for {visible(self.withdrawn)} is withdrawn.")
        said += [self.covers, self.withheld]
        if self.history:
            said.append(f"{self.history:,} rows of history guide the design, and certify nothing.")
        if self.samples_to_go:
            rounded = float(f"{self.samples_to_go:.2g}")
            said.append(f"About {rounded:,.0f} more outcomes are needed, if the estimates hold.")
        if self.missing:
            waiting = f", and {self.waiting:,} recorded ones wait for them" * bool(self.waiting)
            said.append(
                f"{self.missing:,} outcomes are missing{waiting}. Record them when they come, give up on them"
                f" with {option('close')}, or cancel an assignment that was never served."
            )
        elif not self.samples and self.policies:
            said.append("Next, assign actions to a table of users, and record their outcomes.")
        return [sentence for sentence in said if sentence]

    def _headline(self) -> str:
        leader, sure = visible(self.leader), f"{100 * (1 - self.delta):.10g}% confidence"
        if not self.samples:
            goal = f"a policy within {self.goal:g} of the best" if self.goal else "the best policy"
            return f"No outcome has been scored yet. The goal is {goal}, with {sure}."
        if self.stopped:
            near = f"within {self.epsilon:.3g} of the best policy" if self.epsilon else "the best policy"
            return f"Certified: {leader} is {near}, with {sure}, after {self.samples:,} outcomes."
        return (
            f"Not certified yet: {leader} leads after {self.samples:,} outcomes. With {sure} it"
            f" is within {self.epsilon:.3g} of the best policy, and the goal is {self.goal:g}."
        )

    def ranked(self) -> list[PolicyValue]:
        return sorted(self.policies, key=lambda policy: -(policy.value or 0))

    def cells(self) -> dict[str, list[str]]:
        ranked = self.ranked()
        # The same decimals in every cell: three digits of the narrowest interval.
        narrowest = min((policy.high - policy.low for policy in ranked), default=0) or 1
        form = f",.{max(0, 2 - math.floor(math.log10(narrowest)))}f"
        return {
            "policy": [policy.policy for policy in ranked],
            "value": ["" if policy.value is None else f"{policy.value:{form}}" for policy in ranked],
            "low": [f"{policy.low:{form}}" for policy in ranked],
            "high": [f"{policy.high:{form}}" for policy in ranked],
        }

    def __str__(self) -> str:
        table = ["", *text_table(self.cells(), left=["policy"])] if self.policies else []
        return "\n".join([*self.sentences(), *table])


def _lead(lead: float | None, least: float | None, role: str, rival: str | None) -> str:
    if lead is None or least is None:
        return ""
    bound = f"The lead is at least {least:.3g}" if least >= 0 else f"It may yet earn up to {-least:.3g} less"
    return f"It earns about {lead:.3g} more per user than {role}, {visible(rival or '')}. {bound}."
