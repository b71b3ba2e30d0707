"""Whether a specialist and the filter tell the same story, and what it costs the intervals if not."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from ilb.inverse.auto import thresholds
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.validation import Validated, refusal
from ilb.inverse.types import Check
from ilb.numerics.arrays import Floats

# The habits that only the filter models.
HABITS = {"forgetting", "head_start", "spells"}
CONFIRMED = Check("agreement", True, "A second, looser model of the learner tells the same story.")


def confirms(found: Validated, specialist: Fit, frame: Frame) -> bool:
    """The checks pass for a plain learner, and its θ is the specialist's as far as the filter can tell."""
    posterior = found.posterior
    slack = thresholds.SUBSAMPLED_SLACK if posterior.subsampled else 1.0
    plain = HABITS.isdisjoint(posterior.fit.free)
    if refusal(found.checks) or not plain or posterior.overdispersion > slack * thresholds.MAX_OVERDISPERSION:
        return False
    return posterior.subsampled or _disagreement(specialist, posterior.as_fit(frame), frame)[1] < 1


def widened(kept: Fit, other: Fit, frame: Frame) -> Fit:
    """The truth may lie half-way to the other fit, as far as chance does not explain the step to it."""
    step, size = _disagreement(kept, other, frame)
    if size <= 1:
        return kept
    covariance = kept.covariance + (1 - 1 / size) * np.outer(step / 2, step / 2)
    return replace(kept, covariance=covariance, refit=None)


def _disagreement(fit: Fit, other: Fit, frame: Frame) -> tuple[Floats, float]:
    """The step from a fit's scores to the other's direction, and its χ² over that of sound fits."""
    centred = frame.points - frame.points.mean(axis=0)
    own, others = centred @ fit.scores, centred @ other.scores
    ratio = np.linalg.norm(own) / max(np.linalg.norm(others), np.finfo(float).tiny)
    step = other.scores * ratio - fit.scores
    # Neither the scale nor a shift of all rewards is compared.
    turns = null_space(np.array([fit.scores, *([] if frame.shift is None else [frame.shift])]))
    if not turns.size:
        return step, 0.0 if own @ others > 0 else np.inf
    both = fit.own_covariance(frame.points) + other.own_covariance(frame.points) * ratio**2
    size = float(step @ turns @ np.linalg.lstsq(turns.T @ both @ turns, step @ turns)[0]) / turns.shape[1]
    indices = fit.learner is other.learner is Kind.LINEAR_INDEX
    return step, size / (thresholds.INDEX_AGREEMENT if indices else thresholds.AGREEMENT)
