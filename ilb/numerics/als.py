"""Low-rank factors of a partly observed matrix, by alternating least squares."""

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ilb.numerics.arrays import Floats

# Bounds the normal equations that are held at once.
_BLOCK_CELLS = 2**23


def factorise(
    ratings: csr_array,
    d: int,
    rng: np.random.Generator,
    regularization: float = 0.01,
    iterations: int = 20,
    tolerance: float = 1e-4,
) -> tuple[Floats, Floats]:
    """Rows U and columns M that minimise Σ (r_ij − u_i·m_j)² + λ(‖U‖² + ‖M‖²) over the stored entries.

    A stored zero is a rating. Stops early when the loss falls by less than `tolerance` of itself.
    """
    by_item = csr_array(ratings.T)
    # Ratings are mostly their mean, so a positive start lies near the leading factor.
    items = rng.random((ratings.shape[1], d))
    total, previous = float(np.square(ratings.data).sum()), np.inf
    # Sparse products use no BLAS, and one thread keeps the solves the same on any machine size.
    with threadpool_limits(1):
        for _ in range(iterations):
            users, _ = _ridge_rows(ratings, items, regularization)
            items, explained = _ridge_rows(by_item, users, regularization)
            loss = total - explained + regularization * float(np.square(users).sum())
            if previous - loss <= tolerance * loss:
                break
            previous = loss
    return users, items


def _ridge_rows(ratings: csr_array, other: Floats, regularization: float) -> tuple[Floats, float]:
    """Each row's ridge regression on `other`, and by how much those lower the penalised squared error."""
    rows, d = ratings.shape[0], other.shape[1]
    targets = ratings @ other
    seen = csr_array((np.ones(ratings.nnz), ratings.indices, ratings.indptr), shape=ratings.shape)
    factors, step = np.empty((rows, d)), max(1, _BLOCK_CELLS // d**2)
    for start in range(0, rows, step):
        block = seen if step >= rows else seen[start : start + step]
        gram = np.empty((block.shape[0], d, d))
        for k in range(d):
            gram[:, k, k:] = gram[:, k:, k] = block @ (other[:, k:] * other[:, k, None])
        gram += regularization * np.eye(d)
        factors[start : start + step] = np.linalg.solve(gram, targets[start : start + step, :, None])[..., 0]
    return factors, float((factors * targets).sum())
