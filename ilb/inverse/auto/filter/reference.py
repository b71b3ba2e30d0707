"""The filter in plain NumPy. Nothing runs it but the test that holds `kernel.run` to it.

The state is z = (θ, m) ~ N(mean, covariance), with the learner's inverse Gram matrix W. The kernel departs
from this only on offers with more than `MAX_CUTS` close rivals.
"""

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import norm

from ilb.inverse.auto.filter.kernel import FAR, MAX_SHRINK, REFERENCE_ROUND, Learner, Start
from ilb.numerics.arrays import Floats

Normal = tuple[Floats, Floats]


def begin(theta: Normal, start: Start) -> Normal:
    """m = Aθ + N(0, N)."""
    lift = np.vstack([np.eye(len(theta[0])), start.known])
    return lift @ theta[0], lift @ theta[1] @ lift.T + block_diag(0 * start.error, start.error)


def cut(state: Normal, row: Floats, offset: float, variance: float) -> tuple[Normal, float]:
    """The two moments that are left given row·z + offset + N(0, variance) > 0, and the chance of that."""
    mean, covariance = state
    deviation = np.sqrt(row @ covariance @ row + variance)
    y, along = (row @ mean + offset) / deviation, covariance @ row / deviation
    hazard = np.exp(norm.logpdf(y) - norm.logcdf(y))
    shrink = min(hazard * (hazard + y), MAX_SHRINK)
    return (mean + hazard * along, covariance - shrink * np.outer(along, along)), norm.cdf(y)


def choose(state: Normal, w: Floats, x: Floats, c: int, learner: Learner) -> tuple[Normal, float]:
    """Row c was taken, so (x_c − x_j)·(m + ξ) + bonus_c − bonus_j + e_c − e_j > 0 for all j, or it lapsed."""
    d, jitter2 = len(w), learner.jitter**2
    bonuses = learner.bonus * np.sqrt(np.sum(x @ w * x, axis=1))
    # The state grows by (ξ, e_c), which all the cuts share.
    mean, covariance = np.pad(state[0], (0, d + 1)), block_diag(state[1], learner.sampling**2 * w, jitter2)
    rows, offsets = np.column_stack([0 * x, x[c] - x, x[c] - x, np.ones(len(x))]), bonuses[c] - bonuses
    margins = (rows @ mean + offsets) / np.sqrt(np.sum(rows @ covariance * rows, axis=1) + jitter2)
    won = 1 - learner.lapse
    for j in np.argsort(margins):
        if j != c and margins[j] < FAR:
            (mean, covariance), chance = cut((mean, covariance), rows[j], offsets[j], jitter2)
            won *= chance
    chance = won + learner.lapse / len(x)
    meant, step = won / chance, mean[: 2 * d] - state[0]
    mixed = meant * covariance[: 2 * d, : 2 * d] + (1 - meant) * (state[1] + meant * np.outer(step, step))
    return (state[0] + meant * step, mixed), chance


def learn(state: Normal, w: Floats, x: Floats, noise: float) -> tuple[Normal, Floats]:
    """m ← m + k·(x·θ + N(0, σ²) − x·m) and W ← W − k·xᵀW, with the gain k = Wx / (1 + xᵀWx)."""
    gain = w @ x / (1 + x @ w @ x)
    into = np.append(0 * gain, gain)
    step = np.eye(len(into)) + np.outer(into, np.append(x, -x))
    covariance = step @ state[1] @ step.T + noise**2 * np.outer(into, into)
    return (step @ state[0], covariance), w - np.outer(gain, x @ w)


def session(offers: Floats, chosen: list[int], learner: Learner, start: Start) -> tuple[Normal, Floats]:
    """θ's posterior and each choice's log chance, for one session of a learner that updates each round."""
    d, w, chances = len(start.variances), start.inverse, []
    state = begin((np.zeros(d), np.diag(start.variances)), start)
    for t, (x, c) in enumerate(zip(offers, chosen, strict=True)):
        age = (learner.head_start + t + 1) / REFERENCE_ROUND
        bonus, jitter = learner.bonus * age**learner.bonus_power, learner.jitter * age**learner.jitter_power
        state, chance = choose(state, w, x, c, learner._replace(bonus=bonus, jitter=jitter))
        (mean, covariance), w = learn(state, w, x[c], learner.noise)
        w = start.inverse / (t + 2) ** learner.decay if learner.decay else w
        w = w + learner.forgetting * age**learner.forgetting_power * np.eye(d)
        state = mean, covariance + np.diag(np.pad(learner.drift * start.variances, (0, d)))
        chances.append(chance)
    return (state[0][:d], state[1][:d, :d]), np.log(chances)
