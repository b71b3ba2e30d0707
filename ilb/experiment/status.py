"""Where an experiment stands, as figures and in words."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ilb.display.tables import text_table
from ilb.display.text import visible


class PolicyValue(NamedTuple):
    policy: str
    value: float | None
    low: float
    high: float


@dataclass(frozen=True)
class ExperimentStatus:
    """With probability 1 − `delta`, at every reading, `leader` is within `epsilon` of the best policy.

    `samples` have been scored. `waiting` outcomes have come, but are not scored until the `missing` ones of
    their assignment, or of an earlier one, do. `lead` is over the `current` policy, and at least
    `least_lead`.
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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"policies": [policy._asdict() for policy in self.policies]}

    def sentences(self) -> list[str]:
        leader, sure = visible(self.leader), f"{100 * (1 - self.delta):.10g}%"
        if not self.samples:
            said = ["No outcome has been scored yet."]
        elif self.stopped:
            near = f"within {self.epsilon:.3g} of the best policy" if self.epsilon else "the best policy"
            said = [
                f"Certified: {leader} is {near}, with {sure} confidence, after {self.samples:,} outcomes."
            ]
        else:
            said = [
                f"Not certified yet: {leader} leads after {self.samples:,}"
                f" outcomes. With {sure} confidence it"
                f" is within {self.epsilon:.3g} of the best policy, and the goal is {self.goal:g}."
            ]
        if self.samples and self.current == self.leader:
            said.append("It is the current policy.")
        elif self.lead is not None and self.least_lead is not None:
            least = self.least_lead
            bound = f"at least {least:.3g}" if least > 0 else f"or up to {-least:.3g} less"
            current = visible(self.current or "")
            said.append(
                f"It earns about {self.lead:.3g} more per user than the current policy, {current} ({bound})."
            )
        if self.samples and not self.stopped and self.samples_to_go is None:
            said.append("The best policies look equal, so only a larger ε can be certified.")
        elif self.samples_to_go:
            rounded = float(f"{self.samples_to_go:.2g}")
            said.append(f"About {rounded:,.0f} more outcomes are needed, if the estimates hold.")
        if self.missing:
            said.append(
                f"{self.missing:,} outcomes are missing, and {self.waiting:,} recorded ones wait for them."
            )
        return said

    def cells(self) -> dict[str, list[str]]:
        return {
            "policy": [policy.policy for policy in self.policies],
            "value": ["" if policy.value is None else f"{policy.value:.4g}" for policy in self.policies],
            "low": [f"{policy.low:.4g}" for policy in self.policies],
            "high": [f"{policy.high:.4g}" for policy in self.policies],
        }

    def __str__(self) -> str:
        table = ["", *text_table(self.cells(), left=["policy"])] if self.policies else []
        return "\n".join([*self.sentences(), *table])
