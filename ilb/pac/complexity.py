"""The complexities ρ and ρ_lin of an instance, each bracketed between a design and a dual point."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from ilb.errors import NotApplicable
from ilb.numerics.allocation import allocate, cost_per_action, pair_variances
from ilb.numerics.alternatives import Alternatives
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.knapsack import hardest_choices
from ilb.numerics.linear_allocation import allocate_linear, spanning, whitener
from ilb.pac.certifier import log_threshold
from ilb.pac.checks import number
from ilb.pac.instance import PacInstance
from ilb.pac.oracle import disagreement_scores, relative, totals
from ilb.pac.policies import AllPolicies

# The bound for 0/1 rewards is sought to this tolerance, in at most this many steps. It holds after any.
_CLICKS_TOLERANCE, _CLICKS_STEPS = 0.005, 100
# Not knowing the best stake costs this many nats. A nat takes 2ρ samples with the best design against one
# rival; with even play mixed in and several rivals to settle, median runs took about this many.
_STAKE_NATS, _PER_NAT = 2.6, 3.2


class RhoValues(NamedTuple):
    """ρ and ρ_lin for unit noise, and ρ for the instance's own; None where infinite or out of reach."""

    rho: float | None
    rho_lin: float | None
    rho_own: float | None


_cache: dict[str, RhoValues] = {}


@dataclass(frozen=True, eq=False)
class Complexity:
    """The complexity lies between `lower` and `value`; it is infinite if the best policy is tied at ε = 0.

    `design` [context, action] achieves `value`. The weights `duals` on the policies `rivals` (rows of
    actions) prove `lower`. `uniform` is the same objective when every action is equally likely.
    """

    value: float
    lower: float
    uniform: float
    design: Floats
    rivals: Ints
    duals: Floats


class Comparisons:
    """An instance's best policy and its rivals, over the contexts that can arrive.

    For the trivial class the rivals are the policies that differ from the best in one context.
    """

    def __init__(self, instance: PacInstance) -> None:
        self.instance, self.possible = instance, instance.context_probabilities > 0
        self.mass = instance.context_probabilities[self.possible]
        self.best = instance.best_actions[self.possible]
        self.lost = -self.mass[:, None] * relative(instance.means[self.possible], self.best)
        self.trivial = isinstance(instance.policies, AllPolicies)
        if self.trivial:
            contexts, actions = np.nonzero(np.arange(self.lost.shape[1]) != self.best[:, None])
            self.rivals = np.tile(self.best, (len(contexts), 1))
            self.rivals[np.arange(len(contexts)), contexts] = actions
        else:
            oracle = instance.oracle()
            if not oracle.listed:
                raise NotApplicable(
                    "complexities need listed policies or the trivial class, not only an oracle"
                )
            self.rivals = oracle.table[(oracle.table != self.best).any(axis=1)]

    def gaps(self, rivals: Ints, floor: float = 0.0) -> Floats:
        gaps = totals(rivals, self.lost)
        return np.maximum(np.where(gaps <= self.instance.rounding, 0.0, gaps), floor)

    def degenerate(self, epsilon: float) -> Complexity | None:
        """The answer if there is no rival, or one that cannot be told from the best."""
        if len(self.rivals) and self.gaps(self.rivals, epsilon).min() > 1e-100:
            return None
        value = math.inf if len(self.rivals) else 0.0
        even = np.full(self.lost.shape, 1 / self.lost.shape[1])
        return self.result(value, value, value, even, self.rivals[:0], np.zeros(0))

    def result(
        self, value: float, lower: float, uniform: float, design: Floats, rivals: Ints, duals: Floats
    ) -> Complexity:
        full = np.full(self.instance.means.shape, 1 / design.shape[1])
        full[self.possible] = design
        actions = np.tile(self.instance.best_actions, (int((duals > 0).sum()), 1))
        actions[:, self.possible] = rivals[duals > 0]
        return Complexity(
            float(value), float(min(lower, value)), float(uniform), full, actions, duals[duals > 0]
        )


