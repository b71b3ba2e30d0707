"""How far an estimate is from the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ilb.inverse.decisions import Decisions
from ilb.inverse.types import Estimate, Instance, NonlinearInstance
from ilb.numerics.arrays import Floats
from ilb.numerics.linalg import gram, unspanned


@dataclass(frozen=True)
class Truth:
    """An instance, and the part of its θ that choices can show."""

    instance: Instance
    # An orthonormal row for each direction in which no offer's candidates differ, such as an intercept's.
    shared: Floats
    fixed: bool = True

    @classmethod
    def of(cls, instance: Instance, log: Decisions) -> "Truth":
        return cls(instance, unspanned(log.centred()), len(log.offsets) == 2)

    @property
    def linear(self) -> bool:
        return not isinstance(self.instance, NonlinearInstance)

    @cached_property
    def ranks(self) -> Floats:
        return ranks(self.instance.means)

    def shown(self, theta: Floats) -> Floats:
        return theta - (self.shared @ theta) @ self.shared


def relative_error(theta: Floats, truth: Floats) -> float:
    """The paper's measure, ‖θ̂ − θ*‖ / ‖θ*‖."""
    return float(np.linalg.norm(theta - truth) / np.linalg.norm(truth))


def unit(theta: Floats) -> Floats:
    return theta / (np.linalg.norm(theta) or 1.0)


def direction_error(theta: Floats, truth: Floats) -> float:
    """The distance between the two unit vectors: 0 if they agree, √2 at right angles, 2 if opposed.

    Zero names no direction, and must not score better than a blind guess.
    """
    return float(np.linalg.norm(unit(theta) - unit(truth)) if theta.any() else np.sqrt(2))


def foretold(theta: Floats, log: Decisions, after: int) -> float:
    """The share of the choices after this round that were the candidate best under θ. A tie shares it."""
    scores = log.features @ theta
    top = scores == np.repeat(np.maximum.reduceat(scores, log.offsets[:-1]), np.diff(log.offsets))
    ties = np.add.reduceat(top.astype(int), log.offsets[:-1])[log.offer]
    return float(np.average(top[log.rows] / ties, weights=np.clip(log.ends - after, 0, log.counts)))


def scale_free_error(theta: Floats, truth: Floats) -> float:
    """The measure of Guha et al.: the relative error once each vector is divided by its largest entry."""
    return relative_error(theta / (np.abs(theta).max() or 1.0), truth / np.abs(truth).max())


def ranks(values: Floats) -> Floats:
    """Ranks from 1, with ties sharing their mean rank."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - (ties - 1) / 2)[places]


def rank_correlation(rewards: Floats, true_ranks: Floats) -> float:
    """Spearman's ρ; 0 when either side ranks all arms equal."""
    first, second = (places - (len(places) + 1) / 2 for places in (ranks(rewards), true_ranks))
    spread = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / spread) if spread else 0.0


def lower_bounds(arms: Floats, mean_totals: Floats) -> Floats:
    """Theorem 1's ½‖a‖ in the inverse of the expected V, for each arm."""
    inverse = np.linalg.inv(np.eye(arms.shape[1]) + gram(arms, mean_totals))
    return np.sqrt(np.einsum("ij,ij->i", arms @ inverse, arms)) / 2


def measure(estimate: Estimate, truth: Truth, bounds: Floats | None = None) -> dict[str, float]:
    """Every metric that the verdict allows. A direction has no relative error."""
    if not estimate.answered:
        return {}
    instance = truth.instance
    rewards = estimate.scores_of(instance.arms)
    metrics = _measure_ranking(rewards, truth) if truth.fixed else {}
    if estimate.theta is None or not truth.linear:
        return metrics
    shown = truth.shown(estimate.theta), truth.shown(instance.theta)
    if shown[1].any():
        metrics["direction_error"] = direction_error(*shown)
    if not truth.fixed:
        scaled = metrics and estimate.verdict == "ok"
        return metrics | ({"relative_error": relative_error(*shown)} if scaled else {})
    metrics["scale_free_error"] = scale_free_error(estimate.theta, instance.theta)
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


def _measure_ranking(scores: Floats, truth: Truth) -> dict[str, float]:
    """Arms that tie for the top score share its regret."""
    means, correlation = truth.instance.means, rank_correlation(scores, truth.ranks)
    regret = float(np.mean(means.max() - means[scores == scores.max()]))
    return {"rank_correlation": correlation, "rank_error": 1 - correlation, "top_regret": regret}


def measure_intervals(estimate: Estimate, truth: Truth) -> dict[str, float]:
    """The share of true values inside their intervals, and the mean width, over the intervals given."""
    instance, metrics = truth.instance, {}
    theta = instance.theta if truth.fixed else truth.shown(instance.theta)
    wanted = [("", estimate.reward_intervals if truth.fixed else None, instance.means)]
    wanted += [("theta_", estimate.theta_intervals, theta)]
    if estimate.verdict == "ranking_only":
        wanted = [("theta_", estimate.theta_intervals, unit(truth.shown(theta)))]
        if truth.fixed:
            wanted += [("rank_", estimate.rank_intervals, ranks(-instance.means))]
    for prefix, intervals, values in wanted:
        if intervals is None or (prefix == "theta_" and not truth.linear):
            continue
        if not (given := ~np.isnan(intervals).any(axis=1)).any():
            continue
        (low, high), true = intervals[given].T, values[given]
        # The best arm's interval can be the single point μ.
        rounding = 1e-12 * np.abs(true).max()
        metrics[f"{prefix}coverage"] = float(np.mean((low - rounding <= true) & (true <= high + rounding)))
        metrics[f"{prefix}interval_width"] = float(np.mean(high - low))
    return metrics
