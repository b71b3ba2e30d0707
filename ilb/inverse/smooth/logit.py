"""A logit with a share of random choices, fitted to a `Sample` under a normal prior.

With utilities u = columns·w, arm a is chosen with chance m(a) = (1 − ε)·softmax(u)(a) + ε/K. Given that the
move was kept, its chance is in proportion to q(a)·m(a), where q is the chance of keeping.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ilb.inverse.smooth.sample import Sample
from ilb.numerics.arrays import Floats, Ints

# The prior of ε's log odds: about 1 in 400, and within two standard deviations of 1 in 2.
RANDOM_MEAN, RANDOM_SD = -6.0, 3.0
# Fisher scoring ends once a step promises a gain in log posterior below half of this.
TOLERANCE = 0.1
MAX_STEPS, MAX_HALVINGS = 30, 12


class Laplace(NamedTuple):
    """The normal approximation to the posterior of w and, last, of ε's log odds."""

    mode: Floats
    precision: Floats
    log_evidence: float


def fit_logit(sample: Sample, columns: Floats, deviations: Floats, start: Floats | None = None) -> Laplace:
    """`columns` has the shape (rounds, arms, weights), and `deviations` are the weights' prior ones."""
    centre, prior = (
        np.append(np.zeros(len(deviations)), RANDOM_MEAN),
        np.append(deviations, RANDOM_SD) ** -2.0,
    )
    taken, arms = (np.arange(len(sample.chosen)), sample.chosen), columns.shape[1]
    # With a column of zeros in the place of ε.
    padded = np.pad(columns, ((0, 0), (0, 0), (0, 1)))

    def evaluate(point: Floats) -> tuple[float, Floats, Floats, Floats]:
        deliberate, share = softmax(padded @ point, axis=1), expit(point[-1])
        mixed = (1 - share) * deliberate + share / arms
        kept = mixed * sample.chances
        kept /= kept.sum(axis=1, keepdims=True)
        return np.log(kept[taken]).sum() - prior @ (point - centre) ** 2 / 2, deliberate, mixed, kept

    point = centre if start is None else start
    state = evaluate(point)
    for _ in range(MAX_STEPS):
        log_posterior, deliberate, mixed, kept = state
        gradient, information = _derivatives(padded, taken, expit(point[-1]), deliberate, mixed, kept)
        gradient, precision = gradient - prior * (point - centre), information + np.diag(prior)
        step = np.linalg.solve(precision, gradient)
        if gradient @ step < TOLERANCE:
            break
        # No further than one prior deviation at a time, so that ε cannot underflow.
        step /= max(1.0, abs(step[-1]) / RANDOM_SD)
        for _ in range(MAX_HALVINGS):
            if (state := evaluate(point + step))[0] > log_posterior:
                break
            step /= 2
        else:
            break
        point, gain, log_posterior = point + step, state[0] - log_posterior, state[0]
        if gain < TOLERANCE / 2:
            break
    return Laplace(
        point, precision, log_posterior + (np.log(prior).sum() - np.linalg.slogdet(precision)[1]) / 2
    )


def _derivatives(
    padded: Floats, taken: tuple[Ints, Ints], share: float, deliberate: Floats, mixed: Floats, kept: Floats
) -> tuple[Floats, Floats]:
    """The log likelihood's gradient and Fisher information.

    With s(a) the gradient of log m(a), a move adds s(chosen) − E s to one, and Cov s to the other, where E
    and Cov are over the arms by their chances given that the move was kept.
    """
    root = np.sqrt(kept)
    # This is s(a) times the root of its chance.
    scaled = padded - deliberate[:, None] @ padded
    scaled *= (root * (1 - share) * deliberate / mixed)[..., None]
    scaled[..., -1] = root * share * (1 - share) * (1 / mixed.shape[1] - deliberate) / mixed
    means, flat = (root[:, None] @ scaled)[:, 0], scaled.reshape(-1, padded.shape[2])
    return np.sum(scaled[taken] / root[taken][:, None] - means, axis=0), flat.T @ flat - means.T @ means
