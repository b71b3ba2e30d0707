"""An arm's squared norm in the inverse of V = I + Σ aaᵀ, along a sequence of pulls."""

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def last_runs(arm_count: int, pulled: Ints) -> Ints:
    """The index of each arm's last run, or −1."""
    last = np.full(arm_count, -1, dtype=np.int64)
    for run in range(len(pulled)):
        last[pulled[run]] = run
    return last


@njit(cache=True, nogil=True)
def leverage_at_last_pull(arms: Floats, pulled: Ints, counts: Ints) -> Floats:
    """Each arm's squared norm just before its last pull; NaN for an arm that was never pulled.

    Pulls are applied only when a norm is wanted, so a long log costs little more than counting it.
    """
    last = last_runs(len(arms), pulled)
    result = np.full(len(arms), np.nan)
    inverse = np.eye(arms.shape[1])
    scratch = np.empty(arms.shape[1])
    pending = np.zeros(len(arms))
    waiting = np.empty(len(arms), dtype=np.int64)
    size = 0
    for run in range(len(pulled)):
        arm = pulled[run]
        if pending[arm] == 0:
            waiting[size] = arm
            size += 1
        pending[arm] += counts[run]
        if last[arm] != run:
            continue
        for other in waiting[:size]:
            if other != arm:
                _add(inverse, arms[other], pending[other], scratch)
                pending[other] = 0
        before = _add(inverse, arms[arm], pending[arm], scratch)
        result[arm] = before / (1 + (pending[arm] - 1) * before)
        size = 0
    return result


@njit(cache=True, nogil=True)
def _add(inverse: Floats, arm: Floats, count: float, direction: Floats) -> float:
    """Sherman–Morrison for `count` pulls of `arm`. Returns its squared norm before them."""
    direction[:] = 0.0
    for j in range(len(arm)):
        if arm[j] != 0:
            for k in range(len(arm)):
                direction[k] += arm[j] * inverse[j, k]
    before = 0.0
    for j in range(len(arm)):
        before += arm[j] * direction[j]
    shrink = count / (1 + count * before)
    for j in range(len(arm)):
        if direction[j] != 0:
            for k in range(len(arm)):
                inverse[j, k] -= shrink * (direction[j] * direction[k])
    return max(before, 0.0)
