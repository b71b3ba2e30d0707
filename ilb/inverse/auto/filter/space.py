"""The features as choices see them: only their differences within an offer, and in no particular unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Bools, Floats, Ints

# How many numbers are held at once while the offers are summed.
BLOCK = 2**17
# Differences below this share of a column's size are rounding error.
ROUNDING = 1e-13
# A direction with less than this share of the variance does not vary: about √ε of the features' spread.
FLAT = 1e-13
NO_CONTRAST = "The candidates of an offer never differ in any feature, so no choice says anything about θ."


@dataclass(frozen=True, eq=False)
class Space:
    """`features * factors` are the standard coordinates, in which an offer's rows have variance 1 in all."""

    factors: Floats
    varies: Bools
    # The covariance within an offer, in standard coordinates.
    covariance: Floats
    # Orthonormal columns for the standard directions that vary within offers.
    basis: Floats
    # Orthonormal rows for the directions of θ, in the log's units, that change no choice.
    unspanned: Floats

    def to_theta(self) -> Floats:
        """The map from standard coordinates to θ in the log's units, with no part along `unspanned`."""
        matrix = np.diag(self.factors * self.varies)
        return matrix - self.unspanned.T @ (self.unspanned @ matrix)

    @cached_property
    def whitening(self) -> Floats:
        """Columns that span the directions which vary, and give uncorrelated scores of variance 1."""
        return self.basis / self.length(self.basis.T)

    def length(self, vectors: Floats) -> Floats:
        """The standard deviation within an offer of the scores that each vector gives."""
        return np.sqrt(np.maximum(((vectors @ self.covariance) * vectors).sum(axis=-1), 0))

    def unit(self, vectors: Floats) -> Floats:
        return vectors / np.maximum(self.length(vectors), np.finfo(float).tiny)[..., None]

    def distance(self, these: Floats, those: Floats) -> Floats:
        """√(2 − 2r), where r is the correlation of two vectors' scores within an offer."""
        return self.length(self.unit(these) - self.unit(those))


def space_of(log: Decisions) -> Space:
    size = np.maximum(log.features.max(axis=0), -log.features.min(axis=0))
    size[size == 0] = 1.0
    covariance = np.zeros((log.d, log.d))
    used = np.bincount(log.offer, minlength=len(log.offsets) - 1) > 0
    for offers, sizes, rows in centred(log, 1 / size):
        # Each offer in use counts once.
        rows *= np.repeat(np.sqrt(used[offers] / (used.sum() * sizes)), sizes)[:, None]
        covariance += rows.T @ rows
    spread = np.sqrt(np.diag(covariance))
    varies = spread > ROUNDING
    scale = np.where(varies, spread, 1.0) * np.sqrt(max(varies.sum(), 1))
    covariance *= np.outer(varies / scale, varies / scale)
    factors = 1 / (scale * size)
    values, vectors = np.linalg.eigh(covariance)
    flat = values <= FLAT
    # Rounding in a flat direction would be blown up by a column of small units.
    still = np.where(np.abs(vectors[:, flat]) > np.sqrt(FLAT), vectors[:, flat], 0.0)
    unspanned = np.linalg.qr(factors[:, None] * still)[0].T
    return Space(factors, varies, covariance, vectors[:, ~flat], unspanned)


def centred(log: Decisions, factors: Floats) -> Iterator[tuple[slice, Ints, Floats]]:
    """Blocks of offers, with their sizes and their rows of `features * factors` less the offer's mean."""
    sizes = np.diff(log.offsets)
    step = max(1, BLOCK // (log.d * int(sizes.max())))
    for first in range(0, len(sizes), step):
        offers, offsets = slice(first, first + step), log.offsets[first : first + step + 1]
        rows = log.features[offsets[0] : offsets[-1]] * factors
        means = np.add.reduceat(rows, offsets[:-1] - offsets[0]) / sizes[offers, None]
        rows -= np.repeat(means, sizes[offers], axis=0)
        yield offers, sizes[offers], rows
