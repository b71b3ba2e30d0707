"""From scores in a learner's own unit to rewards, intervals and a verdict."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ilb.inverse.auto.fit import ADD_INTERCEPT, Fit, Kind, passed
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.intervals import Z90, draws, ranks
from ilb.inverse.auto.maximum import soft_maximum
from ilb.inverse.auto.thresholds import MIN_EFFECT, RESIDUAL_LEVEL, SCALE_ERRORS
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Estimate, Verdict
from ilb.numerics.arrays import Floats

# Ranks get intervals for at most this many arms times features, as each of 1,000 draws scores them all.
MAX_RANKED_CELLS = 100_000
# A fit that fails one of these checks gets no scale, for this reason.
UNSURE = {
    "length": "they are too few for more than that",
    "linearity": "they do not show that the rewards are linear",
    "tested": "an untested model gives no scale",
}


@dataclass(frozen=True, eq=False)
class Anchored:
    """φ in units of reward. `rate` is score per unit of reward, and `noise` the level allowed for."""

    mean: Floats
    covariance: Floats
    rate: float
    noise: float
    by_exploration: bool


class _Fact(NamedTuple):
    """`row @ φ + offset = rate · value`."""

    row: Floats
    offset: float
    value: float
    # 1 if adding a constant to every reward moves it, else 0.
    moved: float
    score_variance: float
    reward_variance: float


def anchor(frame: Frame, fit: Fit, knowledge: Knowledge) -> Anchored | None:
    """Scale (and shift) the scores to agree with the known rewards. None if these leave the scale open."""
    unit = (
        fit.unit * knowledge.exploration_scale
        if fit.unit and knowledge.exploration_scale and knowledge.best
        else None
    )
    # Libraries differ in what they call the exploration scale, so known rewards come first.
    for assumed in ([] if fit.caveat else [None]) + ([unit] if unit else []):
        found = _solve(
            frame, fit, knowledge, assumed, fit.own_noise(frame.points), trial=knowledge.noise is not None
        )
        if found and knowledge.noise is not None:
            found = _solve(frame, fit, knowledge, assumed, knowledge.noise * found.rate, trial=False)
        if found:
            return found
    return None


def _solve(
    frame: Frame, fit: Fit, knowledge: Knowledge, unit: float | None, noise: float, trial: bool
) -> Anchored | None:
    """Generalised least squares for the rate and the shift."""
    covariance = fit.covariance_at(noise)
    spread, deviation = float(np.ptp(frame.points @ fit.scores)), float(np.std(frame.points @ fit.scores))
    nothing = np.zeros(frame.rank)
    facts = []
    for known in knowledge.known:
        if known.row is None:
            row, offset, variance = (
                soft_maximum(frame.points, fit.scores, covariance)
                if fit.best_score is None
                else (nothing, fit.best_score, 0.0)
            )
        elif frame.inside[known.row]:
            row, offset, variance = frame.points[frame.inside[: known.row].sum()], 0.0, 0.0
        else:
            continue
        facts.append(_Fact(row, offset, known.middle, 1.0, variance, known.slack**2 / 12))
    if unit:
        facts.append(_Fact(nothing, 1.0, unit, 0.0, fit.unit_error**2, 0.0))
    if not facts or spread == 0:
        return None
    rows, offsets, values, moved, variances, slack = (np.array(part) for part in zip(*facts, strict=True))
    size = np.abs(values).max() or 1.0
    design = np.column_stack([values / size] + ([] if frame.shift is None else [-moved]))
    if np.linalg.matrix_rank(design, tol=1e-9) < design.shape[1]:
        return None

    observed, shared = rows @ fit.scores + offsets, covariance @ rows.T
    rate = 0.0
    for _ in range(2):  # κ is in units of reward, so its weight needs the rate
        floor = (1e-7 * spread) ** 2
        weight = np.linalg.inv(rows @ shared + np.diag(variances + slack * rate**2 + floor))
        solution_covariance = np.linalg.pinv(design.T @ weight @ design, rcond=1e-15)
        solution = solution_covariance @ design.T @ weight @ observed
        rate = solution[0] / size
    gain, misfit = shared @ weight, observed - design @ solution
    # Known rewards that contradict each other are not averaged.
    clash = misfit @ weight @ misfit > chdtri(1, RESIDUAL_LEVEL) and np.ptp(misfit) > MIN_EFFECT * deviation
    if clash or solution[0] <= (0 if trial else SCALE_ERRORS * np.sqrt(solution_covariance[0, 0])):
        return None
    scores = fit.scores - gain @ misfit
    if frame.shift is not None:
        scores = scores + solution[1] * frame.shift
    slope = gain @ design + np.column_stack(
        [-scores / solution[0]] + ([] if frame.shift is None else [frame.shift])
    )
    covariance = covariance - gain @ shared.T + slope @ solution_covariance @ slope.T
    return Anchored(scores / rate, covariance / rate**2, rate, noise / rate, unit is not None)


def conclude(frame: Frame, fit: Fit, knowledge: Knowledge) -> Estimate:
    """The answer to give for a fit. This is the one place that sets the scale."""
    unsure = next((UNSURE[c.name] for c in fit.checks if not c.passed and c.name in UNSURE), "")
    anchored = None if unsure else anchor(frame, fit, knowledge)
    if anchored and knowledge.noise is not None and fit.refit:
        # Only now can the stated noise be put in the learner's own unit.
        fit = replace(fit.refit(anchored.noise * anchored.rate), checks=fit.checks)
        anchored = anchor(frame, fit, knowledge)
    diagnostics = {"explained": float(np.clip(fit.explained, 0, 1)), **fit.diagnostics}
    # A learner is named only where it was seen to learn.
    learner = fit.name if fit.learner is Kind.STANDING or passed(fit.checks, "learning") else ""
    pulls = f"The pulls fit {learner} and give" if learner else "The pulls give"
    rewards = np.full((len(frame.inside), 2), np.nan)
    if anchored:
        theta = frame.to_theta @ anchored.mean
        coefficients = _intervals(frame.to_theta, anchored.mean, anchored.covariance)
        rewards[frame.inside] = _intervals(frame.points, anchored.mean, anchored.covariance)
        if knowledge.best:
            rewards[:, 1] = np.minimum(rewards[:, 1], np.maximum(knowledge.best.high, rewards.mean(axis=1)))
        diagnostics["noise"] = float(anchored.noise)
        reason = f"{pulls} θ; {_source_of_scale(anchored, fit, knowledge)} the scale"
        through_zero = frame.shift is None and len(knowledge.known) < 2 and not anchored.by_exploration
        reason += ", if rewards have no baseline beside the features." if through_zero else "."
    else:
        theta, coefficients = _direction(frame, fit)
        reason = f"{pulls} an order, but {unsure or _why_no_scale(frame, fit, knowledge)}."
    coefficients[np.linalg.norm(frame.unspanned, axis=0) > 1e-6] = np.nan
    if missing := len(frame.unspanned):
        reason += f" The pulls never spanned {missing} of the {frame.log.d} directions"
        outside = int((~frame.inside).sum())
        reason += (
            f", so {outside} arms have no estimate." if outside else ", but no arm's reward depends on that."
        )
    verdict: Verdict = "ok" if anchored else "ranking_only"
    result = Estimate(
        theta, verdict, reason, learner, coefficients, rewards, frame.unspanned, diagnostics, fit.checks
    )
    return result if anchored else replace(result, rank_intervals=_rank_intervals(frame, fit))


def _rank_intervals(frame: Frame, fit: Fit) -> Floats | None:
    if frame.size * frame.rank > MAX_RANKED_CELLS or fit.learner is Kind.TOTALS:
        return None
    bounds = np.full((len(frame.inside), 2), np.nan)
    bounds[frame.inside] = ranks(frame.points, draws(fit.scores, fit.own_covariance(frame.points)))
    return bounds


def _intervals(rows: Floats, mean: Floats, covariance: Floats) -> Floats:
    middle = rows @ mean
    variance = np.maximum(np.einsum("ij,ij->i", rows @ covariance, rows), 0)
    # The margin keeps rounding from excluding a value that is known exactly.
    half = Z90 * np.sqrt(variance) + 1e-9 * np.abs(middle).max()
    return np.column_stack([middle - half, middle + half])


def _direction(frame: Frame, fit: Fit) -> tuple[Floats, Floats]:
    """θ at unit length, with intervals. An intercept is set so that the mean reward is zero, and has none."""
    scores = fit.scores
    if frame.shift is not None:
        scores = scores - (frame.points @ scores).mean() * frame.shift
    theta = frame.to_theta @ scores
    length = math.hypot(*theta) or 1.0
    theta = theta / length
    if frame.shift is not None or fit.caveat:
        return theta, np.full((len(theta), 2), np.nan)
    across = (frame.to_theta - np.outer(theta, theta @ frame.to_theta)) / length
    return theta, theta[:, None] + _intervals(across, scores, fit.own_covariance(frame.points))


def _source_of_scale(anchored: Anchored, fit: Fit, knowledge: Knowledge) -> str:
    if anchored.by_exploration:
        return f"the exploration scale, read as {fit.unit_meaning}, sets"
    if any(known.row is not None for known in knowledge.known):
        return "the known rewards set" if knowledge.best else "the known reward sets"
    return "the best reward sets"


def _why_no_scale(frame: Frame, fit: Fit, knowledge: Knowledge) -> str:
    if fit.caveat:
        return fit.caveat
    if knowledge.best is None:
        return "without the best reward they give no scale"
    if frame.shift is None and len(knowledge.known) > 1:
        return f"the known rewards fit no one scale. Is there a baseline? {ADD_INTERCEPT}"
    if frame.shift is not None:
        cause = "with an intercept or independent arms the best reward fixes a shift, not a scale"
    else:
        cause = (
            "the best reward fixes no scale, as it is zero or the best arm's score is not clearly of its sign"
        )
    unused = ["another arm's reward"] + (["the exploration scale"] if fit.unit else [])
    return f"{cause} ({' or '.join(unused)} would)"
