"""Learners that take the rewards for a smooth function of the features, drawn from a Gaussian process."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.demonstrators.settings import CheckedSettings, forced_pulls
from ilb.inverse.environment import Environment
from ilb.numerics.arrays import Floats
from ilb.numerics.gaussian_process import MAX_POINTS, squared_exponential

# Indices this close count as equal and the lowest arm wins: all arms tie at first.
TIE = 1e-9


@dataclass(frozen=True)
class KernelLearner(CheckedSettings, ABC):
    """The prior has variance 1 and this `length_scale`, and `ridge` is the variance assumed of the noise.

    `scale` multiplies the posterior's spread, and `uniform` is the share of pulls that go to a random arm.
    """

    length_scale: float = 0.5
    scale: float = 1.0
    ridge: float = 1.0
    uniform: float = 0.0

    @abstractmethod
    def bonus(self, root: Floats, t: int, rng: np.random.Generator) -> Floats:
        """What round t adds to each arm's posterior mean. The posterior covariance is root·rootᵀ."""

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        if len(arms) > MAX_POINTS:
            raise NotApplicable(f"a kernel learner takes at most {MAX_POINTS:,} arms, not {len(arms):,}")
        mean = np.zeros(len(arms))
        root = np.linalg.cholesky(squared_exponential(arms, self.length_scale)).astype(float)
        for t, arm in enumerate(forced_pulls(rng, rounds, len(arms), self.uniform), 1):
            if arm < 0:
                index = mean + self.scale * self.bonus(root, t, rng)
                arm = np.argmax(index >= index.max() - TIE)
            # Potter's square-root form of the Kalman update, which keeps the covariance positive.
            row = root[arm].copy()
            covariances, variance = root @ row, row @ row + self.ridge
            mean += covariances * (environment.pull(int(arm)) - mean[arm]) / variance
            root -= np.outer(covariances / (variance + math.sqrt(variance * self.ridge)), row)


@dataclass(frozen=True)
class KernelUCB(KernelLearner):
    """Pulls the arm with the highest posterior mean plus √βₜ standard deviations.

    βₜ is from Theorem 1 of Srinivas et al., "Gaussian process optimization in the bandit setting".
    """

    delta: float = 0.01

    def bonus(self, root: Floats, t: int, rng: np.random.Generator) -> Floats:
        beta = 2 * math.log(len(root) * (t * math.pi) ** 2 / (6 * self.delta))
        return np.sqrt(beta * np.einsum("ij,ij->i", root, root))


@dataclass(frozen=True)
class KernelThompson(KernelLearner):
    """Pulls the best arm under a draw from the posterior.

    After Chowdhury and Gopalan, "On kernelized multi-armed bandits".
    """

    def bonus(self, root: Floats, t: int, rng: np.random.Generator) -> Floats:
        return root @ rng.standard_normal(len(root))
