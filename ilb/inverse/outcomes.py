"""Which logged outcome a learner pursued: the one whose regression on the features points as θ does."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ilb.inverse.decisions import Decisions
from ilb.inverse.types import Estimate
from ilb.numerics.arrays import Floats

# Directions this near, at a cosine of 0.995, rank candidates alike. It also absorbs a small bias of θ.
SAME = 0.1
# An outcome is named only if it is shown to be this near, at a cosine of 0.9.
NEAR = 0.45
# The chance that an interval misses on each side, and the width of a 90% interval in standard errors.
_TAIL, _WIDTH = 0.05, 3.29
_DRAWS = 2000
_DISTANCES = np.linspace(0, 2, 401)
# The ratios of signal to noise, per round, among which the data choose a regression's prior.
_PRIORS = np.geomspace(1e-6, 1e4, 41)


class Distance(NamedTuple):
    """From 0, if both order the candidates alike, through √2, if they are unrelated, to 2, if opposed."""

    outcome: str
    distance: float
    low: float
    high: float


class Pursuit(NamedTuple):
    # `one` of the outcomes, one of `several`, `none` of them, or `unknown`.
    finding: Literal["one", "several", "none", "unknown"]
    # Those that the finding is about.
    outcomes: list[str]


def distances(log: Decisions, answer: Estimate, outcomes: Mapping[str, Floats]) -> list[Distance]:
    """Nearest first. An outcome has a value for each round, or NaN.

    Features are whitened by how they vary within offers, so their units do not matter. The errors of θ and
    of a regression are taken as independent. For the pursued outcome they are correlated, as the learner saw
    its noise, and that only makes the interval safer.
    """
    if answer.theta is None:
        return [Distance(name, np.nan, np.nan, np.nan) for name in outcomes]
    rng, spread = np.random.default_rng(0), log.features.std(axis=0)
    unit = np.where(spread > 0, spread, 1)
    scales, axes = _principal((log.features - log.features.mean(axis=0)) / unit)
    whiten = axes / scales / unit[:, None]
    scales, axes = _principal(log.centred() / unit)
    metric = axes * scales * unit[:, None]
    chosen = log.features[np.repeat(log.rows, log.counts)] @ whiten

    errors = np.zeros(log.d) if answer.theta_intervals is None else np.ptp(answer.theta_intervals, axis=1)
    theta = _unit(answer.theta @ metric)
    noise = rng.normal(size=(_DRAWS, log.d)) * np.where(np.isfinite(errors), errors, 0) / _WIDTH
    thetas = _unit((answer.theta + noise) @ metric)
    found = []
    for name, values in outcomes.items():
        known = ~np.isnan(values)
        if known.sum() < 3 or not np.ptp(values[known]):
            found.append(Distance(name, np.nan, np.nan, np.nan))
            continue
        mean, draws = _regression(chosen[known], values[known], rng)
        slope, slopes = _unit(mean @ whiten.T @ metric), _unit(draws @ whiten.T @ metric)
        bounds = (
            _interval(slope - theta, (slopes - slope) - (thetas - theta)) if errors.any() else (np.nan,) * 2
        )
        found.append(Distance(name, float(np.linalg.norm(slope - theta)), *bounds))
    return sorted(found, key=lambda row: (np.isnan(row.distance), row.distance))


def pursuit(found: list[Distance]) -> Pursuit:
    """An outcome is ruled out if its interval leaves out 0, and all are if none comes within `SAME`."""
    if not any(row.low >= 0 for row in found):
        return Pursuit("unknown", [])
    if all(row.low > SAME for row in found):
        return Pursuit("none", [])
    first = next((row for row in found if row.low <= SAME), found[0])
    possible = [row.outcome for row in found if row is first or not row.low > 0 or row.distance <= SAME]
    if len(possible) > 1:
        return Pursuit("several", possible)
    return Pursuit("one" if first.high <= NEAR else "unknown", possible)


def _principal(rows: Floats) -> tuple[Floats, Floats]:
    """The standard deviation along each axis on which the rows vary, and those axes as columns."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    kept = variances > 1e-10 * variances.max()
    return np.sqrt(variances[kept]), axes[:, kept]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def _regression(rows: Floats, values: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Bayesian ridge regression with an intercept: the slopes' posterior mean, and draws.

    A learner soon stops trying most directions. The prior, chosen by marginal likelihood, keeps those finite.
    """
    rows, values = rows - rows.mean(axis=0), (values - values.mean()) / values.std()
    sizes, axes = np.linalg.eigh(rows.T @ rows)
    moments, precisions = values @ rows @ axes, np.maximum(sizes, 0) + 1 / _PRIORS[:, None]
    variances = np.maximum(values @ values - (moments**2 / precisions).sum(axis=1), 1e-12) / len(values)
    deviances = len(values) * np.log(variances) + np.log(precisions * _PRIORS[:, None]).sum(axis=1)
    best = deviances.argmin()
    mean, errors = moments / precisions[best], np.sqrt(variances[best] / precisions[best])
    return mean @ axes.T, (mean + errors * rng.normal(size=(_DRAWS, len(mean)))) @ axes.T


def _interval(difference: Floats, errors: Floats) -> tuple[float, float]:
    """The true distances under which errors like these leave the one that was seen likely enough.

    Errors lengthen a short difference, so the low end inverts a test, and can reach 0.
    """
    seen, along = float(np.linalg.norm(difference)), errors @ _unit(difference)
    squares = _DISTANCES[:, None] ** 2 + 2 * _DISTANCES[:, None] * along + (errors**2).sum(axis=1)
    likely = (squares >= seen**2).mean(axis=1) >= _TAIL
    low = _DISTANCES[likely.argmax()] if likely.any() else seen
    return min(float(low), seen), float(np.clip(seen + np.quantile(np.abs(along), 1 - 2 * _TAIL), seen, 2))
