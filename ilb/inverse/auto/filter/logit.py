"""The conditional logit: a candidate is chosen with a chance proportional to exp(x·θ)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from ilb.inverse.auto.filter.space import Space, centred
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

# Newton's method converges in about 10 steps if a maximum exists. If none does, its steps never shrink.
MAX_STEPS = 40
SETTLED = 1e-6
HALVINGS = 30
# With less curvature than this in some direction, the choices are separable along it.
FLAT = 1e-7
# The prior's deviation, in log odds per standard deviation of a direction's scores. It is the weak default
# of Gelman, Jakulin, Pittau and Su, "A weakly informative default prior distribution".
PRIOR = 2.5
# With fewer clusters than this, the usual rule of thumb, a sandwich is not to be trusted.
FEW_SESSIONS = 20


@dataclass(frozen=True, eq=False)
class LogitFit:
    """In standard coordinates."""

    mean: Floats
    covariance: Floats
    # No maximum exists, so this is the most probable θ under a weak prior.
    separable: bool
    log_likelihood: float
    # The log chance of the choices with θ unknown, which compares with a filter's.
    evidence: float


class _Block(NamedTuple):
    rows: Floats
    starts: Ints
    sizes: Ints
    # How often each row was chosen, and each offer made.
    taken: Floats
    shown: Floats


def fit_logit(log: Decisions, space: Space) -> LogitFit:
    blocks = []
    for offers, sizes, rows in centred(log, space.factors):
        first, starts = log.offsets[offers][0], np.cumsum(sizes) - sizes
        taken = log.totals[first : first + len(rows)].astype(float)
        rows = np.ascontiguousarray(space.whitening.T @ rows.T)
        blocks.append(_Block(rows, starts, sizes, taken, np.add.reduceat(taken, starts)))
    point, likelihood, curvature, found = _newton(blocks, 0.0)
    if not found:
        point, likelihood, curvature, _ = _newton(blocks, PRIOR**-2)
    # Laplace's approximation, under a prior as wide as the fitted scores.
    variance = max(float(point @ point) / len(point), PRIOR**-2)
    cost = np.linalg.slogdet(np.eye(len(point)) + variance * curvature)[1] + point @ point / variance
    covariance = space.whitening @ np.linalg.solve(curvature, space.whitening.T)
    return LogitFit(space.whitening @ point, covariance, not found, likelihood, likelihood - cost / 2)


def clustered(log: Decisions, space: Space, fit: LogitFit) -> Floats:
    """θ's covariance if a session's choices are not independent, by Liang and Zeger's sandwich."""
    if log.sessions == 1 or fit.separable:
        return fit.covariance
    scores, sizes = log.features @ (space.factors * fit.mean), np.diff(log.offsets)
    weights = np.exp(scores - np.repeat(np.maximum.reduceat(scores, log.offsets[:-1]), sizes))
    expected = np.add.reduceat(log.features * weights[:, None], log.offsets[:-1])
    expected /= np.add.reduceat(weights, log.offsets[:-1])[:, None]
    residuals = (log.features[log.rows] - expected[log.offer]) * log.counts[:, None] * space.factors
    sums = np.add.reduceat(residuals, np.flatnonzero(np.diff(log.session, prepend=-1))) @ fit.covariance
    sandwich = sums.T @ sums
    if log.sessions >= FEW_SESSIONS:
        return sandwich
    # From a few sessions it can be far too small, so it stays above the plain covariance in each direction.
    plain, own = (space.basis.T @ matrix @ space.basis for matrix in (fit.covariance, sandwich))
    values, vectors = eigh(own, plain)
    root = space.basis @ plain @ vectors
    return root * np.maximum(values, 1) @ root.T


def _newton(blocks: list[_Block], precision: float) -> tuple[Floats, float, Floats, bool]:
    """The highest point, its log likelihood and its curvature, and whether there is such a point."""
    point = np.zeros(len(blocks[0].rows))
    log_posterior, slope, curvature = _measure(blocks, point, precision)
    found = False
    for _ in range(MAX_STEPS):
        if np.linalg.eigvalsh(curvature)[0] < FLAT:
            break
        step = np.linalg.solve(curvature, slope)
        if found := bool(np.abs(step).max() < SETTLED * max(1.0, np.abs(point).max())):
            point = point + step
            break
        for _ in range(HALVINGS):
            there = _measure(blocks, point + step, precision)
            # Near the top, values differ by rounding alone, and only the slope tells.
            if there[0] >= log_posterior or there[1] @ step >= 0:
                break
            step /= 2
        point, (log_posterior, slope, curvature) = point + step, there
    return point, log_posterior + precision * float(point @ point) / 2, curvature, found


def _measure(blocks: list[_Block], point: Floats, precision: float) -> tuple[float, Floats, Floats]:
    """The log posterior, its gradient, and minus its Hessian."""
    log_posterior, slope = -precision * (point @ point) / 2, -precision * point
    curvature = precision * np.eye(len(point))
    for rows, starts, sizes, taken, shown in blocks:
        scores = point @ rows
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        chances = np.exp(scores)
        sums = np.add.reduceat(chances, starts)
        chances /= np.repeat(sums, sizes)
        apart = rows - np.repeat(np.add.reduceat(rows * chances, starts, axis=1), sizes, axis=1)
        log_posterior += taken @ scores - shown @ np.log(sums)
        slope = slope + apart @ taken
        apart *= np.sqrt(chances * np.repeat(shown, sizes))
        curvature += apart @ apart.T
    return float(log_posterior), slope, curvature
