"""Checks of single settings. Each returns the value as a plain Python number."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ilb.errors import InputError, require
from ilb.numerics.arrays import Floats, frozen_floats

# Counts stay exact in floating point below this.
MAX_SAMPLES = 10**15


def number(value: Any, name: str, low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> float:
    """A finite number in an interval; `ends` says which of its ends are open, as in "(]"."""
    if _is_number(value):
        x = float(value)
        if (low < x or (low == x and ends[0] == "[")) and (x < high or (x == high and ends[1] == "]")):
            return x
    limits = [
        f"{'at least' if ends[0] == '[' else 'above'} {low:g}" * math.isfinite(low),
        f"{'at most' if ends[1] == ']' else 'below'} {high:g}" * math.isfinite(high),
    ]
    wanted = f"a finite number {' and '.join(filter(None, limits))}".strip()
    raise InputError(f"{name} must be {wanted}, not {value!r:.60}")


def whole(value: Any, name: str, low: int, high: int = MAX_SAMPLES) -> int:
    require(
        _is_number(value) and value == int(value) and low <= int(value) <= high,
        f"{name} must be a whole number from {low} to {high:,}, not {value!r:.60}",
    )
    return int(value)


def _is_number(value: Any) -> bool:
    real = isinstance(value, Real) and not isinstance(value, bool)
    return real and bool(-1e300 < (value.item() if isinstance(value, np.generic) else value) < 1e300)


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
