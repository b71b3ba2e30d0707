"""The stopping rule that `track_and_stop` and `top_two` share."""

import math

import numpy as np
from scipy.special import zeta

from ilb.errors import require
from ilb.numerics.alternatives import Alternatives
from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.base import Outcomes
from ilb.pac.algorithms.cell_means import CellMeans
from ilb.pac.checks import number
from ilb.pac.problem import PacProblem

# Kaufmann and Koolen's Gaussian threshold holds at every λ in (½, 1), so any grid of them will do.
_LAMBDAS = 1 - np.geomspace(1e-4, 0.49, 200)
_G = 2 * _LAMBDAS * (1 - np.log(4 * _LAMBDAS)) + np.log(zeta(2 * _LAMBDAS)) - np.log1p(-_LAMBDAS) / 2


class LikelihoodRatioTest(CellMeans):
    """Stops when all means that put a rival more than ε ahead are too unlikely beside the observed ones."""

    def __init__(self, problem: PacProblem, *, threshold: str = "proved", growth: float = 1.05) -> None:
        super().__init__(problem)
        require(
            threshold in ("proved", "folklore"),
            f"threshold must be proved or folklore, not {threshold!r:.60}",
        )
        self.threshold, self.growth = threshold, number(growth, "growth", 1, 10)
        self.noise = None if problem.noise is None else problem.scaled_noise

    def batch_size(self) -> int:
        return 1 if self.growth == 1 else max(math.ceil((self.growth - 1) * self.samples), self.shape[1])

    def update(self, outcomes: Outcomes) -> None:
        self.tally(outcomes)
        means = self.means()
        values = self.values(means)
        best = int(values.argmax())
        self.leader = int(self.oracle.members[best])
        leads = np.delete(values, best) - values[best] + self._gains(best, means)
        self.certified = float(leads.max()) * self.problem.width

    def estimates(self) -> Floats:
        """The means to plan by. Bounded ones have Jeffreys' prior, so that none is planned for as certain."""
        return (self.totals + 0.5) / (self.counts + 1) if self.noise is None else self.means()

    def alternatives(self, best: int, means: Floats, noise: float | None) -> Alternatives:
        table = self.oracle.table
        return Alternatives(np.delete(table, best, axis=0), table[best], self.known.mass, means, noise)

    def _gains(self, best: int, means: Floats) -> Floats:
        """The most by which each rival's lead over the best can exceed its estimate."""
        if self.threshold == "folklore":
            rivals = self.alternatives(best, means, self.noise)
            level = math.log((1 + math.log(self.samples)) / self.problem.delta)
            return rivals.furthest(self.counts, np.full(rivals.size, level))
        # Bounded rewards are also ½-sub-Gaussian, and that threshold is lower. Each test has half of δ.
        laws = [None, 0.5] if self.noise is None else [self.noise]
        nats = math.log(len(laws) * (len(self.oracle.members) - 1) / self.problem.delta)
        logs, gains = np.log(np.maximum(self.counts, 1)), []
        for noise in laws:
            rivals = self.alternatives(best, means, noise)
            sizes, size = np.unique(rivals.sums(np.ones(self.shape)), return_inverse=True)
            each = 3 * np.log1p(logs) if noise is None else 2 * np.log(4 + logs)
            calibration = bounded_calibration if noise is None else gaussian_calibration
            levels = rivals.sums(each) + (sizes * calibration(nats / sizes))[size]
            gains.append(rivals.furthest(self.counts, levels))
        return np.min(gains, axis=0)


def gaussian_calibration(nats: Floats) -> Floats:
    """Kaufmann and Koolen's function for Gaussian arms, about x + log x."""
    return ((_G + nats[:, None]) / _LAMBDAS).min(axis=1)


def bounded_calibration(nats: Floats) -> Floats:
    """Their function for any exponential family, about x + 4 log(1 + x + √(2x))."""
    half = (_inverse(1 + nats) + math.log(math.pi**2 / 3)) / 2
    root, step = _inverse(half), math.log(1.5)
    return 2 * np.where(root >= 1 / step, np.exp(1 / root) * root, 1.5 * (half - math.log(step)))


def _inverse(x: Floats) -> Floats:
    """The u > 1 with u − log u = x. Newton's steps come from above, so stopping early is safe."""
    u = x + np.log(x + np.sqrt(2 * (x - 1)))
    for _ in range(3):
        u = u - (u - np.log(u) - x) / (1 - 1 / u)
    return u
