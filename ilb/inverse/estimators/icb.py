"""Bayesian ICB, from Hüyük, Jarrett and van der Schaar, "Inverse Contextual Bandits".

The agent draws ρ from its belief N(Wb, noise²·W), where W = V⁻¹ and b = Σ x·reward, and chooses by a softmax
of sharpness·x·ρ. EM alternates between sampling the hidden ρ and rewards, and regressing those rewards on x.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba import njit

from ilb.errors import NotApplicable, require
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import BestReward, Estimate
from ilb.numerics.arrays import Floats, Ints

# Of one sweep, in multiplications: 10,000 rounds of 10 candidates with 8 features take about a third of it.
MOST_WORK = 6_000_000


@dataclass(frozen=True)
class Icb:
    """Inverse Contextual Bandits: EM over the hidden rewards of a softmax Thompson sampler."""

    needs: ClassVar = ("rng",)
    takes_decisions: ClassVar = True
    sharpness: float = 20.0
    noise: float = 0.1
    ridge: float = 1.0
    sweeps: int = 2000

    def __post_init__(self) -> None:
        for name in ("sharpness", "noise", "ridge"):
            require(0 < getattr(self, name) < math.inf, f"{name} must be positive and finite")
        require(self.sweeps >= 2, f"sweeps must be at least 2, not {self.sweeps}")

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        sizes = np.diff(log.offsets)[log.offer]
        work = log.d * (log.counts @ (sizes + 2.0 * log.d))
        if work > MOST_WORK:
            raise NotApplicable(
                f"takes about {log.rounds * MOST_WORK / work:,.0f} rounds of this size at most"
            )
        centred = log.centred()
        # Linear discriminants start EM near its end; the authors start from a constant.
        theta = np.linalg.lstsq(centred.T @ centred, log.totals @ centred)[0]
        if not theta.any():
            return Estimate(None, "not_identifiable", "the choices lead their offers in no direction")
        unit = math.sqrt(np.mean(np.sum(log.features**2, axis=1)))
        run = np.repeat(np.arange(len(sizes)), log.counts)
        features, rows, first = log.features / unit, log.rows[run], log.offsets[log.offer[run]]
        fresh = np.diff(log.session[run], prepend=-1) > 0
        theta = _em(
            features, rows, first, sizes[run], fresh, theta / np.linalg.norm(theta),
            np.linalg.pinv(features[rows]), self.sharpness, self.noise, self.ridge, self.sweeps, given["rng"],
        )  # fmt: skip
        return Estimate(
            theta / np.linalg.norm(theta), "ranking_only", "the model's scale is set by its settings"
        )


@njit(cache=True, nogil=True)
def _em(
    features: Floats,
    rows: Ints,
    first: Ints,
    sizes: Ints,
    fresh: np.ndarray,
    theta: Floats,
    regression: Floats,
    sharpness: float,
    noise: float,
    ridge: float,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    """θ, averaged over the second half of the sweeps.

    Given every ρ, the rewards are a Gaussian chain in b. So a backward pass and a forward pass draw them all,
    in time linear in the rounds, where inverting their covariance would take the cube.
    """
    rounds, d = len(rows), len(theta)
    roots, gains = _roots_and_gains(features, rows, fresh, ridge)
    draws, chances, rewards = np.zeros((rounds, d)), np.full(rounds, -np.inf), np.empty(rounds)
    pulls, total = np.zeros(rounds), np.zeros(d)
    moment, white, proposal = np.zeros(d), np.empty(d), np.empty(d)
    for sweep in range(sweeps):
        for t in range(rounds):
            if fresh[t]:
                moment[:] = 0.0
            # Metropolis, with the belief itself as the proposal.
            _draw_belief(roots, t, moment, noise, rng, white, proposal)
            chance = _log_chance(features, rows[t], first[t], sizes[t], proposal, sharpness)
            previous = chances[t]
            if chance - previous > -rng.standard_exponential():
                chances[t] = chance
                for j in range(d):
                    draws[t, j] = proposal[j]
            mean, precision = pulls[t], 1.0
            for j in range(d):
                x = features[rows[t], j]
                mean += x * theta[j] - (gains[t, j] * moment[j] if sweep else 0.0)
                precision += x * gains[t, j] if sweep else 0.0
            rewards[t] = (mean + noise * np.sqrt(precision) * rng.standard_normal()) / precision
            for j in range(d):
                moment[j] += features[rows[t], j] * rewards[t]
        theta = regression @ rewards
        if 2 * sweep >= sweeps:
            total += theta
        _pull_back(features, rows, fresh, gains, draws, theta, pulls)
    return total


@njit(cache=True, nogil=True, inline="always")
def _draw_belief(
    roots: Floats, t: int, moment: Floats, noise: float, rng: np.random.Generator, white: Floats, draw: Floats
) -> None:
    """Put L(Lᵀb + noise·z) in `draw`, for round t's W = LLᵀ."""
    for k in range(len(draw)):
        white[k] = noise * rng.standard_normal()
        for j in range(k, len(draw)):
            white[k] += roots[t, j, k] * moment[j]
    for j in range(len(draw)):
        draw[j] = 0.0
        for k in range(j + 1):
            draw[j] += roots[t, j, k] * white[k]


@njit(cache=True, nogil=True)
def _roots_and_gains(features: Floats, rows: Ints, fresh: np.ndarray, ridge: float) -> tuple[Floats, Floats]:
    """For each round, W's Cholesky factor, and Jx, where J is the precision of b that later draws give."""
    rounds, d = len(rows), features.shape[1]
    roots, gains, matrix = np.empty((rounds, d, d)), np.empty((rounds, d)), np.zeros((d, d))
    for t in range(rounds):
        if fresh[t]:
            matrix = ridge * np.eye(d)
        roots[t] = np.linalg.cholesky(np.linalg.inv(matrix))
        matrix += np.outer(features[rows[t]], features[rows[t]])
    matrix = np.zeros((d, d))
    for t in range(rounds - 1, -1, -1):
        gains[t] = matrix @ features[rows[t]]
        matrix += roots[t] @ roots[t].T - np.outer(gains[t], gains[t]) / (1 + gains[t] @ features[rows[t]])
        if fresh[t]:
            matrix[:] = 0.0
    return roots, gains


@njit(cache=True, nogil=True)
def _pull_back(
    features: Floats,
    rows: Ints,
    fresh: np.ndarray,
    gains: Floats,
    draws: Floats,
    theta: Floats,
    pulls: Floats,
) -> None:
    """Put in `pulls` how far the later draws pull each round's reward."""
    later = np.zeros(len(theta))
    for t in range(len(rows) - 1, -1, -1):
        pull, mean, precision = 0.0, 0.0, 1.0
        for j in range(len(theta)):
            x = features[rows[t], j]
            pull, mean, precision = pull + x * later[j], mean + x * theta[j], precision + x * gains[t, j]
        pulls[t] = pull
        for j in range(len(theta)):
            later[j] = 0.0 if fresh[t] else later[j] + draws[t, j] - gains[t, j] * (mean + pull) / precision


@njit(cache=True, nogil=True, inline="always")
def _log_chance(features: Floats, row: int, first: int, size: int, belief: Floats, sharpness: float) -> float:
    total = 0.0
    for rival in range(first, first + size):
        lead = 0.0
        for j in range(len(belief)):
            lead += (features[rival, j] - features[row, j]) * belief[j]
        # exp overflows just above 709.
        total += np.exp(min(sharpness * lead, 700.0))
    return -np.log(total)
