"""The anytime test for rewards that are linear in known features. docs/pac-methods.md has the proof."""

import math
import warnings
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from ilb.numerics.allocation import pair_variances, square_root_design
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.numerics.linear_allocation import allocate_linear
from ilb.pac.algorithms.base import Outcomes, PacAlgorithm
from ilb.pac.arrivals import LEVEL
from ilb.pac.checks import number
from ilb.pac.geometry import LinearGeometry
from ilb.pac.oracle import totals
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem

# The gaps that a bet may assume. Their shares fall slowly, so that no size of gap costs much.
_GAPS = 0.5 ** np.arange(1, 41)
_SHARES = 1 / np.arange(2.0, len(_GAPS) + 2) ** 1.25
_SHARES /= _SHARES.sum()
# A batch compares policies on its own, so it needs this many outcomes for each feature.
_PER_FEATURE = 4
# The design is solved to this tolerance, for at most this many of the hardest rivals.
_TOLERANCE, _RIVALS = 0.1, 256
# Directions in which a batch has less than this share of its information count as unseen.
_UNSEEN = 1e-10
# The features of a written file are rounded, so this much scaled misfit is allowed, as in `is_linear`.
_ROUNDING = 1e-4
# This share of play goes to the policies' own actions: half of it for the closest rival, and half for all.
_OWN_ACTIONS = 1 / 3
# Those actions alone must show, by this many standard errors, that no rival leads by ε and this much noise.
_ERRORS, _SLACK = 2.0, 1 / 6


