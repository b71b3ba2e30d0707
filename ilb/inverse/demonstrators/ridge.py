"""The loop of every learner that scores an offer by ridge regression on its own rewards.

It keeps θ̂ and a square root S of V⁻¹ = SSᵀ, and updates both in d² steps by Potter's formula, which
stays positive definite however small the ridge is.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from ilb.inverse.demonstrators.settings import CheckedSettings, forced_pulls
from ilb.inverse.environment import Environment, Tape
from ilb.inverse.offers import OfferEnvironment
from ilb.numerics.arrays import Floats, Ints, frozen_floats

# Indices this close, relatively, count as equal and the first candidate wins, so that rounding never decides.
TIE = 1e-12
# The bound on widths only loosens with age, so the rounds between its updates change no pull.
REFRESH = 32


class RidgeLearner(CheckedSettings):
    """Takes the highest x·θ̃ + bonus·‖x‖, where θ̃ ~ N(θ̂, spread²·V⁻¹), or with a `temperature` a softmax.

    It learns from its rewards every `batch` rounds, and picks at random in a share `uniform` of rounds.
    """

    ridge: float
    batch: int
    uniform: float
    temperature: float = 0.0
    spread: float = 0.0

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        kernel = self._kernel(frozen_floats(arms, "arms", 2), len(arms), 0, np.empty(0), rng)
        environment._run(lambda tape, pulls: kernel(tape, pulls, 0), rounds)

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        offers = environment._rows, environment._candidates, environment._candidates
        environment._run(self._kernel(*offers, self._bonus(rounds, environment.d), rng), rounds)

    def _bonus(self, rounds: int, d: int) -> Floats:
        return np.empty(0)

    def _kernel(
        self, rows: Floats, size: int, stride: int, bonus: Floats, rng: np.random.Generator
    ) -> Callable[[Tape, Ints, int], None]:
        d, played = rows.shape[1], 0
        # As they stand, and as the learner last saw them.
        roots, thetas = np.stack([np.eye(d) / np.sqrt(self.ridge)] * 2), np.zeros((2, d))

        def kernel(tape: Tape, pulls: Ints, first: int) -> None:
            nonlocal played
            count = len(pulls)
            draws = self.spread * rng.standard_normal((count if self.spread else 0, d))
            luck = rng.random(count if self.temperature else 0)
            forced = forced_pulls(rng, count, size, self.uniform)
            _play(
                tape, pulls, rows, first, size, stride, roots, thetas, played, self.batch,
                bonus[played : played + count], draws, float(self.temperature), luck, forced,
            )  # fmt: skip
            played += count

        return kernel


@njit(cache=True, nogil=True, error_model="numpy")
def _play(  # noqa: C901, PLR0912 - one compiled loop, whose steps share a dozen scalars
    tape: Tape,
    pulls: Ints,
    rows: Floats,
    first: int,
    size: int,
    stride: int,
    roots: Floats,
    thetas: Floats,
    played: int,
    batch: int,
    bonus: Floats,
    draws: Floats,
    temperature: float,
    luck: Floats,
    forced: Ints,
) -> None:
    levels, noise, jump, coins, chances, table = tape
    d, seen = rows.shape[1], int(batch > 1)
    root, theta, seen_root, seen_theta = roots[0], thetas[0], roots[seen], thetas[seen]
    belief, white, scores, squares = np.empty(d), np.empty(d), np.empty(size), np.empty(size)
    trace = 0.0
    for t in range(len(pulls)):
        if seen and (played + t) % batch == 0:
            for j in range(d):
                seen_theta[j] = theta[j]
                for k in range(d):
                    seen_root[j, k] = root[j, k]
        start, pick = first + t * stride, forced[t]
        if pick < 0:
            for j in range(d):
                belief[j] = seen_theta[j]
                if len(draws):
                    for k in range(d):
                        belief[j] += seen_root[j, k] * draws[t, k]
            top = -np.inf
            for i in range(size):
                score, square = 0.0, 0.0
                for j in range(d):
                    score += belief[j] * rows[start + i, j]
                    square += rows[start + i, j] * rows[start + i, j]
                scores[i], squares[i], top = score, square, max(top, score)
            if len(bonus):
                if t % REFRESH == 0 or trace == 0:
                    trace = (seen_root * seen_root).sum()
                # xᵀV⁻¹x ≤ trace·‖x‖², so most candidates cannot reach the highest mean, and need no width.
                floor, rivals = top - TIE * abs(top), 0
                reach = bonus[t] * bonus[t] * trace * (1 + 1e-9)
                for i in range(size):
                    gap = max(floor - scores[i], 0.0)
                    squares[i] = squares[i] * reach - gap * gap
                    rivals += squares[i] >= 0
                for i in range(size if rivals > 1 else 0):
                    if squares[i] >= 0:
                        scores[i] += bonus[t] * np.sqrt(_whiten(seen_root, rows, start + i, white))
                        top = max(top, scores[i])
            if temperature:
                pick = _softmax(scores, top, temperature, luck[t])
            else:
                pick, least = 0, top - TIE * abs(top)
                for i in range(size - 1, -1, -1):
                    pick = i if scores[i] >= least else pick
        arm = pulls[t] = start + pick
        residual = table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
        for j in range(d):
            residual -= theta[j] * rows[arm, j]
        shrink = 1 / (1 + _whiten(root, rows, arm, white))
        step = 1 / (1 + np.sqrt(shrink))
        for j in range(d):
            gain = 0.0
            for k in range(d):
                gain += root[j, k] * white[k]
            belief[j] = gain * shrink
        for j in range(d):
            theta[j] += belief[j] * residual
            gain = step * belief[j]
            for k in range(d):
                root[j, k] -= gain * white[k]


@njit(cache=True, nogil=True, inline="always")
def _whiten(root: Floats, rows: Floats, row: int, white: Floats) -> float:
    """Put Sᵀx in `white`, and return its square, xᵀV⁻¹x."""
    square = 0.0
    for k in range(len(white)):
        value = 0.0
        for j in range(len(white)):
            value += root[j, k] * rows[row, j]
        white[k] = value
        square += value * value
    return square


@njit(cache=True, nogil=True, error_model="numpy")
def _softmax(scores: Floats, top: float, temperature: float, luck: float) -> int:
    """The candidate at the quantile `luck`. Overwrites `scores`."""
    total = 0.0
    for i in range(len(scores)):
        total += np.exp((scores[i] - top) / temperature)
        scores[i] = total
    return min(int(np.searchsorted(scores, luck * total, side="right")), len(scores) - 1)