def rho(instance: PacInstance, epsilon: float = 0.0, *, tolerance: float = 1e-4) -> Complexity:
    """min over designs of max over rivals of E[1/p(rival) + 1/p(best), where they differ] / max(gap, ε)²."""
    epsilon, tolerance = number(epsilon, "epsilon", 0, 1e100), number(tolerance, "tolerance", 1e-9, 1)
    task = Comparisons(instance)
    if degenerate := task.degenerate(epsilon):
        return degenerate
    gaps = task.gaps(task.rivals)
    # If no single deviation has a gap below ε, a policy is never harder than its hardest deviation.
    if task.trivial and epsilon > gaps.min():
        return _trivial_rho(task, epsilon, tolerance)
    scale, ones = np.maximum(gaps, epsilon) ** -2.0, np.ones(task.lost.shape)
    found = allocate(task.rivals, task.best, scale, task.mass, ones, tolerance)
    uniform = 2 * ones.shape[1] * (scale * ((task.rivals != task.best) @ task.mass)).max()
    return task.result(found.upper, found.lower, uniform, found.design, task.rivals, found.duals)


def _trivial_rho(task: Comparisons, epsilon: float, tolerance: float) -> Complexity:
    """Solve for some policies, add those that the design neglects, and repeat."""
    ones, rivals = np.ones(task.lost.shape), task.rivals
    cost, singles = task.mass[:, None] * ones, len(task.rivals)

    # A search costs about size / slack. Large classes get a wider bracket rather than an endless run.
    size = cost.size * len(cost)
    tolerance, rounds = max(tolerance, size / 1e8, 1e-6), min(max(4_000_000 // size, 20), 400)

    def hardest(design: Floats, level: float, slack: float) -> tuple[Ints, float]:
        variances = disagreement_scores(cost_per_action(cost, design), task.best)
        return hardest_choices(task.lost, variances, epsilon, level, slack, 32)

    def difficulties(design: Floats) -> Floats:
        return pair_variances(rivals, task.best, cost / design) / task.gaps(rivals, epsilon) ** 2

    design = ones / ones.shape[1]
    # A coarse search first, as each search is pruned by the hardest policy known.
    for slack in 0.3, 0.01, tolerance / 4:
        added, uniform = hardest(design, difficulties(design).max(), slack)
        rivals = np.concatenate([rivals, added[:1]])
    upper, uniform, lower, duals = uniform, difficulties(design).max(), 0.0, np.ones(len(rivals))
    proof = rivals, duals
    for _ in range(rounds):
        # Each step needs only to be more precise than the bracket is so far.
        slack = max(tolerance, min(upper / max(lower, 1e-300) - 1, 0.2) / 3) / 3
        scale = task.gaps(rivals, epsilon) ** -2.0
        found = allocate(rivals, task.best, scale, task.mass, ones, slack, duals, steps=2000)
        if found.lower > lower:
            lower, proof = found.lower, (rivals, found.duals)
        kept = (np.arange(len(rivals)) < singles) | (found.duals > slack / len(rivals))
        kept[np.argsort(-difficulties(found.design), kind="stable")[: max(4 * singles, 400)]] = True
        rivals, duals = rivals[kept], found.duals[kept]
        # Searching halfway to the best design so far damps the swings of a cutting-plane method.
        for candidate in (design + found.design) / 2, found.design:
            added, bound = hardest(candidate, max(difficulties(candidate).max(), lower), slack)
            if bound < upper:
                upper, design = bound, candidate
            rivals = np.concatenate([rivals, added])
            duals = np.append(duals, np.full(len(added), slack / 32))
        if upper <= (1 + tolerance) * lower:
            break
    return task.result(upper, lower, uniform, design, *proof)


def rho_lin(instance: PacInstance, epsilon: float = 0.0, *, tolerance: float = 1e-4) -> Complexity:
    """min over designs of max over rivals of ‖φ(rival) − φ(best)‖² in A(p)⁻¹, over max(gap, ε)²."""
    epsilon, tolerance = number(epsilon, "epsilon", 0, 1e100), number(tolerance, "tolerance", 1e-9, 1)
    if instance.features is None:
        raise NotApplicable("ρ_lin needs features")
    task = Comparisons(instance)
    if task.trivial and epsilon > task.gaps(task.rivals).min(initial=math.inf):
        if instance.policies.log_size > math.log(100_000):
            raise NotApplicable("ρ_lin of the trivial class with ε > 0 is limited to 100,000 policies")
        task.rivals = np.indices(task.lost.shape[1:] * len(task.mass)).reshape(len(task.mass), -1).T
    features = spanning(instance.features[task.possible], task.mass)
    directions = np.zeros((len(task.rivals), features.shape[2]))
    for c, mass in enumerate(task.mass):
        directions += mass * (features[c, task.best[c]] - features[c, task.rivals[:, c]])
    # A rival with the best policy's features is worth the same whatever θ is.
    distinct = np.abs(directions).max(axis=1, initial=0) > 1e-12
    task.rivals, directions = task.rivals[distinct], directions[distinct]
    if degenerate := task.degenerate(epsilon):
        return degenerate
    directions /= task.gaps(task.rivals, epsilon)[:, None]
    found = allocate_linear(features, task.mass, directions, tolerance)
    even = np.full(task.lost.shape, 1 / task.lost.shape[1])
    uniform = ((directions @ whitener(features, task.mass, even)) ** 2).sum(axis=1).max()
    return task.result(found.upper, found.lower, uniform, found.design, task.rivals, found.duals)


def _rho_of_clicks(instance: PacInstance, epsilon: float, unit: Complexity) -> float:
    """What takes the place of σ²ρ for 0/1 rewards: half the least rounds per nat against the alternatives.

    It considers the rivals that prove the `unit` complexity. Leaving out the rest can only lower it.
    """
    if not len(unit.rivals):
        return unit.value
    task = Comparisons(instance)
    rivals, means = unit.rivals[:, task.possible], instance.means[task.possible]
    start = unit.design[task.possible], unit.duals
    found = Alternatives(rivals, task.best, task.mass, means, None).allocate(
        task.gaps(rivals, epsilon), *start, _CLICKS_TOLERANCE, _CLICKS_STEPS
    )
    return found.lower / 2


def lower_bound(complexity: float, delta: float) -> float:
    """ρ · log(1/(2.4δ)): at ε = 0, and with the ρ of the noise, no algorithm averages fewer samples."""
    return complexity * math.log(1 / (2.4 * delta)) if delta < 1 / 2.4 else 0.0


def sample_budgets(instance: PacInstance, hardest: Complexity, epsilon: float, delta: float) -> list[float]:
    """Planning figures for the anytime test, under its own design and under even play.

    They are ρ for the rewards' real variance and the margins gap + ε, times the nats that the test needs.
    """
    if not len(hardest.rivals):
        return [hardest.value] * 2
    task = Comparisons(instance)
    rivals, means = (
        np.concatenate([task.rivals, hardest.rivals[:, task.possible]]),
        instance.means[task.possible],
    )
    margins = task.gaps(rivals) + epsilon
    variance = means * (1 - means) if instance.noise is None else np.full(means.shape, instance.noise**2)
    # Even a reward without noise takes about 1/margin samples to tell from one that is rarely extreme.
    variance = np.maximum(variance, margins.min() * np.ptp(instance.mean_range) / 4)
    best = allocate(rivals, task.best, margins**-2.0, task.mass, variance, 0.01).upper
    even = pair_variances(rivals, task.best, task.mass[:, None] * variance * means.shape[1]) / margins**2
    nats = log_threshold(instance.oracle().log_size, delta) + _STAKE_NATS
    return [float(np.ceil(_PER_NAT * nats * value)) for value in (best, even.max())]


def rho_values(instance: PacInstance, epsilon: float) -> RhoValues:
    """The complexities that a trial reports. Recent instances are remembered."""
    oracle = instance.oracle()
    policies = oracle.table if oracle.listed else isinstance(instance.policies, AllPolicies)
    rewards = instance.means, instance.features, instance.noise
    key = joblib.hash((epsilon, instance.context_probabilities, rewards, policies))
    if key not in _cache:
        (value, found), (linear, _) = (_reported(kind, instance, epsilon) for kind in (rho, rho_lin))
        own = None
        if value is not None and found is not None:
            noise = instance.noise
            own = _rho_of_clicks(instance, epsilon, found) if noise is None else noise**2 * value
        if len(_cache) >= 256:
            _cache.clear()
        _cache[key] = RhoValues(value, linear, own)
    return _cache[key]


def _reported(
    complexity: Callable[..., Complexity], instance: PacInstance, epsilon: float
) -> tuple[float | None, Complexity | None]:
    """The value to 0.1%, or the lower end of a wider bracket: that never flatters a ratio."""
    try:
        found = complexity(instance, epsilon, tolerance=9e-4)
    except NotApplicable:
        return None, None
    value = found.value if found.value <= 1.001 * found.lower else found.lower
    return value if math.isfinite(value) else None, found
