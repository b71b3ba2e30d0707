"""Drives an algorithm through ask and tell. It draws counts, so a large batch costs no more than a small."""

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.algorithms.base import PacAlgorithm
from ilb.pac.instance import PacInstance
from ilb.pac.oracle import relative

# In large batches, Gaussian noise is drawn on this grid of standard deviations. That discrete Gaussian
# has mean 0 and variance 1 to machine precision, and is 1-sub-Gaussian.
_GRID = np.arange(-18, 19) / 2
_GRID_MASS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
# Rarest first, so that the rounding left over by a multinomial draw goes to the centre.
_ORDER = np.argsort(_GRID_MASS, kind="stable")


def simulate(instance: PacInstance, algorithm: PacAlgorithm, rng: np.random.Generator) -> float:
    """Run the algorithm until it stops, and return its regret against the best policy."""
    possible = np.flatnonzero(instance.context_probabilities)
    contexts, mass, means = (
        x[possible] for x in (instance.contexts, instance.context_probabilities, instance.means)
    )
    lost = -relative(means, instance.best_actions[possible])
    regret = 0.0
    while not algorithm.status.stopped:
        arrivals = rng.multinomial(algorithm.ask(contexts[:0]).size, mass / mass.sum())
        present = np.flatnonzero(arrivals)
        design = algorithm.ask(contexts[present]).probabilities
        pulls = _multinomial(arrivals[present], design, rng)
        rows, actions = np.nonzero(pulls)
        counts, rows = pulls[rows, actions], present[rows]
        regret += float((counts * lost[rows, actions]).sum())
        cells, rewards, times = _rewards(means[rows, actions], counts, instance.noise, rng)
        algorithm.tell(contexts[rows[cells]], actions[cells], rewards, times, exact=True)
    return regret


def _multinomial(counts: Ints, design: Floats, rng: np.random.Generator) -> Ints:
    # NumPy gives what rounding leaves over to the last action, which must not be an impossible one.
    order = np.argsort(design, axis=1, kind="stable")
    ordered = np.take_along_axis(design, order, axis=1)
    pulls = np.empty(design.shape, dtype=np.int64)
    np.put_along_axis(
        pulls, order, rng.multinomial(counts, ordered / ordered.sum(axis=1, keepdims=True)), axis=1
    )
    return pulls


def _rewards(
    means: Floats, counts: Ints, noise: float | None, rng: np.random.Generator
) -> tuple[Ints, Floats, Ints]:
    """For each distinct outcome: the cell it belongs to, its reward, and how often it occurred."""
    if noise is None:
        wins = rng.binomial(counts, means)
        times, rewards = np.column_stack([counts - wins, wins]), np.tile([0.0, 1.0], (len(means), 1))
    elif counts.sum() <= len(_GRID) * len(counts):
        cells = np.repeat(np.arange(len(counts)), counts)
        return cells, rng.normal(means[cells], noise), np.ones(len(cells), dtype=np.int64)
    else:
        times, rewards = rng.multinomial(counts, _GRID_MASS[_ORDER]), means[:, None] + noise * _GRID[_ORDER]
    cells, levels = np.nonzero(times)
    return cells, rewards[cells, levels], times[cells, levels]
