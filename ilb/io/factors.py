"""The `ratings` instance: items' factors are the arms, and a user's factors are θ."""

import hashlib
import inspect
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.sparse import csr_array

from ilb.errors import InputError, as_instance_key, options_spelled, require
from ilb.inverse.instances import Contextual, normalized
from ilb.inverse.types import Instance
from ilb.io import limits
from ilb.io.cache import Arrays, cached_arrays, sha256_of
from ilb.io.downloads import resolve
from ilb.io.ratings import TITLES, read_ratings
from ilb.io.source_code import code_hash
from ilb.io.tables.containers import locate
from ilb.numerics import als
from ilb.numerics.arrays import Floats, Ints

SELECTIONS = ("most_active", "random")


@dataclass(frozen=True, eq=False)
class RatingFactors:
    arms: Floats
    users: Floats
    normalize: bool
    sha256: str
    # The paper's N(0, 0.02), read as a variance.
    noise: float = math.sqrt(0.02)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arms.shape

    def sample(self, rng: np.random.Generator) -> Instance:
        instance = Instance(self.arms, self.users[rng.integers(len(self.users))])
        return normalized(instance) if self.normalize else instance


@options_spelled(as_instance_key)
def load(
    path: str,
    d: int = 8,
    users: int = 6000,
    items: int = 4000,
    select: str = "most_active",
    normalize: bool = True,
    regularization: float = 0.01,
    iterations: int = 20,
    tolerance: float = 1e-4,
    seed: int = 0,
    layout: str = "auto",
    user_column: str | None = None,
    item_column: str | None = None,
    rating_column: str | None = None,
    decimal: str | None = None,
) -> RatingFactors:
    """Arms and θ from the factors of a file of ratings, or of a set that `ilb data` downloaded."""
    require(1 <= d <= limits.FACTORS, f"d must be 1 to {limits.FACTORS} for ratings, not {d}")
    for name, value, least in (
        ("users", users, 1),
        ("items", items, 2),
        ("iterations", iterations, 1),
        ("seed", seed, 0),
    ):
        require(value >= least, f"instance.{name} must be at least {least}, not {value}")
    require(0 < regularization < math.inf, f"instance.regularization must be positive, not {regularization}")
    require(0 <= tolerance < math.inf, f"instance.tolerance must be at least 0, not {tolerance}")
    require(select in SELECTIONS, f"instance.select must be {' or '.join(SELECTIONS)}, not {select!r}")
    file, part = locate(resolve(str(path)), TITLES)
    require(file.is_file(), f"{path}: ratings must come from a file, as they are read more than once")
    sha256 = sha256_of(file)
    user, item, rating = columns = [
        None if name is None else str(name) for name in (user_column, item_column, rating_column)
    ]

    def compute() -> Arrays:
        ratings = read_ratings(f"{file}#{part}" if part else file, layout, user, item, rating, decimal)
        rng = np.random.default_rng(seed)
        matrix = _subset(ratings.matrix, users, items, rng if select == "random" else None)
        require(
            matrix.shape[1] >= 2 and matrix.data.any(),
            f"{path}: the chosen users rated fewer than two of the chosen items, or rated all 0; "
            "raise instance.users and instance.items, or use instance.select=most_active",
        )
        try:
            thetas, arms = als.factorise(matrix, d, rng, regularization, iterations, tolerance)
        except np.linalg.LinAlgError as error:
            raise InputError(f"{path}: the factorisation failed; raise instance.regularization") from error
        # One who rated everything 0 has θ = 0, and an error relative to that means nothing.
        thetas = thetas[thetas.any(axis=1)]
        require(len(thetas), f"{path}: all factors vanished; lower instance.regularization")
        return {"arms": arms, "users": thetas, "warnings": np.array(_sparsity(matrix, d), dtype=str)}

    settings = (
        sha256,
        part,
        d,
        users,
        items,
        select,
        regularization,
        iterations,
        tolerance,
        seed,
        layout,
        columns,
        decimal,
    )
    code = code_hash(__name__), np.__version__, scipy.__version__
    arrays = cached_arrays("factors", hashlib.sha256(repr((settings, code)).encode()).hexdigest(), compute)
    for warning in arrays["warnings"]:
        warnings.warn(f"{path}: {warning}", stacklevel=2)
    return RatingFactors(arrays["arms"], arrays["users"], normalize, sha256)


@dataclass(frozen=True)
class RatedOffers(Contextual):
    sha256: str = ""
    noise: float = RatingFactors.noise


def contextual(
    d: int = 8,
    candidates: int = 10,
    norm: float = 1.0,
    intercept: float | None = None,
    path: str | None = None,
    skew: float = 0.0,
    **ratings: Any,
) -> Contextual:
    """Fresh candidates in each round: points of a sphere, or with a `path` the items of a file of ratings."""
    known = list(inspect.signature(load).parameters)
    for name in ratings:
        require(name in known, f"unknown key instance.{name}; with a path it takes {', '.join(known)}")
        require(path is not None, f"instance.{name} applies only with an instance.path")
    if path is None:
        return Contextual(d, candidates, norm, intercept, skew=skew)
    items = load(path, d - (intercept is not None), **ratings)
    require(candidates <= len(items.arms), f"instance.candidates must be at most the {len(items.arms)} items")
    return RatedOffers(d, candidates, norm, intercept, items, skew, items.sha256)


def _subset(matrix: csr_array, users: int, items: int, rng: np.random.Generator | None) -> csr_array:
    """The most active users and items, or random ones, less any that are then left with no rating."""

    def pick(activity: Ints, count: int) -> Ints:
        order = np.argsort(-activity, kind="stable") if rng is None else rng.permutation(len(activity))
        return np.sort(order[:count])

    def per_item(matrix: csr_array) -> Ints:
        return np.bincount(matrix.indices, minlength=matrix.shape[1])

    matrix = matrix[pick(np.diff(matrix.indptr), users)][:, pick(per_item(matrix), items)]
    matrix = matrix[np.flatnonzero(np.diff(matrix.indptr))][:, np.flatnonzero(per_item(matrix))]
    matrix.sort_indices()
    return matrix


def _sparsity(matrix: csr_array, d: int) -> list[str]:
    per_user, per_item = (matrix.nnz / size for size in matrix.shape)
    if min(per_user, per_item) >= d:
        return []
    return [
        f"the chosen ratings are too sparse for {d} factors: {per_user:.1f} per user and {per_item:.1f} "
        "per item; lower d, instance.users or instance.items, or use a denser set"
    ]
