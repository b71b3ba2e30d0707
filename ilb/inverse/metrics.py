"""How far an estimate is from the truth."""

import numpy as np

from ilb.errors import require
from ilb.inverse.types import Estimate, Instance
from ilb.numerics.arrays import Floats
from ilb.numerics.linalg import gram


def relative_error(theta: Floats, truth: Floats) -> float:
    """The paper's measure, ‖θ̂ − θ*‖ / ‖θ*‖."""
    return float(np.linalg.norm(theta - truth) / np.linalg.norm(truth))


def scale_free_error(theta: Floats, truth: Floats) -> float:
    """The measure of Guha et al.: the relative error once each vector is divided by its largest entry."""
    return relative_error(theta / (np.abs(theta).max() or 1.0), truth / np.abs(truth).max())


def ranks(values: Floats) -> Floats:
    """Ranks from 1, with ties sharing their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def rank_correlation(rewards: Floats, truth: Floats) -> float:
    """Spearman's ρ; 0 when either side ranks all arms equal."""
    first, second = (ranks(values) - (len(values) + 1) / 2 for values in (rewards, truth))
    spread = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / spread) if spread else 0.0


def lower_bounds(arms: Floats, mean_totals: Floats) -> Floats:
    """Theorem 1's ½‖a‖ in the inverse of the expected V, for each arm."""
    inverse = np.linalg.inv(np.eye(arms.shape[1]) + gram(arms, mean_totals))
    return np.sqrt(np.einsum("ij,ij->i", arms @ inverse, arms)) / 2


def measure(estimate: Estimate, instance: Instance, bounds: Floats | None = None) -> dict[str, float]:
    """Every metric that the verdict allows. A direction is scored by rank and scale-free error only."""
    if estimate.theta is None:
        return {}
    d = len(instance.theta)
    require(len(estimate.theta) == d, f"the estimate has {len(estimate.theta)} entries, not {d}")
    rewards = instance.arms @ estimate.theta
    metrics = {
        "scale_free_error": scale_free_error(estimate.theta, instance.theta),
        "rank_correlation": rank_correlation(rewards, instance.means),
    }
    if estimate.verdict == "ranking_only":
        return metrics
    errors = np.abs(rewards - instance.means)
    metrics["relative_error"] = relative_error(estimate.theta, instance.theta)
    metrics["max_reward_error"] = float(errors.max())
    if bounds is not None:
        ratios = errors[bounds > 0] / bounds[bounds > 0]
        metrics["median_over_bound"] = float(np.median(ratios))
        metrics["max_over_bound"] = float(ratios.max())
    return metrics


def measure_intervals(estimate: Estimate, instance: Instance) -> dict[str, float]:
    """The share of true values inside their intervals, and the mean width, over the intervals given."""
    metrics = {}
    for prefix, intervals, truth in (
        ("", estimate.reward_intervals, instance.means),
        ("theta_", estimate.theta_intervals, instance.theta),
    ):
        if intervals is None or not (given := ~np.isnan(intervals).any(axis=1)).any():
            continue
        (low, high), truth = intervals[given].T, truth[given]
        # The best arm's interval can be the single point μ.
        rounding = 1e-12 * np.abs(truth).max()
        metrics[f"{prefix}coverage"] = float(np.mean((low - rounding <= truth) & (truth <= high + rounding)))
        metrics[f"{prefix}interval_width"] = float(np.mean(high - low))
    return metrics
