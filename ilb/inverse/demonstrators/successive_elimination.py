"""Successive elimination, after Even-Dar, Mannor and Mansour, with the same width as `ucb`."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ilb.inverse.demonstrators.settings import CheckedSettings, forced_pulls
from ilb.inverse.demonstrators.width import Width
from ilb.inverse.environment import Environment, Tape
from ilb.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class SuccessiveElimination(CheckedSettings):
    """Ignores the features. Pulls the active arms in turn, then drops those two widths below the best.

    `scale` multiplies the width, and a pass pulls each arm `batch` times. `uniform` is the share of rounds
    given to a random arm, whose reward the learner does not use.
    """

    scale: float = 1.0
    batch: int = 1
    uniform: float = 0.0

    def play(
        self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator
    ) -> dict[str, Width]:
        width = Width(self.scale, eliminates=True)
        active, sums = np.arange(len(arms)), np.zeros(len(arms))
        # The number of active arms, the pulls made in this pass, and the passes finished.
        carried = np.array([len(arms), 0, 0])

        def kernel(tape: Tape, pulls: Ints) -> None:
            bonus = width(1, environment.rounds + 1 + np.arange(len(pulls)))
            forced = forced_pulls(rng, len(pulls), len(arms), self.uniform)
            _play(tape, pulls, active, sums, bonus, forced, self.batch, carried)

        environment._run(kernel, rounds)
        return {"width": width}


@njit(cache=True, nogil=True)
def _play(
    tape: Tape,
    pulls: Ints,
    active: Ints,
    sums: Floats,
    bonus: Floats,
    forced: Ints,
    batch: int,
    carried: Ints,
) -> None:
    levels, noise, jump, coins, chances, table = tape
    size, made, passes = carried[0], carried[1], carried[2]
    for t in range(len(pulls)):
        if forced[t] >= 0:
            pulls[t] = forced[t]
            continue
        arm = pulls[t] = active[made // batch]
        sums[arm] += (
            table[t, arm] if len(table) else levels[arm] + noise[t] + jump * (coins[t] < chances[arm])
        )
        made += 1
        if made < size * batch:
            continue
        made, passes = 0, passes + 1
        top = -np.inf
        for i in range(size):
            top = max(top, sums[active[i]])
        # Two widths, in units of a sum of rewards.
        floor, kept = top - 2 * bonus[t] * np.sqrt(passes * batch), 0
        for i in range(size):
            if sums[active[i]] >= floor:
                active[kept] = active[i]
                kept += 1
        size = kept
    carried[0], carried[1], carried[2] = size, made, passes
