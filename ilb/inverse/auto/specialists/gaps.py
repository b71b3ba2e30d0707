"""What the learners that keep a separate mean for each arm have in common: a gap for each arm."""

from dataclasses import replace

import numpy as np
from numba import njit
from scipy.special import chdtrc

from ilb.inverse.auto.curvature import curved
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.thresholds import MIN_EFFECT, RESIDUAL_LEVEL
from ilb.numerics.arrays import Floats, Ints


def from_gaps(
    frame: Frame,
    learner: Kind,
    gaps: Floats,
    variances: Floats,
    per_noise: Floats,
    noise: float | None,
    explained: float,
) -> Fit:
    variances = variances + (noise or 0.0) ** 2 * per_noise
    if frame.independent:
        return Fit(learner, -gaps, np.diag(variances), explained, noise, np.diag(per_noise))
    fit = regress(frame, learner, gaps, variances, per_noise, noise)
    return replace(fit, explained=explained * fit.explained, ignores_features=True)


def regress(
    frame: Frame, learner: Kind, gaps: Floats, variances: Floats, per_noise: Floats, noise: float | None
) -> Fit:
    """Weighted least squares of minus the gaps on the features and a constant."""
    seen = np.isfinite(variances)
    total = variances[seen] + (np.ptp(gaps) / 4 if noise is None else 0) ** 2 * per_noise[seen]
    weights = 1 / (total + 0.01 * np.median(total) + 1e-300)
    points, gaps = (part[seen] - weights @ part[seen] / weights.sum() for part in (frame.points, gaps))
    solver = np.linalg.pinv(points.T * weights @ points, 1e-10, hermitian=True) @ points.T * weights
    scores = -solver @ gaps
    misfit = weights @ (points @ scores + gaps) ** 2
    excess = max(misfit / max(len(gaps) - frame.rank - 1, 1) - 1, 0.0)
    covariance = solver * (variances[seen] + excess * total) @ solver.T
    explained = 1 - misfit / max(weights @ gaps**2, 1e-300)
    fit = Fit(learner, scores, covariance, explained, noise, solver * per_noise[seen] @ solver.T)
    if (freedom := len(gaps) - frame.rank - 1) < 1:
        return fit
    large = misfit - freedom > MIN_EFFECT**2 * (weights @ gaps**2)
    return replace(fit, checks=(curved(large and chdtrc(freedom, misfit) < RESIDUAL_LEVEL),))


def last_choices(frame: Frame, rate: float) -> Floats:
    """For each arm's last pull before it slows to `rate`: the round, its pulls, and the leader's."""
    return _scan(frame.pulled, frame.log.counts, frame.size, frame.leader, rate)


@njit(cache=True, nogil=True)
def _scan(pulled: Ints, counts: Ints, size: int, leader: int, rate: float) -> Floats:
    found, pulls, peaks = np.zeros((3, size)), np.zeros(size), np.full(size, -np.inf)
    now = 0.0
    for run in range(len(pulled)):
        arm = pulled[run]
        now += counts[run]
        pulls[arm] += counts[run]
        # This peaks when the arm's pulls slow to `rate`.
        ahead = pulls[arm] - rate * now
        if ahead > peaks[arm]:
            peaks[arm] = ahead
            found[0, arm], found[1, arm], found[2, arm] = now, pulls[arm], pulls[leader]
    return found
