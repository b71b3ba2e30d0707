"""Settings that several demonstrators share."""

import math

import numpy as np

from ilb.errors import NotApplicable, require
from ilb.numerics.arrays import Floats, Ints

_POSITIVE = (lambda x: 0 < x < math.inf, "be positive and finite")
_LIMITS = {
    "scale": _POSITIVE,
    "ridge": _POSITIVE,
    "temperature": _POSITIVE,
    "length_scale": _POSITIVE,
    "rate": _POSITIVE,
    "delta": (lambda x: 0 < x < 1, "lie strictly between 0 and 1"),
    "batch": (lambda x: x >= 1, "be at least 1"),
    "uniform": (lambda x: 0 <= x < 1, "be at least 0 and below 1"),
    "epsilon": (lambda x: 0 <= x <= 1, "lie between 0 and 1"),
    "tolerance": (lambda x: 1e-6 <= x <= 1, "lie in [1e-6, 1]"),
}


class CheckedSettings:
    """A setting means the same in every demonstrator, so its name gives its limits."""

    def __post_init__(self) -> None:
        for name, (allowed, rule) in _LIMITS.items():
            if name in (given := vars(self)):
                require(allowed(given[name]), f"{name} must {rule}, not {given[name]}")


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
