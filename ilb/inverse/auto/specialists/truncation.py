"""A normal distribution cut down by half-spaces, by expectation propagation.

Each constraint `row @ x ≥ bound` is replaced by a normal factor in `row @ x`, its *site*, held as a
precision and a precision-weighted mean (Minka, "Expectation propagation for approximate Bayesian inference").
"""

import math

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints

# A constraint that holds by this many standard deviations changes nothing.
SLACK = 4.5


@njit(cache=True, nogil=True)
def _tail(z: float) -> tuple[float, float]:
    """log Φ(z) and φ(z)/Φ(z)."""
    if z < -20:
        ratio = -z - 1 / z + 2 / z**3
        return -z * z / 2 - math.log(ratio * math.sqrt(2 * math.pi)), ratio
    mass = math.erfc(-z / math.sqrt(2)) / 2
    return math.log(mass), math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / mass


@njit(cache=True, nogil=True)
def sweep(
    mean: Floats, covariance: Floats, rows: Floats, bounds: Floats, blur: Floats, wrong: float, sites: Floats
) -> float:
    """Refit each site once, updating `mean`, `covariance` and `sites` in place.

    A constraint's edge has standard deviation `blur`, and it is void with probability `wrong`. On a first
    sweep, the result approximates the log probability that all constraints hold.
    """
    size = len(mean)
    along = np.empty(size)
    total = 0.0
    for i in range(len(rows)):
        centre, variance = 0.0, 0.0
        for j in range(size):
            value = 0.0
            for k in range(size):
                value += covariance[j, k] * rows[i, k]
            along[j] = value
            variance += value * rows[i, j]
            centre += mean[j] * rows[i, j]
        kept = 1 - sites[i, 0] * variance
        if variance <= 1e-300 or kept <= 1e-12:
            continue
        # The cavity: the distribution without this site.
        own_variance, own_centre = variance / kept, (centre - sites[i, 1] * variance) / kept
        spread = math.sqrt(own_variance + blur[i] ** 2)
        z = (own_centre - bounds[i]) / spread
        if z > SLACK and sites[i, 0] == 0:
            continue
        log_mass, ratio = _tail(z)
        total += log_mass
        if wrong > 0:
            ratio *= 1 - wrong / (wrong + math.exp(log_mass))
        curvature = min(max(ratio * (ratio + z), 0.0), 1 - 1e-6) / spread**2
        precision = curvature / (1 - curvature * own_variance)
        weighted = precision * own_centre + ratio / spread * (1 + precision * own_variance)
        more, pull = precision - sites[i, 0], weighted - sites[i, 1]
        sites[i, 0], sites[i, 1] = precision, weighted
        scale = 1 / (1 + more * variance)
        for j in range(size):
            mean[j] += along[j] * (pull - more * centre) * scale
            step = along[j] * more * scale
            for k in range(size):
                covariance[j, k] -= step * along[k]
    return total


def truncate(
    mean: Floats, covariance: Floats, rows: Floats, bounds: Floats, blur: Floats, wrong: float = 0.0
) -> tuple[Floats, Floats]:
    """The mean and covariance that are left under `rows @ x ≥ bounds`."""
    spread = np.sqrt(np.maximum(np.einsum("ij,ij->i", rows @ covariance, rows), 0) + blur**2)
    z = (rows @ mean - bounds) / np.maximum(spread, 1e-300)
    # Tightest first, so that the result does not depend on the order of the rows.
    order = np.argsort(z)[: max(int((z < 2 * SLACK).sum()), 1)]
    rows, bounds, blur = rows[order], bounds[order], blur[order]
    mean, covariance, sites = mean.copy(), covariance.copy(), np.zeros((len(order), 2))
    for _ in range(6):
        sweep(mean, covariance, rows, bounds, blur, wrong, sites)
    return mean, covariance


@njit(cache=True, nogil=True)
def _closest_rivals(columns: Floats, point: Floats, centre: Floats, distance: Floats, rows: Floats) -> int:
    """Fill `rows` with the unit normals of the faces nearest to `centre`, and zero their `distance`."""
    size, count = columns.shape
    margin = np.zeros(count)
    for j in range(size):
        for b in range(count):
            margin[b] += (point[j] - columns[j, b]) * centre[j]
    for b in range(count):
        margin[b] = margin[b] / distance[b] if distance[b] > 1e-12 else SLACK
    for used in range(len(rows)):
        rival = np.argmin(margin)
        if not margin[rival] < SLACK:
            return used
        for j in range(size):
            rows[used, j] = (point[j] - columns[j, rival]) / distance[rival]
        margin[rival], distance[rival] = SLACK, 0.0
    return len(rows)


@njit(cache=True, nogil=True)
def winning_draws(
    points: Floats, mean: Floats, winners: Ints, counts: Floats, stray: float
) -> tuple[Floats, Floats]:
    """The gradient and curvature in `mean` of the log probability that N(mean, I) picks `winners`.

    A draw picks the row of `points` that scores highest on it. Each winner also has probability `stray` of
    being picked at random.
    """
    count, size = points.shape
    batch = min(size + 2, count - 1)
    gradient, curvature = np.zeros(size), np.zeros((size, size))
    columns = np.ascontiguousarray(points.T)
    rows, zeros = np.empty((3 * batch, size)), np.zeros(3 * batch)
    distance = np.empty(count)
    for w in range(len(winners)):
        point = points[winners[w]]
        distance[:] = 0.0
        for j in range(size):
            for b in range(count):
                distance[b] += (point[j] - columns[j, b]) ** 2
        distance[:] = np.sqrt(distance)
        centre, covariance, sites = mean.copy(), np.eye(size), np.zeros((3 * batch, 2))
        used, log_mass = 0, 0.0
        # Few rivals bound a winner's cone. Take the most threatening, move, and look again.
        for _ in range(3):
            start = used
            used += _closest_rivals(columns, point, centre, distance, rows[used : used + batch])
            new = slice(start, used)
            log_mass += sweep(centre, covariance, rows[new], zeros[new], zeros[new], 0.0, sites[new])
            sweep(centre, covariance, rows[:used], zeros[:used], zeros[:used], 0.0, sites[:used])
        sweep(centre, covariance, rows[:used], zeros[:used], zeros[:used], 0.0, sites[:used])
        mass = math.exp(max(log_mass, -200.0))
        meant = mass / (mass + stray)
        weight = counts[w] * meant
        for j in range(size):
            gradient[j] += weight * (centre[j] - mean[j])
            for k in range(size):
                # Not knowing whether the pick was meant takes information away (Louis's identity).
                lost = (1 - meant) * (centre[j] - mean[j]) * (centre[k] - mean[k])
                curvature[j, k] += weight * ((j == k) - covariance[j, k] - lost)
    return gradient, curvature