class LinearAnytime(PacAlgorithm):
    """Samples by the plug-in optimal design for least squares, and may be read at any time.

    Each batch is `growth` − 1 times the samples so far. A share `exploration` is spread evenly.
    """

    saved: ClassVar[tuple[str, ...]] = ("design", "grams", "moments", "counts", "totals", "leads")
    uses_features = True
    assumes = "Mean rewards are linear in the features, and do not drift."

    def __init__(self, problem: PacProblem, *, growth: float = 1.1, exploration: float = 0.05) -> None:
        super().__init__(problem)
        self.growth = number(growth, "growth", 1, 10)
        self.exploration = number(exploration, "exploration", 1e-6, 1)
        self.geometry = LinearGeometry(self.oracle, 0.0, problem)
        self.candidates = self.geometry.distinct()
        if len(self.candidates) == 1:
            self.certified = 0.0
        d = self.geometry.features.shape[2]
        self.grams, self.moments = np.zeros((0, d, d)), np.zeros((0, d))
        self.counts, self.totals = np.zeros(self.shape), np.zeros(self.shape)
        self.leads = np.ones(len(self.candidates))
        self.design = np.full(self.shape, 1 / self.shape[1])

    def plan(self) -> float:
        geometry = self.geometry
        if self.samples:
            theta, covariance = self._pooled()
            steps = self._steps(theta)
            errors = np.sqrt(self._variance * ((steps @ covariance) * steps).sum(axis=1))
            goal = self.problem.scaled_epsilon
            margins = np.maximum(goal - steps @ theta - errors, np.maximum(errors, 1e-12))
            # A rival that is settled needs no more samples.
            urgency = errors / margins * (self.leads > goal)
            rivals = np.argsort(-urgency, kind="stable")[: min(np.count_nonzero(urgency), _RIVALS)]
            best = np.full(self.shape, 1 / self.shape[1])
            if len(rivals):
                directions = steps[rivals] / margins[rivals, None]
                best = allocate_linear(geometry.features, geometry.mass, directions, _TOLERANCE).design
            share = _OWN_ACTIONS if len(rivals) else 1.0
            best = (1 - share) * best + share * self._own_actions(theta)
            self.design = (1 - self.exploration) * best + self.exploration / self.shape[1]
        return max((self.growth - 1) * self.samples, _PER_FEATURE * geometry.features.shape[2])

    def probabilities(self, contexts: Contexts) -> Floats:
        return self.design[self.known.find(contexts)]

    def update(self, outcomes: Outcomes) -> None:
        cells = self.geometry.features.reshape(self.counts.size, -1)
        counts = outcomes.tally(self.shape)
        earned = outcomes.tally(self.shape, outcomes.rewards / self.problem.width)
        self.counts, self.totals = self.counts + counts, self.totals + earned
        self.grams = np.concatenate([self.grams, [cells.T * counts.ravel() @ cells]])
        self.moments = np.concatenate([self.moments, [earned.ravel() @ cells]])
        theta = self._pooled()[0]
        place = int(np.argmax(self.geometry.means[self.candidates] @ theta))
        self.leads = self._refuted(self._steps(theta))
        self.leads[place] = 0.0
        self.leader = int(self.oracle.members[self.candidates[place]])
        self.certified = float(self.leads.max()) * self.problem.width
        if self.certified <= self.problem.epsilon and self._suspects(theta).any():
            self.certified = self.problem.width
            self._withheld = "The certificate waits, until the rivals' own actions bear out the features."
        if not self._is_linear():
            self.certified = self.problem.width
            self._withheld = (
                "The certificate is withheld, as the rewards are not linear in the features, or are noisier"
                " than declared. Use Anytime, which does not assume that they are linear."
            )
            warnings.warn(self._withheld, stacklevel=4)

    @property
    def _variance(self) -> float:
        """A reward in a range of width 1 is ½-sub-Gaussian."""
        return 0.25 if self.problem.noise is None else max(self.problem.scaled_noise, _ROUNDING) ** 2

    def _pooled(self) -> tuple[Floats, Floats]:
        """Least squares on all batches. The ridge of one uniform sample serves directions not yet seen."""
        covariance = np.linalg.inv(self.grams.sum(axis=0) + np.eye(self.grams.shape[1]) * self._variance)
        return covariance @ self.moments.sum(axis=0), covariance

    def _steps(self, theta: Floats) -> Floats:
        """Each policy's mean features, less the leader's."""
        means = self.geometry.means[self.candidates]
        return means - means[np.argmax(means @ theta)]

    def _refuted(self, steps: Floats) -> Floats:
        """For each step, the least lead that the batches' own estimates refute."""
        precision, weighted = np.zeros((2, len(steps)))
        for values, axes, moment in zip(*np.linalg.eigh(self.grams), self.moments, strict=True):
            seen, turned = values > _UNSEEN * values[-1], steps @ axes
            inside = (turned[:, ~seen] ** 2).sum(axis=1) < _UNSEEN**2 * (turned**2).sum(axis=1)
            variance = self._variance * turned[:, seen] ** 2 @ (1 / values[seen])
            weight = np.divide(1, variance, out=np.zeros(len(steps)), where=inside)
            precision += weight
            weighted += weight * (turned[:, seen] @ (moment @ axes[:, seen] / values[seen]))
        known = precision > 0
        leads = np.ones(len(steps))
        threshold = math.log(max(len(steps) - 1, 1) / self.problem.delta)
        leads[known] = (weighted[known] + _boundary(precision[known], threshold)) / precision[known]
        return leads

    def _actions(self) -> tuple[Ints, Ints]:
        """Of each candidate, and of the leader."""
        return self.oracle.table[self.candidates], self.oracle.act(self.leader)

    def _suspects(self, theta: Floats) -> Bools:
        """The rivals that may be well ahead, to judge by their own actions and without the features."""
        (actions, own), counts, mass = (
            self._actions(),
            np.maximum(self.counts, 1),
            self.geometry.mass[:, None],
        )
        misfits = mass * (self.totals - self.counts * (self.geometry.features @ theta)) / counts
        excess = totals(actions, misfits) - totals(own, misfits)
        errors = np.sqrt(pair_variances(actions, own, mass**2 * self._variance / counts))
        room = self._steps(theta) @ theta + excess + _ERRORS * errors - self.problem.scaled_epsilon
        # The largest of this many normal errors is about this large. A false alarm only delays.
        misfit = excess > math.sqrt(2 * math.log(len(actions))) * errors + _ROUNDING
        return room > _SLACK * math.sqrt(self._variance) * ~misfit

    def _own_actions(self, theta: Floats) -> Floats:
        """A design that compares the leader with its rivals as if there were no features."""
        (actions, own), ones = self._actions(), np.ones(self.shape)
        if not (watched := self._suspects(theta)).any():
            values = np.where((actions == own).all(axis=1), -np.inf, self._steps(theta) @ theta)
            watched = values == values.max()
        closest = square_root_design(actions, own, watched.astype(float), ones)
        return (closest + square_root_design(actions, own, np.ones(len(actions)), ones)) / 2

    def _is_linear(self) -> bool:
        """Whether the cells' means leave no more residual than sub-Gaussian noise could, at any time."""
        seen = self.counts > 0
        counts, means = self.counts[seen], self.totals[seen] / self.counts[seen]
        cells, root = self.geometry.features[seen], np.sqrt(counts)
        residuals = means - cells @ np.linalg.lstsq(cells * root[:, None], means * root)[0]
        misfit = np.maximum(np.abs(residuals) - _ROUNDING, 0) ** 2 * counts**2 / (counts + 1)
        # The normal mixture of Robbins, for all cells at once.
        return bool(misfit.sum() / self._variance <= np.log1p(counts).sum() - 2 * math.log(LEVEL))


def _boundary(precision: Floats, threshold: float) -> Floats:
    """The sum S at which the average of exp(gS − g² · precision / 2) over the gaps reaches e^threshold."""
    costs = _GAPS**2 * precision[:, None] / 2 - np.log(_SHARES)
    sums = ((threshold + costs) / _GAPS).min(axis=1)
    # Newton's steps on a convex function stay on the safe side.
    for _ in range(3):
        logs = _GAPS * sums[:, None] - costs
        total = logsumexp(logs, axis=1)
        sums -= (total - threshold) / (np.exp(logs - total[:, None]) @ _GAPS)
    return sums
