"""Checks of single settings. Each returns the value as a plain Python number."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ilb.errors import require
from ilb.numerics.arrays import Floats, frozen_floats

# Counts stay exact in floating point below this.
MAX_SAMPLES = 10**15
# Room is left below the largest float for sums.
_LARGEST = 1e300
_WORDS = {"[": "at least", "(": "above", "]": "at most", ")": "below"}


def number(value: Any, name: str, low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> float:
    """A finite number in an interval; `ends` says which of its ends are open, as in "(]"."""
    inside = _is_finite(value) and low <= value <= high
    if not inside or (value == low and ends[0] == "(") or (value == high and ends[1] == ")"):
        limits = (
            _WORDS[end] + f" {at:g}" for end, at in zip(ends, (low, high), strict=True) if _is_finite(at)
        )
        require(
            False, f"{name} must be a finite number {' and '.join(limits)}".strip() + f", not {value!r:.60}"
        )
    return float(value)


def whole(value: Any, name: str, low: int, high: int = MAX_SAMPLES) -> int:
    # Whole floats pass, as YAML reads 1e6 as one.
    inside = _is_finite(value) and value == int(value) and low <= value <= high
    require(inside, f"{name} must be a whole number from {low} to {high:,}, not {value!r:.60}")
    return int(value)


def _is_finite(value: Any) -> bool:
    return (
        isinstance(value, Real) and not isinstance(value, bool) and abs(np.asarray(value).item()) < _LARGEST
    )


def checked_features(value: Any, shape: tuple[int, ...]) -> Floats:
    features = frozen_floats(value, "features", 3)
    require(
        features.shape[:2] == shape and features.size,
        f"features must have shape [{shape[0]} contexts, {shape[1]} actions, d]",
    )
    return features


def interval(value: Any, name: str) -> tuple[float, float]:
    ends = frozen_floats(value, name, 1)
    require(len(ends) == 2 and ends[0] < ends[1], f"{name} must be (low, high) with low < high")
    return number(ends[0], name), number(ends[1], name)


def distribution(value: Any, name: str) -> Floats:
    mass = frozen_floats(value, name, 1)
    require(len(mass) and mass.min() >= 0, f"{name} must be probabilities, none negative")
    require(abs(mass.sum() - 1) < 1e-4, f"{name} must sum to 1, not {mass.sum():.6g}")
    # Dividing again by a sum that is 1 but for rounding would change a saved state on loading.
    return (
        mass if np.isclose(mass.sum(), 1, rtol=0, atol=1e-13) else frozen_floats(mass / mass.sum(), name, 1)
    )
