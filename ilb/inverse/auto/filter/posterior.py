"""What the filter makes of a log under one kind of learner: θ, its covariance, and how well it predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from ilb.inverse.auto import intervals
from ilb.inverse.auto.filter import baselines
from ilb.inverse.auto.filter.model import Pass, Track
from ilb.inverse.auto.filter.settings import Fitted
from ilb.inverse.auto.fit import ADD_INTERCEPT, Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.thresholds import GREEDY_JITTER, TEMPER
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import Beliefs
from ilb.numerics.arrays import Floats, Ints

# θ is recorded at this many rounds, evenly spaced on a logarithmic scale.
MARKS = 24
# The setting that an exploration scale states, for each learner that has one, and what it means.
EXPLORATION = {
    Kind.LINEAR_INDEX: ("bonus", "the factor α on the confidence width"),
    Kind.THOMPSON: ("sampling", "a factor on the posterior's standard deviation"),
}


@dataclass(frozen=True, eq=False)
class Posterior:
    """`fit` and its `rivals` were made on the first `part` of `whole`."""

    log: Decisions
    whole: Track
    part: Track
    kind: Kind
    fit: Fitted
    rivals: Sequence[Fitted] = ()
    fixed: bool = False
    # Whether it was seen to learn, if that was tested.
    learning: bool | None = None
    # The plain index learner and the standing preference, if the search tried them on this part of a log.
    index: Fitted | None = None
    still: Fitted | None = None
    # Whether it serves a quick test, and whether `whole` leaves out most of the log's rounds or rivals.
    quick: bool = False
    subsampled: bool = False
    # On fixed arms, `part` with the further columns of `curvature.products`.
    curved: Track | None = None

    def as_standing(self, still: Fitted) -> "Posterior":
        return replace(self, kind=Kind.STANDING, fit=still, rivals=(), learning=False, still=None)

    @cached_property
    def marks(self) -> Ints:
        return np.unique(np.geomspace(1, len(self.whole), MARKS).round().astype(np.int64)) - 1

    @cached_property
    def found(self) -> Pass:
        return self.whole.filter(self.fit.model, marks=self.marks)

    @property
    def judged(self) -> Track:
        """The choices that the predictions are scored on. One run on fixed arms is an excerpt already."""
        return self.whole if self.fixed and self.whole.sessions == 1 else self.part

    @cached_property
    def fair(self) -> Pass:
        """A pass in which each offer's chances add up to 1."""
        return self.judged.filter(self.fit.model, chances=len(self.judged.choices))

    @property
    def log_chance(self) -> float:
        return self.fair.total

    @cached_property
    def popularity(self) -> float:
        return baselines.popularity(baselines.item_codes(self.log), self.judged)

    @property
    def greedy(self) -> bool:
        """Whether the learner's errors are too small to change a choice often."""
        spread = self.whole.space.length(self.fit.found.mean)
        return bool(self.fit.model.learner.jitter <= GREEDY_JITTER * spread)

    def covariance(self, unit: str | None = None) -> Floats:
        """θ's, with the uncertainty in the settings and in the kind of learner."""
        space, own = self.whole.space, self.fit.found.mean
        behind = [min(rival.log_posterior - self.fit.log_posterior, 0) for rival in self.rivals]
        weights = np.exp(np.divide(behind, TEMPER))
        gaps = np.array([space.unit(rival.found.mean) - space.unit(own) for rival in self.rivals])
        kinds = gaps.T * weights @ gaps * space.length(own) ** 2 / (1 + weights.sum()) if len(gaps) else 0
        # What the first part leaves open shrinks with the rest of the log, but for θ's size.
        first, last = (np.trace(self._across(found.covariance)) for found in (self.fit.found, self.found))
        share, added = min(1.0, last / max(first, np.finfo(float).tiny)), self.fit.covariance(unit) + kinds
        along = np.outer(self.found.mean, own @ space.covariance) / max(float(space.length(own)) ** 2, 1e-300)
        added = share * added + (1 - share) * along @ added @ along.T
        return self.found.covariance * self.overdispersion + added

    @cached_property
    def _turns(self) -> Floats:
        """Orthonormal columns for the ways in which θ's direction can change."""
        basis = self.whole.space.basis
        return basis @ null_space((self.found.mean @ basis)[None]) if basis.shape[1] > 1 else basis

    def _across(self, covariance: Floats) -> Floats:
        return self._turns.T @ covariance @ self._turns

    @cached_property
    def overdispersion(self) -> float:
        """How far θ moved as choices came in, over how far the filter expected: 1 for a right model."""
        if self.fit.model.learner.between:
            return 1.0
        covariances = self._across(self.found.covariances)
        steps = np.diff(self.found.thetas @ self._turns, axis=0)
        precisions = np.linalg.pinv(covariances[:-1], hermitian=True)
        moved = np.einsum("ka,kab,kb", steps, precisions, steps)
        expected = np.einsum("kab,kab", precisions, covariances[:-1] - covariances[1:])
        return max(1.0, float(moved / max(expected, 1.0)))

    @cached_property
    def figures(self) -> dict[str, float]:
        track, weights = self.judged, self.judged.weights
        count, sizes, unread = len(track.choices), track.sizes[track.choices], 0.0
        if weights is not None:
            # Each rival that was drawn at random stands for the arms that were left out.
            weights = weights[track.rows].reshape(count, -1)
            sizes = weights.sum(axis=1)
            unread = float(np.log(np.sum(self.fair.chances.reshape(count, -1) * weights, axis=1)).sum())
        figures = baselines.figures(-float(np.log(sizes).mean()), (self.log_chance - unread) / count)
        return figures | {"log_chance_popularity": (self.popularity - unread) / count}

    def beliefs(self) -> Beliefs | None:
        """How the learner's own estimate moved, if there is one learner."""
        if self.kind is Kind.STANDING or self.whole.sessions > 1:
            return None
        held = self.found.beliefs @ self.whole.space.to_theta().T
        formed = held.any(axis=1)
        return Beliefs(np.cumsum(self.whole.rounds.counts)[self.marks][formed], intervals.unit(held[formed]))

    @property
    def caveat(self) -> str:
        """Why a known reward sets no scale, if so."""
        if self.kind is Kind.STANDING:
            return "a preference has no scale"
        # On a sample of the log, a constant also stands in for a large ridge.
        if self.whole.d in self.fit.model.used and not self.subsampled:
            return f"the learner fitted a baseline that the features lack. {ADD_INTERCEPT}"
        return ""

    def as_fit(self, frame: Frame) -> Fit:
        """In the terms of a frame of fixed arms."""
        learner = self.fit.model.learner
        lift = np.linalg.lstsq(frame.points, frame.log.arms[frame.inside] @ self.whole.space.to_theta())[0]
        setting, meaning = EXPLORATION.get(self.kind, ("", ""))
        steady = setting and not learner.bonus_power and getattr(learner, setting) > 0
        return Fit(
            self.kind,
            lift @ self.found.mean,
            lift @ self.covariance(setting if steady else None) @ lift.T,
            self.figures["explained"],
            noise=learner.noise,
            unit=1 / getattr(learner, setting) if steady else None,
            unit_meaning=meaning,
            caveat=self.caveat,
        )
