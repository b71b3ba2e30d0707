"""LinUCB: Algorithm 2 of "Inverse Linear Bandits via Linear Programs", with exact screening.

At a snapshot (V₀, θ̂₀) every arm is scored. While ‖θ̂ − θ̂₀‖ in V₀ stays under r, no arm's index can exceed
a·θ̂₀ + (√β + r)·‖a‖₀. So only a shortlist with the highest such bounds is scored each round, until its
winner no longer clears the bounds of the rest. The pulls are those of scoring every arm in every round.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ilb.errors import NotApplicable
from ilb.inverse.demonstrators.ridge import RidgeLearner
from ilb.inverse.demonstrators.settings import forced_pulls, penalty
from ilb.inverse.environment import Environment, Tape
from ilb.numerics.arrays import Floats, Ints

# Indices this close, relatively, count as equal and the lowest arm wins: on a sphere all arms tie at first.
TIE = 1e-12


@dataclass(frozen=True)
class LinUCB(RidgeLearner):
    """Pulls the arm with the highest upper confidence bound.

    `scale` multiplies the bonus, the learner decides anew every `batch` rounds, and `uniform` is the
    share of rounds in which it pulls a random arm.
    """

    delta: float = 0.01
    scale: float = 1.0
    ridge: float = 1.0
    batch: int = 1
    uniform: float = 0.0
    free_intercept: bool = False

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        gram, moment = penalty(arms, self.ridge, self.free_intercept), np.zeros(arms.shape[1])
        if self.free_intercept:
            # Every bonus is infinite until the intercept has been seen once.
            moment += environment.pull(0) * arms[0]
            gram += np.outer(arms[0], arms[0])
        columns = np.array(arms.T, order="C")
        # The ball's radius, the shortlist's size, the longest window, and the arm of the current batch.
        carried = np.array([0.1, 32.0, 16.0, -1.0])

        def kernel(tape: Tape, pulls: Ints) -> None:
            start = environment.rounds
            bonus = self.scale * confidence(np.arange(start, start + len(pulls)) + 1, len(moment), self.delta)
            forced = forced_pulls(rng, len(pulls), len(arms), self.uniform)
            _play(tape, pulls, columns, gram, moment, bonus, forced, start, self.batch, carried)

        environment._run(kernel, rounds - environment.rounds)

    def _bonus(self, rounds: int, d: int) -> Floats:
        if self.free_intercept:
            raise NotApplicable("free_intercept needs fixed arms")
        return self.scale * confidence(np.arange(rounds) + 1, d, self.delta)


def confidence(t: np.ndarray, d: int, delta: float) -> Floats:
    """√βₜ, from line 5 of the algorithm."""
    return np.sqrt(d) + np.sqrt(2 * np.log(1 / delta) + d * np.log1p(t / d))


@njit(cache=True, nogil=True)
def _play(
    tape: Tape,
    pulls: Ints,
    columns: Floats,
    gram: Floats,
    moment: Floats,
    bonus: Floats,
    forced: Ints,
    start: int,
    batch: int,
    carried: Floats,
) -> None:
    d, arm_count = columns.shape
    radius, size, window, choice = carried[0], carried[1], carried[2], int(carried[3])
    white, means, squares = np.empty((d, arm_count)), np.empty(arm_count), np.empty(arm_count)
    scores, counts, sums = np.empty(arm_count), np.zeros(arm_count), np.zeros(arm_count)
    t = 0
    while t < len(pulls):
        # In these coordinates V₀ is the identity.
        root = np.linalg.inv(np.linalg.cholesky(gram))
        np.dot(root, columns, white)
        np.dot(np.dot(root, moment), white, means)
        squares[:] = 0.0
        for j in range(d):
            for i in range(arm_count):
                squares[i] += white[j, i] * white[j, i]
        if choice < 0 or (start + t) % batch == 0:
            choice = _winner(means, squares, bonus[t], scores)[0]

        stop = min(t + int(window), len(pulls))
        for i in range(arm_count):
            scores[i] = means[i] + (bonus[stop - 1] + radius) * np.sqrt(squares[i])
        floor = _floor(scores, int(size))
        shortlist = np.flatnonzero(scores > floor)

        first = t
        t, choice, drift = _window(
            tape, pulls, bonus, forced, white, means, squares, shortlist, counts, sums,
            t, stop, start, batch, choice, floor, radius,
        )  # fmt: skip
        for s in range(first, t):
            arm = pulls[s]
            if counts[arm] > 0:
                for j in range(d):
                    moment[j] += sums[arm] * columns[j, arm]
                    for k in range(d):
                        gram[j, k] += counts[arm] * (columns[j, arm] * columns[k, arm])
                counts[arm], sums[arm] = 0.0, 0.0

        # These only trade snapshots against scoring; no value of theirs changes a pull.
        radius = max(radius * 1.3, 1e-6) if drift > radius else max(radius * 0.85, drift)
        size *= 1.2 if (t - first) * size < arm_count * d else 0.85
        size = min(max(size, 8.0), arm_count)
        window = max(2.0 * (t - first), 0.7 * window, 16.0)
    carried[0], carried[1], carried[2], carried[3] = radius, size, window, choice


@njit(cache=True, nogil=True)
def _floor(bounds: Floats, size: int) -> float:
    """A value that about `size` of the bounds exceed."""
    if 2 * size >= len(bounds):
        return -np.inf
    low, high = bounds.min(), bounds.max()
    for _ in range(40):
        middle = (low + high) / 2
        above = 0
        for i in range(len(bounds)):
            above += bounds[i] > middle
        if above < size:
            high = middle
        else:
            low = middle
            if 4 * above <= 5 * size:
                break
    return low


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _winner(means: Floats, squares: Floats, bonus: float, scores: Floats) -> tuple[int, float]:
    """The first position whose index ties with the highest, and the least index that would tie."""
    for i in range(len(means)):
        scores[i] = means[i] + bonus * np.sqrt(abs(squares[i]))
    top = -np.inf
    for i in range(len(means)):
        top = scores[i] if scores[i] > top else top
    least = top - TIE * abs(top)
    first = len(means)
    for i in range(len(means)):
        first = min(first, i if scores[i] >= least else len(means))
    return first, least


@njit(cache=True, nogil=True, error_model="numpy")
def _window(  # noqa: C901, PLR0912 - one compiled loop, whose steps share a dozen scalars
    tape: Tape,
    pulls: Ints,
    bonus: Floats,
    forced: Ints,
    white: Floats,
    all_means: Floats,
    all_squares: Floats,
    shortlist: Ints,
    counts: Floats,
    sums: Floats,
    t: int,
    stop: int,
    start: int,
    batch: int,
    choice: int,
    floor: float,
    radius: float,
) -> tuple[int, int, float]:
    """Play from round t while the shortlist must hold the winner. Returns the round, choice and drift."""
    d, listed = len(white), len(shortlist)
    points = np.ascontiguousarray(white[:, shortlist])
    means, squares = all_means[shortlist], all_squares[shortlist]
    inverse, shift = np.eye(d), np.zeros(d)
    direction, along, scores = np.empty(d), np.empty(listed), np.empty(listed)
    levels, noise, jump, coins, chances, table = tape
    position = np.searchsorted(shortlist, choice)
    while True:
        arm = choice if forced[t] < 0 else forced[t]
        mean, square, length, overlap, start_drift = all_means[arm], 0.0, 0.0, 0.0, 0.0
        for j in range(d):
            total = 0.0
            for k in range(d):
                total += inverse[j, k] * white[k, arm]
            direction[j] = total
            square += total * white[j, arm]
            mean += shift[j] * white[j, arm]
            length += total * total
            overlap += total * shift[j]
            start_drift += shift[j] * shift[j]
        for i in range(listed):
            along[i] = direction[0] * points[0, i]
        for j in range(1, d):
            for i in range(listed):
                along[i] += direction[j] * points[j, i]

        # Pulls of one arm in a row all move θ̂ and V⁻¹ along one direction, so two scalars hold them.
        moved, narrowed, left = 0.0, 0.0, 1.0
        on_list = position < listed and shortlist[position] == arm
        while True:
            reward = (
                table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
            )
            pulls[t] = arm
            counts[arm] += 1
            sums[arm] += reward
            t += 1
            shrink = 1 / (1 + square * left)
            moved += (reward - mean - moved * square) * shrink * left
            narrowed += shrink * left * left
            left *= shrink
            drift = start_drift + moved * (2 * overlap + moved * length)
            if t == stop or (drift > radius * radius and floor > -np.inf):
                return t, choice, np.sqrt(abs(drift))
            if forced[t] >= 0 or not on_list:
                break
            if batch == 1 or (start + t) % batch == 0:
                own = mean + moved * square + bonus[t] * np.sqrt(square * left)
                least, rivals = own - 1000 * TIE * abs(own), 0
                for i in range(listed):
                    width = np.sqrt(abs(squares[i] - narrowed * along[i] * along[i]))
                    rivals += means[i] + moved * along[i] + bonus[t] * width >= least
                if rivals != 1 or least <= floor:
                    break

        for j in range(d):
            shift[j] += moved * direction[j]
            for k in range(d):
                inverse[j, k] -= narrowed * direction[j] * direction[k]
        for i in range(listed):
            means[i] += moved * along[i]
            squares[i] -= narrowed * along[i] * along[i]
        if batch == 1 or (start + t) % batch == 0:
            position, least = _winner(means, squares, bonus[t], scores)
            if position == listed or least <= floor:
                return t, choice, np.sqrt(abs(drift))
            choice = shortlist[position]
