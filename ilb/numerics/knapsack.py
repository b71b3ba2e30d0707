"""The hardest policy of the trivial class, which is a knapsack problem and not an argmax."""

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def hardest_choices(
    gaps: Floats, variances: Floats, floor: float, level: float, slack: float, count: int
) -> tuple[Ints, float]:
    """Choose an action per context so that Σ variances / max(Σ gaps, floor)² is largest.

    Returns up to `count` choices above `level`, and an upper bound on the maximum that exceeds the larger
    of it and `level` by at most slack · level. It grows the Pareto front of the two sums context by context.
    """
    contexts, actions = gaps.shape
    step = slack * level * floor**2 / contexts
    # Reaching `level` needs Σ variances − rate · Σ gaps ≥ target, for every rate up to 2 · level · floor.
    rates = np.linspace(0, 2 * level * floor, 9)
    targets = level * floor**2 - rates * floor - contexts * step
    rest = np.zeros((contexts + 1, len(rates)))
    for c in range(contexts - 1, -1, -1):
        rest[c] = rest[c + 1] + np.array([(variances[c] - rate * gaps[c]).max() for rate in rates])
    gap, variance, trail = np.zeros(1), np.zeros(1), []
    for c in range(contexts):
        size = len(gap)
        new_gap, new_variance = np.empty(size * actions), np.empty(size * actions)
        origin, cursor, kept = np.empty(size * actions, np.int64), np.zeros(actions, np.int64), 0
        for _ in range(size * actions):
            pick, g = 0, np.inf
            for a in range(actions):
                if cursor[a] < size and gap[cursor[a]] + gaps[c, a] < g:
                    pick, g = a, gap[cursor[a]] + gaps[c, a]
            parent = cursor[pick]
            cursor[pick] += 1
            v = variance[parent] + variances[c, pick]
            useful = kept == 0 or v > new_variance[kept - 1] + step
            useful = useful and v + rest[c + 1, 0] + contexts * step >= level * g * g
            for r in range(len(rates)):
                useful = useful and v - rates[r] * g + rest[c + 1, r] >= targets[r]
            if useful:
                new_gap[kept], new_variance[kept], origin[kept] = g, v, parent * actions + pick
                kept += 1
        gap, variance = new_gap[:kept], new_variance[:kept]
        trail.append(origin[:kept].copy())
    ratios = variance / np.maximum(gap, floor) ** 2
    order = np.argsort(-ratios, kind="mergesort")[: min(count, (ratios > level).sum())]
    choices = np.empty((len(order), contexts), np.int64)
    for j, point in enumerate(order):
        for c in range(contexts - 1, -1, -1):
            point, choices[j, c] = divmod(trail[c][point], actions)
    return choices, (ratios[order[0]] if len(order) else level) + slack * level
