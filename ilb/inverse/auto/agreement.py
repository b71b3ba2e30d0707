"""Whether a specialist and the filter tell the same story, and what it costs the intervals if not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ilb.inverse.auto import thresholds
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import RANK_TOLERANCE, Frame
from ilb.inverse.auto.validation import Validated, refusal
from ilb.inverse.types import Check
from ilb.numerics.arrays import Floats

# The habits that only the filter models.
HABITS = {"forgetting", "head_start", "spells"}
CONFIRMED = Check("agreement", True, "A second, looser model of the learner tells the same story.")


class Disagreement(NamedTuple):
    # From one fit's scores to the other's, once those are multiplied by `ratio` to have the same spread.
    step: Floats
    # Its χ², over that of sound fits.
    size: float
    ratio: float


def confirmed(specialist: Fit, found: Validated, frame: Frame) -> Fit | None:
    """The specialist's answer, if the checks pass for a plain learner and the filter finds the same θ."""
    posterior = found.posterior
    slack = thresholds.SUBSAMPLED_SLACK if posterior.subsampled else 1.0
    plain = posterior.learning and HABITS.isdisjoint(posterior.fit.free) and not refusal(found.checks)
    if not plain or posterior.overdispersion > slack * thresholds.MAX_OVERDISPERSION:
        return None
    own, limit = posterior.as_fit(frame), thresholds.SUBSAMPLED_AGREEMENT if posterior.subsampled else 1.0
    if _disagreement(specialist, own, frame).size < limit:
        return specialist if posterior.subsampled else widened(specialist, own, frame)
    return None


def settle(specialist: Fit | None, found: Validated, frame: Frame) -> Fit:
    """The fit that answers after a search. A filter that read only a sample is too vague to answer."""
    own = found.posterior.as_fit(frame)
    if specialist is None:
        return own
    if found.posterior.subsampled:
        return widened(specialist, own, frame)
    return confirmed(specialist, found, frame) or widened(own, specialist, frame)


def widened(kept: Fit, other: Fit, frame: Frame) -> Fit:
    """The other fit may be the right one: allow for where it is less sure, and for what it does not share."""
    step, size, ratio = _disagreement(kept, other, frame)
    centred = frame.points - frame.points.mean(axis=0)
    # In these coordinates the arms' scores are uncorrelated, and the scale is left out.
    own, root = centred @ kept.scores, np.linalg.qr(centred).R
    turning = np.eye(frame.rank) - np.outer(kept.scores, own @ centred) / (own @ own)
    excess = ratio**2 * other.own_covariance(frame.points) - kept.own_covariance(frame.points)
    values, vectors = np.linalg.eigh(root @ turning @ excess @ turning.T @ root.T)
    back = turning @ np.linalg.pinv(root, RANK_TOLERANCE) @ vectors
    added = back * np.maximum(values, 0) @ back.T + (1 - 1 / max(size, 1)) * np.outer(step, step)
    return _with_more(kept, thresholds.OTHER_WEIGHT * added)


def _with_more(fit: Fit, covariance: Floats) -> Fit:
    refit = fit.refit
    again = refit and (lambda noise: _with_more(refit(noise), covariance))
    return replace(fit, covariance=fit.covariance + covariance, refit=again)


def _disagreement(fit: Fit, other: Fit, frame: Frame) -> Disagreement:
    centred = frame.points - frame.points.mean(axis=0)
    own, others = centred @ fit.scores, centred @ other.scores
    ratio = np.linalg.norm(own) / max(np.linalg.norm(others), np.finfo(float).tiny)
    step = other.scores * ratio - fit.scores
    # Neither the scale nor a shift of all rewards is compared.
    turns = null_space(np.array([fit.scores, *([] if frame.shift is None else [frame.shift])]))
    if not turns.size:
        return Disagreement(step, 0.0 if own @ others > 0 else np.inf, float(ratio))
    both = fit.own_covariance(frame.points) + other.own_covariance(frame.points) * ratio**2
    size = float(step @ turns @ np.linalg.lstsq(turns.T @ both @ turns, step @ turns)[0]) / turns.shape[1]
    indices = fit.learner is other.learner is Kind.LINEAR_INDEX
    usual = thresholds.INDEX_AGREEMENT if indices else thresholds.AGREEMENT
    return Disagreement(step, size / usual, float(ratio))
