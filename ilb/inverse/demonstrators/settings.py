"""Settings that several demonstrators share."""

import math

import numpy as np

from ilb.errors import NotApplicable, require
from ilb.numerics.arrays import Floats, Ints


def check_settings(
    delta: float = 0.5, scale: float = 1.0, ridge: float = 1.0, batch: int = 1, uniform: float = 0.0
) -> None:
    require(0 < delta < 1, f"delta must lie strictly between 0 and 1, not {delta}")
    require(0 < scale < math.inf, f"scale must be positive and finite, not {scale}")
    require(0 < ridge < math.inf, f"ridge must be positive and finite, not {ridge}")
    require(batch >= 1, f"batch must be at least 1, not {batch}")
    require(0 <= uniform < 1, f"uniform must be at least 0 and below 1, not {uniform}")


def penalty(arms: Floats, ridge: float, free_intercept: bool) -> Floats:
    """V before any pull. With `free_intercept`, the last feature's coefficient is not penalised."""
    matrix = ridge * np.eye(arms.shape[1])
    if free_intercept:
        if np.ptp(arms[:, -1]) > 0 or arms[0, -1] == 0:
            raise NotApplicable("free_intercept needs arms whose last feature is a non-zero constant")
        matrix[-1, -1] = 0.0
    return matrix


def forced_pulls(rng: np.random.Generator, rounds: int, arm_count: int, share: float) -> Ints:
    """For each round a uniformly random arm with probability `share`, else −1."""
    if share == 0:
        return np.full(rounds, -1, dtype=np.int64)
    draws = rng.random(rounds)
    return np.where(draws < share, draws / share * arm_count, -1).astype(np.int64).clip(max=arm_count - 1)
