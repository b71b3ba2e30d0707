"""What the two forms of Contextual RAGE share: rounds, and Catoni's estimates with threshold bounds."""

from typing import ClassVar, NamedTuple

import numpy as np

from ilb.errors import NotApplicable
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.catoni import catoni
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.geometry import AgnosticGeometry, LinearGeometry
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem

TOLERANCE = 0.03
_MAX_POLICIES = 5000
# With offline contexts, α is capped so that the variance may be measured on the contexts that arrived.
_OFFLINE_ALPHA = 1 / 16
_OFFLINE_EXPLORATION = 0.02


class Round(NamedTuple):
    """A round's data: each policy's value in each distinct outcome, and how often that occurred."""

    values: Floats
    counts: Floats
    # Squared distances between these points bound the variance of one sample of a comparison.
    points: Floats


class Rage(PacAlgorithm):
    saved: ClassVar[tuple[str, ...]] = ("design",)

    def __init__(self, problem: PacProblem) -> None:
        super().__init__(problem)
        # Rewards are split between the two nearest multiples of this step, so that a round's data stay small.
        self.step = (
            problem.scaled_noise / 4 if problem.scaled_noise > 1e-3 else 1e-3 if problem.noise else 1.0
        )
        spread = problem.scaled_noise**2 + self.step**2 / 4 if problem.noise else 0.0
        self.candidates = np.arange(len(self.oracle.members))
        if len(self.candidates) > _MAX_POLICIES:
            raise NotApplicable(f"it compares every pair of policies, so it takes at most {_MAX_POLICIES:,}")
        self.geometry: AgnosticGeometry | LinearGeometry = AgnosticGeometry(self.oracle, spread)
        if self.uses_features:
            self.geometry = LinearGeometry(self.oracle, spread, problem)
            self.candidates = self.geometry.distinct()
            if len(self.candidates) == 1:
                self.certified = 0.0
        self.design = np.zeros((0, self.shape[1]))

    def probabilities(self, contexts: Contexts) -> Floats:
        return self._design_at(self.known.find(contexts))

    def solve(self, left: Ints, right: Ints, scale: Floats) -> None:
        self.design = self.geometry.design(left, right, scale, TOLERANCE)
        if not self.known.exact:
            self.design = (1 - _OFFLINE_EXPLORATION) * self.design + _OFFLINE_EXPLORATION / self.shape[1]

    def planned_points(self, policies: Ints) -> Floats:
        return self.geometry.points(policies, self._design_at(np.arange(len(self.known))), self.known.mass)

    def round_size(self, difficulty: float, accuracy: float) -> float:
        """The samples for a width of one margin, where `difficulty` is the largest variance / margin²."""
        threshold = self.round_threshold(self.batches + 1)
        size = 2 * threshold * (difficulty + 1)
        return size if self.known.exact else max(size, 2 * threshold / (_OFFLINE_ALPHA * accuracy))

    def alphas(self, variances: Floats, samples: float) -> Floats:
        """Catoni's scale for comparisons of these planned variances."""
        alphas = np.sqrt(2 * self.round_threshold(self.batches) / (samples * np.maximum(variances, 1e-30)))
        return alphas if self.known.exact else np.minimum(alphas, _OFFLINE_ALPHA)

    def levels(self, alphas: Floats, variances: Floats, samples: float) -> Floats:
        """What the influence at the true mean exceeds with probability at most δₗ."""
        inflation = 1.0 if self.known.exact else 1 / (1 - 2 * alphas - alphas**2 / 2)
        return samples * alphas**2 * variances * inflation / 2 + self.round_threshold(self.batches)

    def tabulate(self, policies: Ints, outcomes: Outcomes) -> Round:
        design = self._design_at(np.arange(len(self.known)))
        position = self.problem.scaled(outcomes.rewards) / self.step
        below = np.floor(position)
        shares = np.concatenate([1 - (position - below), position - below]) * np.tile(outcomes.counts, 2)
        levels = np.concatenate([below, below + 1]).astype(np.int64)[shares > 0]
        cells = np.tile(outcomes.rows * self.shape[1] + outcomes.actions, 2)[shares > 0]
        keys, index = np.unique((levels - levels.min()) * design.size + cells, return_inverse=True)
        rows, actions = np.divmod(keys % design.size, self.shape[1])
        rewards = (keys // design.size + levels.min()) * self.step - self.geometry.centre
        arrived = outcomes.tally(self.shape).sum(axis=1)
        mass = self.known.mass if self.known.exact else arrived / arrived.sum()
        values = self.geometry.weights(policies, design, rows, actions) * rewards
        return Round(
            values,
            np.bincount(index, shares[shares > 0]).astype(float),
            self.geometry.points(policies, design, mass),
        )

    def leads(self, data: Round, anchor: int, alphas: Floats, side: int) -> Floats:
        """Each policy's lead over the anchor: its estimate (side 0), or lower (−1) or upper (1) bound."""
        variances = ((data.points - data.points[anchor]) ** 2).sum(axis=1)
        levels = -side * self.levels(alphas, variances, data.counts.sum())
        leads = catoni(data.values - data.values[anchor], data.counts, alphas, levels, 1.0)
        leads[anchor] = 0.0
        return leads

    def _design_at(self, rows: Ints) -> Floats:
        """Uniform in the contexts that were not known when the round was planned."""
        planned = (rows >= 0) & (rows < len(self.design))
        design = np.full((len(rows), self.shape[1]), 1 / self.shape[1])
        design[planned] = self.design[rows[planned]]
        return design


def squared_distances(points: Floats) -> Floats:
    centred = points - points[0]
    gram = centred @ centred.T
    return np.maximum(np.diag(gram)[:, None] + np.diag(gram) - 2 * gram, 0.0)
