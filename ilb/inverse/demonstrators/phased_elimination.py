"""Phased Elimination: Algorithm 1 of "Inverse Linear Bandits via Linear Programs"."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ilb.errors import require
from ilb.inverse.demonstrators.settings import CheckedSettings, penalty
from ilb.inverse.environment import Environment
from ilb.inverse.types import MAX_ROUNDS
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.design import g_optimal
from ilb.numerics.linalg import gram

MAX_SHUFFLED_ROUNDS = 10**7


@dataclass(frozen=True)
class PhasedElimination(CheckedSettings):
    """Pulls a G-optimal design over the arms still active, then drops those that look too poor.

    `scale` multiplies the confidence width, so a phase is scale² times as long. `uniform` is the share of
    pulls spread over all arms, and `shuffle` mixes a phase's pulls instead of making them in blocks.
    """

    delta: float = 0.01
    phases: int | None = 8
    scale: float = 1.0
    ridge: float = 1.0
    uniform: float = 0.0
    shuffle: bool = False
    free_intercept: bool = False
    tolerance: float = 1e-3

    def phase_length(self, phase: int, d: int) -> float:
        confidence = d * math.log(6) + math.log(phase * (phase + 1) / self.delta)
        return self.scale**2 * 8 * d * 4.0**phase * confidence

    def requests(self, rounds: int | None, arm_count: int, d: int) -> int:
        """At most how many separate draws a run makes, which decides its memory."""
        phases = range(1, min(self.phases or 64, 64) + 1)
        total = rounds or sum(self.phase_length(phase, d) for phase in phases) / (1 - self.uniform)
        require(total <= MAX_ROUNDS, f"{self.phases} phases are more than 2^62 rounds")
        require(
            not self.shuffle or total <= MAX_SHUFFLED_ROUNDS,
            f"shuffle allows up to 1e7 rounds, and this run has {total:.3g}; set T or fewer phases",
        )
        return int(total) if self.shuffle else arm_count * len(phases)

    def play(
        self, arms: Floats, environment: Environment, rounds: int | None, rng: np.random.Generator
    ) -> dict[str, Ints]:
        prior = penalty(arms, self.ridge, self.free_intercept)
        active, weights = np.arange(len(arms)), None
        eliminated = np.zeros(len(arms), dtype=np.int64)
        ends = []
        for phase in itertools.count(1):
            if weights is None:
                weights = g_optimal(arms[active], self.tolerance)
            planned = self._plan(phase, arms, active, weights, rng)
            left = MAX_ROUNDS if rounds is None else rounds - environment.rounds
            sums = self._pull(environment, planned, left, rng)
            ends.append(environment.rounds)
            if planned.sum(dtype=float) <= left:
                used = np.flatnonzero(planned)
                theta = np.linalg.solve(prior + gram(arms[used], planned[used]), sums[used] @ arms[used])
                values = arms[active] @ theta
                keep = values.max() - values <= 2 * 2.0**-phase
                if not keep.all():
                    eliminated[active[~keep]] = phase
                    active, weights = active[keep], None
            if environment.rounds == rounds or (rounds is None and phase == self.phases):
                break
        return {"phases": np.array(ends), "eliminated": eliminated}

    def _plan(
        self, phase: int, arms: Floats, active: Ints, weights: Floats, rng: np.random.Generator
    ) -> Ints:
        length = min(self.phase_length(phase, arms.shape[1]), MAX_ROUNDS * (1 - self.uniform))
        planned = np.zeros(len(arms), dtype=np.int64)
        planned[active] = np.ceil(length * weights)
        if self.uniform:
            extra = round(length * self.uniform / (1 - self.uniform))
            planned += rng.multinomial(extra, np.full(len(arms), 1 / len(arms)))
        return planned

    def _pull(self, environment: Environment, planned: Ints, left: int, rng: np.random.Generator) -> Floats:
        """Make the planned pulls, or the first `left` of them. Returns each arm's sum of rewards."""
        order = np.flatnonzero(planned)
        if self.shuffle:
            ends = np.cumsum(planned)
            slots = rng.choice(ends[-1], min(ends[-1], left), replace=False)
            order = np.searchsorted(ends, slots, side="right")
            sums = environment.pull_many(order)
        else:
            counts = np.diff(np.minimum(np.cumsum(planned[order]), left), prepend=0)
            order = order[counts > 0]
            sums = environment.pull_many(order, counts[counts > 0])
        return np.bincount(order, sums, len(planned)).astype(float)
