"""The most probable settings of a model, by Newton steps on the outer product of the rounds' scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ilb.inverse.auto.filter.model import Model, Pass, Track
from ilb.numerics.arrays import Floats


class Prior(NamedTuple):
    """A setting is normal on the scale that `to` leads to, and `back` from."""

    to: Callable[[float], float]
    back: Callable[[float], float]
    mean: float
    deviation: float


def _linear(mean: float, deviation: float) -> Prior:
    return Prior(float, float, mean, deviation)


def _positive(median: float, deviation: float) -> Prior:
    return Prior(math.log, math.exp, math.log(median), deviation)


def _chance(median: float, deviation: float) -> Prior:
    return Prior(logit, expit, logit(median), deviation)


# Scores have a standard deviation of about 1. Each prior spans the settings in use, and little rests on it.
PRIORS = {
    # Linear near zero, where a greedy learner is, and logarithmic for the large bonuses of theory.
    "bonus": Prior(math.asinh, math.sinh, 0.0, 2.5),
    "bonus_power": _linear(0.0, 0.1),
    "sampling": _positive(0.3, 3.0),
    "jitter": _positive(0.05, 3.0),
    "jitter_power": _linear(0.0, 0.5),
    "lapse": _chance(0.005, 3.0),
    "lapse_power": _linear(0.0, 1.0),
    "spells": _chance(0.5, 3.0),
    "noise": _positive(1.2, 1.0),
    "forgetting": _positive(1e-4, 4.0),
    "forgetting_power": _linear(-0.5, 0.7),
    "head_start": _positive(100.0, 3.0),
    "drift": _positive(1e-4, 4.0),
    "between": _positive(0.3, 2.0),
}
# The logarithm of the ridge: its mean over the columns, and each column's distance from that.
RIDGE, RIDGE_SPREAD = 2.0, 2.0
# Steps and differences are on the priors' scales. No step is longer than LONGEST or 1.5 prior deviations.
DIFFERENCE, LONGEST = 1e-3, 2.0
# No setting goes further from its prior's mean than this many deviations, which keeps the filter finite.
FURTHEST = 4.0
# A step that gains less log chance than this ends the climb: it moved under one standard error.
SETTLED = 0.3


@dataclass(frozen=True, eq=False)
class Fitted:
    """`free` names the settings that were fitted, with "ridge" for the common one and "ridges" for all."""

    model: Model
    free: tuple[str, ...]
    found: Pass
    # The log chance of the choices, plus the log prior of the settings less its peak.
    log_posterior: float
    # From the last step: the settings' covariance, and the slope of θ's mean along each.
    settings_covariance: Floats
    slopes: Floats

    def covariance(self, unit: str | None = None) -> Floats:
        """What uncertainty in the settings adds to θ's covariance, with θ measured in the setting `unit`."""
        slopes = self.slopes.copy()
        if unit is not None:
            prior, value = PRIORS[unit], getattr(self.model.learner, unit)
            growth = math.log(prior.back(prior.to(value) + DIFFERENCE) / value) / DIFFERENCE
            slopes[self.free.index(unit)] -= growth * self.found.mean
        return slopes.T @ self.settings_covariance @ slopes


class _Chart:
    """A model's free settings as a vector: the named ones in their order, and then each column's ridge."""

    def __init__(self, model: Model, free: Sequence[str]) -> None:
        self.model, self.names = model, [name for name in free if name in PRIORS]
        self.free = (*self.names, *(name for name in ("ridge", "ridges") if name in free))
        self.logs = np.log(model.ridge[model.used])
        priors = [PRIORS[name] for name in self.names]
        rows = [
            (p.to(getattr(model.learner, n)), p.mean, p.deviation)
            for n, p in zip(self.names, priors, strict=True)
        ]
        if "ridge" in free:
            rows.append((self.logs.mean(), 0.0, RIDGE))
        if "ridges" in free:
            rows += [(value, 0.0, RIDGE_SPREAD) for value in self.logs - self.logs.mean()]
        self.point, self.means, self.deviations = np.array(rows).T

    def at(self, point: Floats) -> Model:
        settings = {name: PRIORS[name].back(value) for name, value in zip(self.names, point, strict=False)}
        model, rest = self.model.but(**settings), point[len(self.names) :]
        if not len(rest):
            return model
        own = rest[1:] if len(rest) > 1 else self.logs - self.logs.mean()
        return model.with_ridge(model.used, np.exp(rest[0] + own))

    def log_prior(self, point: Floats) -> float:
        return -0.5 * float(np.sum(((point - self.means) / self.deviations) ** 2))


def climb(track: Track, model: Model, free: Sequence[str], steps: int) -> Fitted:
    chart = _Chart(model, free)
    point, deviations = chart.point, chart.deviations
    low, high = chart.means - FURTHEST * deviations, chart.means + FURTHEST * deviations
    found = track.filter(model)
    log_posterior = found.total + chart.log_prior(point)
    covariance, slopes = np.diag(deviations**2), np.zeros((len(point), track.d))

    def tried(step: Floats) -> tuple[float, Floats, Pass]:
        moved = np.clip(point + np.clip(step, -longest, longest), low, high)
        there = track.filter(chart.at(moved))
        return there.total + chart.log_prior(moved), moved, there

    longest = np.minimum(LONGEST, 1.5 * deviations)
    for _ in range(steps if math.isfinite(log_posterior) else 0):
        near = [track.filter(chart.at(point + nudge)) for nudge in DIFFERENCE * np.eye(len(point))]
        if not all(math.isfinite(there.total) for there in near):
            break
        scores = np.array([there.log_chances - found.log_chances for there in near]) / DIFFERENCE
        slopes = np.array([there.mean - found.mean for there in near]) / DIFFERENCE
        information = scores @ scores.T + np.diag(deviations**-2)
        covariance = np.linalg.inv(information)
        gradient = scores.sum(axis=1) - (point - chart.means) / deviations**2
        # The damping keeps a setting that hardly matters from using up the step.
        step = np.linalg.solve(information + np.diag(longest**-2), gradient)
        best = _along(tried, step, log_posterior)
        gain = best[0] - log_posterior
        if gain > 0:
            log_posterior, point, found = best
        if gain < SETTLED:
            break
    return Fitted(chart.at(point), chart.free, found, log_posterior, covariance, slopes)


def _along(
    tried: Callable[[Floats], tuple[float, Floats, Pass]], step: Floats, log_posterior: float
) -> tuple[float, Floats, Pass]:
    """Double a step that gains while that gains more, and shorten one that loses until it gains."""
    best = tried(step)
    factor = 2.0 if best[0] > log_posterior else 1 / 3
    for power in range(1, 4):
        other = tried(step * factor**power)
        if other[0] > best[0]:
            best = other
        if best is not other if factor > 1 else best[0] > log_posterior:
            break
    return best
