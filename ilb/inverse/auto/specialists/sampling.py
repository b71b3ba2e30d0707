"""Linear Thompson sampling: a choice says that a draw around the estimate fell in that arm's cone.

As in `index`, the estimate is V⁻¹(Gθ + S), and a Kalman filter follows (θ, S), here a window at a time.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ilb.inverse.auto.fit import Fit
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import arms_at, geometric_edges, window_counts
from ilb.inverse.auto.specialists.truncation import winning_draws
from ilb.numerics.arrays import Floats

# The largest rank for which the filter is worth its cubic cost.
MAX_RANK = 40
# The most arms that compete in a window, and the most winners read from an early and from a late window.
RIVALS = 300
WINNERS = (10, 60)
# Reward noise, in units of the posterior's scale, for the first pass.
FIRST_NOISE = 0.3
# The levels of that noise among which the evidence chooses, and the least that a user can state.
NOISES = (0.1, 0.2, 0.35, 0.6, 1.0, 2.0)
LEAST_NOISE = 0.02
# The error that approximating the cones leaves, in the same units.
APPROXIMATION = 0.08


@dataclass(frozen=True, eq=False)
class Window:
    """A window's choices as a normal factor exp(pull·z − z·precision·z/2) in z = `reading` @ (θ, S)."""

    step: Floats
    reading: Floats
    precision: Floats
    pull: Floats


def fit_sampling(frame: Frame, start: Fit, uniform: float) -> Fit:
    """Refine `start`, a fit by the probit link."""
    prior = frame.prior_covariance(start.scores)
    windows = _read(frame, start.scores, prior, uniform)
    inverse = frame.estimate_covariance(frame.totals)

    def fit_at(noise: float) -> tuple[float, Fit]:
        mean, covariance, evidence = np.zeros(2 * frame.rank), block_diag(prior, 0 * prior), 0.0
        for window in windows:
            covariance[frame.rank :, frame.rank :] += noise**2 * window.step
            mean, covariance, gained = _update(mean, covariance, window)
            evidence += gained
        own = slice(frame.rank)
        return evidence, Fit(
            start.learner, mean[own], covariance[own, own] + APPROXIMATION**2 * inverse,
            start.explained, noise, inverse, 1.0, 0.02,
            diagnostics=start.diagnostics,
        )  # fmt: skip

    fit = max(map(fit_at, NOISES), key=lambda pair: pair[0])[1]
    return replace(fit, refit=lambda noise: fit_at(max(noise, LEAST_NOISE))[1])


def _read(frame: Frame, initial: Floats, prior: Floats, uniform: float) -> list[Window]:
    """Linearise each window's likelihood where the earlier windows put the learner's estimate."""
    rank, rounds = frame.rank, frame.log.rounds
    edges = geometric_edges(rounds, 1.25, 4)
    table = window_counts(frame, edges)
    gram, done = np.zeros((rank, rank)), np.zeros((rank, rank))
    mean, covariance = np.append(initial, np.zeros(rank)), block_diag(prior, 0 * prior)
    windows, weight = [], 1 / frame.repeats
    for start, stop, counts in zip(edges[:-1], edges[1:], table, strict=True):
        added = frame.gram(counts)
        middle, gram = gram + added * (stop - start - 1) / (2 * (stop - start)), gram + added
        step, done = middle - done, middle
        covariance[rank:, rank:] += FIRST_NOISE**2 * step
        # In these coordinates a draw is the estimate plus standard normal noise.
        whiten = np.linalg.inv(np.linalg.cholesky(middle + frame.metric))
        reading = np.hstack([whiten @ middle, whiten])
        centre, spread = reading @ mean, reading @ covariance @ reading.T
        root = np.linalg.cholesky(np.eye(rank) + spread)
        unroot = np.linalg.inv(root)
        points, at = frame.points @ (whiten.T @ root), unroot @ centre

        counts = _thinned(frame, counts, start, stop, WINNERS[bool(stop > rounds / 5)])
        rivals = _rivals(points, at, counts)
        winners = np.flatnonzero(counts[rivals])
        gradient, curvature = winning_draws(
            points[rivals], at, winners, counts[rivals][winners], uniform / frame.size
        )
        values, vectors = np.linalg.eigh(curvature)
        gradient, curvature = gradient * weight, vectors * np.maximum(values, 0) @ vectors.T * weight
        precision = unroot.T @ curvature @ unroot
        windows.append(Window(step, reading, precision, precision @ centre + unroot.T @ gradient))
        mean, covariance, _ = _update(mean, covariance, windows[-1])
    return windows


def _thinned(frame: Frame, counts: Floats, start: int, stop: int, most: int) -> Floats:
    """The counts of as many evenly spaced rounds as hold about `most` different arms."""
    size = min(stop - start, 1 << 14)
    while np.count_nonzero(counts) > most:
        rounds = np.linspace(start, stop - 1, size).astype(np.int64)
        counts = np.bincount(arms_at(frame, rounds), minlength=frame.size).astype(float)
        size = int(size * min(0.8, most / np.count_nonzero(counts)))
    return counts


def _rivals(points: Floats, centre: Floats, counts: Floats) -> np.ndarray:
    """The winners, and the arms that a draw is likeliest to prefer to the best one."""
    if len(points) <= RIVALS:
        return np.arange(len(points))
    scores = points @ centre
    best = np.argmax(scores)
    apart = points - points[best]
    needed = (scores[best] - scores) / (np.sqrt(np.einsum("ij,ij->i", apart, apart)) + 1e-300)
    return np.argpartition(np.where(counts > 0, -1, needed), RIVALS)[:RIVALS]


def _update(mean: Floats, covariance: Floats, window: Window) -> tuple[Floats, Floats, float]:
    """The state after a window, and the log of the factor's expectation."""
    shared, centre = covariance @ window.reading.T, window.reading @ mean
    spread = window.reading @ shared
    blend = np.eye(len(centre)) + window.precision @ spread
    gradient = window.pull - window.precision @ centre
    solved = np.linalg.solve(blend, np.column_stack([gradient, window.precision]))
    evidence = (
        centre @ (window.pull + gradient) + gradient @ spread @ solved[:, 0] - np.linalg.slogdet(blend)[1]
    )
    covariance = covariance - shared @ solved[:, 1:] @ shared.T
    return mean + shared @ solved[:, 0], (covariance + covariance.T) / 2, float(evidence) / 2
