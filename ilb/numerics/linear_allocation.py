"""Action probabilities per context that minimise the largest variance of a set of linear contrasts."""

import numpy as np
from scipy.linalg import solve_triangular

from ilb.numerics.allocation import Allocation
from ilb.numerics.arrays import Floats
from ilb.numerics.linalg import thin_svd


def spanning(features: Floats, mass: Floats) -> Floats:
    """The features [context, action, d] in a basis of their span, with unit covariance under uniform play."""
    flat = (features * np.sqrt(mass / features.shape[1])[:, None, None]).reshape(-1, features.shape[2])
    scale = np.linalg.norm(flat, axis=0)
    scale[scale == 0] = 1.0
    _, values, basis = thin_svd(flat / scale)
    return (features / scale) @ (basis.T / values)


def whitener(features: Floats, mass: Floats, design: Floats) -> Floats:
    """The matrix W with ‖y W‖² = yᵀ A⁻¹ y, for A = Σ mass · design · φφᵀ."""
    flat = (features * np.sqrt(mass[:, None] * design)[:, :, None]).reshape(-1, features.shape[2])
    return solve_triangular(np.linalg.qr(flat, mode="r"), np.eye(flat.shape[1]), check_finite=False)


def allocate_linear(features: Floats, mass: Floats, directions: Floats, tolerance: float) -> Allocation:
    """min over p of max over j of ‖directions[j]‖² in A(p)⁻¹. The features must span their space.

    Newton's method on a soft maximum with a log barrier, both sharpened whenever it has converged.
    """
    design = np.full(features.shape[:2], 1 / features.shape[1])
    weighted = (features * np.sqrt(mass)[:, None, None]).reshape(design.size, -1)

    def variances(p: Floats) -> Floats:
        return ((directions @ whitener(features, mass, p)) ** 2).sum(axis=1)

    def objective(p: Floats, values: Floats) -> float:
        soft = values.max() + softness * np.log(np.exp((values - values.max()) / softness).sum())
        return float(soft - softness / p.size * np.log(p).sum())

    values = variances(design)
    best = Allocation(design, np.ones(len(values)) / len(values), 0.0, float(values.max()))
    softness = 0.3 * values.max()
    for _ in range(400 if values.max() > 0 else 0):
        white = whitener(features, mass, design)
        duals = np.exp((values - values.max()) / softness)
        live = np.flatnonzero(duals > 1e-12)
        duals[duals <= 1e-12] = 0
        duals /= duals.sum()
        cells, targets = weighted @ white, directions[live] @ white
        spread, axes = np.linalg.eigh((targets.T * duals[live]) @ targets)
        cells, targets = cells @ axes, targets @ axes
        slope = cells**2 @ spread
        # By Cauchy–Schwarz, no design brings the weighted variance below this.
        lower = float((duals @ values) ** 2 / slope.reshape(design.shape).max(axis=1).sum())
        if lower > best.lower:
            best = best._replace(duals=duals, lower=lower)
        if values.max() < best.upper:
            best = best._replace(design=design, upper=float(values.max()))
        if best.upper <= (1 + tolerance) * best.lower or softness < 1e-10 * best.upper:
            break
        factor = _hessian_factor(cells, targets, spread, duals[live], softness)
        barrier = softness / design.size
        descent = slope.reshape(design.shape) + barrier / design
        descent = (descent - (descent * design).sum(axis=1, keepdims=True)).ravel()
        step = _newton_step(design, barrier, factor, descent)
        gain, before = float(descent @ step.ravel()), objective(design, values)
        length = min(1.0, 0.95 / max((-step / design).max(), 1e-300))
        for _ in range(30):
            moved = design + length * step
            moved /= moved.sum(axis=1, keepdims=True)
            reached = variances(moved)
            if objective(moved, reached) <= before - 0.1 * length * gain + 1e-13 * before:
                design, values = moved, reached
                break
            length /= 2
        # The lower bound is sensitive to the last digits, so the final stages are solved in full.
        enough = 1e-7 if softness < 3 * tolerance * best.upper else 0.5
        if gain < enough * barrier or length < 1e-5:
            softness *= 0.3
    return best


def _hessian_factor(cells: Floats, targets: Floats, spread: Floats, duals: Floats, softness: float) -> Floats:
    """F with F Fᵀ the soft maximum's Hessian. Its rank is at most d(d + 1)/2, however many the contrasts."""
    i, k = np.triu_indices(len(spread))
    products, twice = cells[:, i] * cells[:, k], np.where(i == k, 1, 2)
    gradients = targets[:, i] * targets[:, k] * twice
    scatter = np.linalg.qr((gradients - duals @ gradients) * np.sqrt(duals / softness)[:, None], mode="r")
    return np.hstack(
        [products * np.sqrt(np.maximum(spread[i] + spread[k], 0) * twice), products @ np.transpose(scatter)]
    )


def _newton_step(design: Floats, barrier: float, factor: Floats, descent: Floats) -> Floats:
    """Solve (barrier / p² + factor · factorᵀ) step = descent, among steps that keep each row's sum."""
    root = design / np.sqrt(barrier)
    unit = (design / np.linalg.norm(design, axis=1, keepdims=True))[:, :, None]
    columns = np.column_stack([descent, factor]).reshape(*design.shape, -1) * root[:, :, None]
    columns = (columns - unit * (unit * columns).sum(axis=1, keepdims=True)).reshape(design.size, -1)
    target, low_rank = columns[:, 0], columns[:, 1:]
    basis, values, _ = np.linalg.svd(low_rank, full_matrices=False)
    along = basis.T @ target
    return root * (target - basis @ along + basis @ (along / (1 + values**2))).reshape(design.shape)
