"""Array types, and the checks that frozen data types share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilb.errors import InputError, require

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# One line of a trial's result.
Row = dict[str, Any]
# Maps a purpose, such as "noise", to a fresh generator that is the same for every method of a trial.
Seeds = Callable[[str], np.random.Generator]


def frozen_floats(values: ArrayLike, name: str, ndim: int) -> Floats:
    """A read-only copy of finite numbers."""
    array = _numeric(values, name, ndim).astype(np.float64, order="C")
    require(np.isfinite(array).all(), f"{name} has a missing or infinite value")
    array.flags.writeable = False
    return array


def frozen_ints(values: ArrayLike, name: str, ndim: int) -> Ints:
    """A read-only copy of whole numbers."""
    array = _numeric(values, name, ndim)
    if array.dtype.kind == "f":
        whole = (np.abs(array) < 2.0**63) & (array == np.rint(array))
        require(whole.all(), f"{name} must be whole numbers")
    array = array.astype(np.int64, order="C")
    array.flags.writeable = False
    return array


def _numeric(values: ArrayLike, name: str, ndim: int) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have rows of equal length") from error
    require(array.dtype.kind in "biuf", f"{name} must be numbers")
    require(array.ndim == ndim, f"{name} must have {ndim} dimension(s), not {array.ndim}")
    return array
