"""After Agrawal and Goyal, "Thompson sampling for contextual bandits with linear payoffs".

Take a snapshot (V₀, θ̂₀) with best arm l. A draw at distance r from θ̂₀ in V₀ can prefer arm a to l only if
(l − a)·θ̂₀ ≤ r·‖l − a‖₀. So arms are sorted by the r that they need, and a draw scores only those that it
reaches. The pulls are those of scoring every arm in every round.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ilb.inverse.demonstrators.ridge import RidgeLearner
from ilb.inverse.demonstrators.settings import forced_pulls, penalty
from ilb.inverse.environment import Environment, Tape
from ilb.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Thompson(RidgeLearner):
    """Pulls the best arm under a draw from N(θ̂, scale²·V⁻¹).

    The posterior is updated every `batch` rounds, with a fresh draw in each round, and `uniform` is the
    share of rounds in which it pulls a random arm.
    """

    scale: float = 1.0
    ridge: float = 1.0
    batch: int = 1
    uniform: float = 0.0

    @property
    def spread(self) -> float:  # type: ignore[override]
        return self.scale

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        # Cholesky factors and reward moments: as they stand, and as the learner last saw them.
        factors = np.stack([np.sqrt(penalty(arms, self.ridge, free_intercept=False))] * 2)
        moments = np.zeros((2, arms.shape[1]))
        arms = np.array(arms, order="C")

        def kernel(tape: Tape, pulls: Ints) -> None:
            draws = self.scale * rng.standard_normal((len(pulls), arms.shape[1]))
            forced = forced_pulls(rng, len(pulls), len(arms), self.uniform)
            _play(tape, pulls, arms, factors, moments, draws, forced, environment.rounds, self.batch)

        environment._run(kernel, rounds)


@njit(cache=True, nogil=True, error_model="numpy")
def _play(
    tape: Tape,
    pulls: Ints,
    arms: Floats,
    factors: Floats,
    moments: Floats,
    draws: Floats,
    forced: Ints,
    start: int,
    batch: int,
) -> None:
    levels, noise, jump, coins, chances, table = tape
    d, seen = arms.shape[1], int(batch > 1)
    theta, work = np.empty(d), np.empty(d)
    first = 0
    while first < len(pulls):
        stop = min(first + 32 + (start + first) // 10, len(pulls))
        root = factors[seen].copy()
        centre = np.empty(d)
        _draw(root, moments[seen], np.zeros(d), centre)
        order, needed = _by_reach(arms, root, centre)
        columns, scores = np.ascontiguousarray(arms[order].T), np.empty(len(arms))
        for t in range(first, stop):
            if seen and (start + t) % batch == 0:
                factors[1], moments[1] = factors[0], moments[0]
            arm = forced[t]
            if arm < 0:
                _draw(factors[seen], moments[seen], draws[t], theta)
                square = 0.0
                for j in range(d):
                    value = 0.0
                    for k in range(j, d):
                        value += root[k, j] * (theta[k] - centre[k])
                    square += value * value
                reached = np.searchsorted(needed, np.sqrt(square) * (1 + 1e-9), side="right")
                scores[:reached] = 0.0
                for j in range(d):
                    for i in range(reached):
                        scores[i] += theta[j] * columns[j, i]
                arm = order[np.argmax(scores[:reached])]
            pulls[t] = arm
            reward = (
                table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
            )
            for j in range(d):
                moments[0, j] += reward * arms[arm, j]
                work[j] = arms[arm, j]
            _add_outer(factors[0], work)
        first = stop


@njit(cache=True, nogil=True)
def _by_reach(arms: Floats, root: Floats, centre: Floats) -> tuple[Ints, Floats]:
    """The arms in order of the distance from `centre` at which they can first win, and those distances."""
    means, white = arms @ centre, arms @ np.ascontiguousarray(np.linalg.inv(root).T)
    leader = np.argmax(means)
    apart = np.sqrt(((white - white[leader]) ** 2).sum(axis=1))
    needed = (means[leader] - means) / np.maximum(apart, 1e-300)
    order = np.argsort(needed, kind="mergesort")
    return order, needed[order]


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _draw(factor: Floats, moment: Floats, normal: Floats, theta: Floats) -> None:
    """θ = L⁻ᵀ(L⁻¹·moment + normal), for V = LLᵀ."""
    d = len(theta)
    for j in range(d):
        value = moment[j]
        for k in range(j):
            value -= factor[j, k] * theta[k]
        theta[j] = value / factor[j, j]
    for j in range(d - 1, -1, -1):
        value = theta[j] + normal[j]
        for k in range(j + 1, d):
            value -= factor[k, j] * theta[k]
        theta[j] = value / factor[j, j]


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _add_outer(factor: Floats, vector: Floats) -> None:
    """Turn the Cholesky factor of V into that of V + vvᵀ by Givens rotations. Overwrites `vector`."""
    for j in range(len(vector)):
        if vector[j] == 0:
            continue
        length = np.sqrt(factor[j, j] ** 2 + vector[j] ** 2)
        cosine, sine = factor[j, j] / length, vector[j] / length
        factor[j, j] = length
        for k in range(j + 1, len(vector)):
            entry = factor[k, j]
            factor[k, j] = cosine * entry + sine * vector[k]
            vector[k] = cosine * vector[k] - sine * entry
