"""90% intervals for a normal θ, its direction and the ranks that it gives."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats

ENDS = (0.05, 0.95)
Z90 = NormalDist().inv_cdf(ENDS[1])
# With this many draws, an end is off by about 4% of the interval's half.
DRAWS = 1000
# Ranks have intervals for at most this many items, as each draw sorts them all.
MAX_RANKED = 5000


def normal(mean: Floats, variances: Floats) -> Floats:
    half = Z90 * np.sqrt(np.maximum(variances, 0))
    return np.column_stack([mean - half, mean + half])


@lru_cache(1)
def _standard(d: int) -> Floats:
    """The same for every log, and in opposite pairs."""
    half = np.random.default_rng(0).standard_normal((DRAWS // 2, d))
    return np.vstack([half, -half]) / np.sqrt(np.mean(half**2, axis=0))


def draws(mean: Floats, covariance: Floats) -> Floats:
    """By the symmetric root of the correlations, so that a change of unit changes no draw's scores."""
    deviations = np.sqrt(np.maximum(np.diag(covariance), 0))
    safe = np.where(deviations > 0, deviations, 1.0)
    values, vectors = np.linalg.eigh(covariance / safe / safe[:, None])
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return mean + _standard(len(mean)) @ (root * deviations)


def unit(vectors: Floats) -> Floats:
    largest = np.abs(vectors).max(axis=-1, keepdims=True)
    vectors = vectors / np.where(largest > 0, largest, 1.0)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1.0)


def direction(theta: Floats, drawn: Floats) -> Floats:
    """For θ at unit length. An entry near ±1 can only fall, so each interval is stretched to hold its own."""
    low, high = np.quantile(unit(drawn), ENDS, axis=0)
    return np.column_stack([np.minimum(low, unit(theta)), np.maximum(high, unit(theta))])


def item_rows(log: Decisions) -> Floats | None:
    """Each item's mean features, with NaN for one never offered.

    None if the log has no items, or too many.
    """
    if len(log.offsets) == 2:
        return log.features if len(log.features) <= MAX_RANKED else None
    if log.items is None or log.items.max() >= MAX_RANKED:
        return None
    counts = np.bincount(log.items)
    sums = np.column_stack([np.bincount(log.items, column) for column in log.features.T])
    return sums / np.where(counts > 0, counts, np.nan)[:, None]


def ranks(items: Floats | None, drawn: Floats) -> Floats | None:
    """Items with the same features share the better rank."""
    if items is None:
        return None
    known = ~np.isnan(items[:, 0])
    rows, back, copies = np.unique(items[known], axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(-drawn @ (rows - rows[0]).T, axis=1)
    places = np.empty_like(order)
    np.put_along_axis(places, order, 1 + np.cumsum(copies[order], axis=1) - copies[order], axis=1)
    result = np.full((len(items), 2), np.nan)
    result[known] = np.quantile(places, ENDS, axis=0, method="nearest").T[back.ravel()]
    return result
