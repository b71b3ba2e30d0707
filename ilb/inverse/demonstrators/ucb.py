"""UCB1 (Auer, Cesa-Bianchi and Fischer, "Finite-time analysis of the multiarmed bandit problem")."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ilb.inverse.demonstrators.settings import CheckedSettings, forced_pulls
from ilb.inverse.demonstrators.width import Width
from ilb.inverse.environment import Environment, Tape
from ilb.numerics.arrays import Floats, Ints

WINDOW = 48


@dataclass(frozen=True)
class UCB(CheckedSettings):
    """Ignores the features. Pulls each arm once, then the one with the highest mean plus width.

    `scale` multiplies the width, the learner decides anew every `batch` rounds, and `uniform` is the
    share of the later rounds in which it pulls a random arm.
    """

    scale: float = 1.0
    batch: int = 1
    uniform: float = 0.0

    def play(
        self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator
    ) -> dict[str, Width]:
        width = Width(self.scale, eliminates=False)
        sums = environment.pull_many(np.arange(min(len(arms), rounds)))
        counts, choice = np.ones(len(sums)), np.zeros(1, dtype=np.int64)

        def kernel(tape: Tape, pulls: Ints) -> None:
            start = environment.rounds
            bonus = width(1, np.arange(start, start + len(pulls)))
            forced = forced_pulls(rng, len(pulls), len(arms), self.uniform)
            _play(tape, pulls, counts, sums, bonus, forced, start - len(arms), self.batch, choice)

        environment._run(kernel, rounds - environment.rounds)
        return {"width": width}


@njit(cache=True, nogil=True)
def _play(
    tape: Tape,
    pulls: Ints,
    counts: Floats,
    sums: Floats,
    bonus: Floats,
    forced: Ints,
    start: int,
    batch: int,
    choice: Ints,
) -> None:
    levels, noise, jump, coins, chances, table = tape
    means, widths = sums / counts, 1 / np.sqrt(counts)
    shortlist = np.arange(len(counts))
    for first in range(0, len(pulls), WINDOW):
        stop = min(first + WINDOW, len(pulls))
        if len(counts) > 2 * WINDOW:
            # One of the top WINDOW arms stays unpulled, and its index only grows: nothing below it can win.
            floor = np.partition(means + bonus[first] * widths, len(counts) - WINDOW)[-WINDOW]
            listed = means + bonus[stop - 1] * widths >= floor
            listed[np.maximum(forced[first:stop], 0)] = True
            listed[choice[0]] = True
            shortlist = np.flatnonzero(listed)
        for t in range(first, stop):
            if (start + t) % batch == 0:
                top = -np.inf
                for arm in shortlist:
                    index = means[arm] + bonus[t] * widths[arm]
                    if index > top:
                        top, choice[0] = index, arm
            arm = choice[0] if forced[t] < 0 else forced[t]
            pulls[t] = arm
            counts[arm] += 1
            sums[arm] += (
                table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
            )
            means[arm], widths[arm] = sums[arm] / counts[arm], 1 / np.sqrt(counts[arm])
