"""What a model of a learner is told, and what it finds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto.frame import Frame
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check, Estimate
from ilb.numerics.arrays import Floats

# What the choices show is fitted once. Known rewards then only set the scale.
Answer = Callable[[Knowledge], Estimate]


ADD_INTERCEPT = "Add a feature that is 1 for every arm, and give two known rewards"
DROPPED = Check("learning", True, "Arms are dropped for good, as only a learner would.")


class Kind(StrEnum):
    """The learners that a model can find. A value is what users read, and their scripts match on."""

    PHASED = "phased elimination"
    SUCCESSIVE = "successive elimination"
    LINEAR_INDEX = "a linear upper-confidence-bound learner"
    INDEPENDENT_LINUCB = "LinUCB on independent arms"
    UCB = "an upper-confidence-bound learner"
    THOMPSON = "Thompson sampling"
    SOFTMAX = "a softmax learner"
    FIXED_SOFTMAX = "a softmax at a fixed temperature"
    INVERSE_GAP = "inverse-gap weighting"
    GREEDY = "a greedy learner with uniform exploration"
    STANDING = "a standing preference"
    TOTALS = "a learner that pulls better arms more often"


class Uninformative(NotApplicable):
    """The log is of a known kind, and that kind cannot tell the rewards. No other model need be tried."""


def always(estimate: Estimate) -> Answer:
    return lambda knowledge: estimate


def unidentifiable(reason: str) -> Estimate:
    return Estimate(None, "not_identifiable", reason, diagnostics={"explained": 0.0})


def moved(when: str) -> Check:
    if not when:
        return Check("movement", True, "One θ holds from the first round to the last.")
    advice = "Split the log there, or by user if it mixes several."
    return Check("movement", False, f"Preferences change {when}, or the items on offer do. {advice}")


def passed(checks: Sequence[Check], name: str) -> bool:
    """Whether a check of this name ran and passed."""
    return any(check.name == name and check.passed for check in checks)


def failed(checks: Sequence[Check], name: str) -> bool:
    return any(check.name == name and not check.passed for check in checks)


@dataclass(frozen=True, eq=False)
class Fit:
    """Rewards in the learner's own unit: arm i scores `frame.points[i] @ scores`.

    `covariance` allows for reward noise of `noise` score units, and grows by `noise_covariance` for each
    further unit of noise variance. A `noise` of None means that the log does not show it.
    """

    learner: Kind
    scores: Floats
    covariance: Floats
    explained: float
    noise: float | None = None
    noise_covariance: Floats | None = None
    # Reward per unit of score at an exploration scale of 1, and the relative standard error of that.
    unit: float | None = None
    unit_error: float = 0.02
    unit_meaning: str = "a factor on the posterior's standard deviation"
    # The best arm's score, where the learner measured gaps from it.
    best_score: float | None = None
    # Why the scores give an order but no distances, if so.
    caveat: str = ""
    # True if the learner kept a mean for each arm, though the arms have features.
    ignores_features: bool = False
    # The typical chance that the model gave to each switch of arm.
    switch_chance: float = 0.0
    # The same model fitted again, told the reward noise in score units.
    refit: Callable[[float], "Fit"] | None = None
    # The tests that it has been put to.
    checks: tuple[Check, ...] = ()
    # For the user to read. Nothing depends on them.
    diagnostics: Mapping[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.learner.value + " that ignores the features" * self.ignores_features

    @property
    def eliminates(self) -> bool:
        return self.learner in (Kind.PHASED, Kind.SUCCESSIVE)

    def direction(self, frame: Frame) -> Floats:
        theta = frame.to_theta @ self.scores
        return theta / (math.hypot(*theta) or 1.0)

    def own_noise(self, points: Floats) -> float:
        return default_noise(points @ self.scores) if self.noise is None else self.noise

    def own_covariance(self, points: Floats) -> Floats:
        return self.covariance_at(self.own_noise(points))

    def vagueness(self, points: Floats) -> float:
        """The expected error of the arms' scores, over their spread."""
        centred = points - points.mean(axis=0)
        variance = np.sum(centred @ self.own_covariance(points) * centred)
        return float(np.sqrt(variance / np.sum((centred @ self.scores) ** 2)))

    def covariance_at(self, noise: float) -> Floats:
        extra = noise**2 - (self.noise or 0.0) ** 2
        if self.noise_covariance is None or extra <= 0:
            return self.covariance
        return self.covariance + extra * self.noise_covariance


def default_noise(rewards: Floats) -> float:
    """The noise level assumed when neither the user nor the log gives one: a quarter of the range."""
    return float(np.ptp(rewards)) / 4
