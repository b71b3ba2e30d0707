"""CODA's design: Frank–Wolfe on a sparse λ, with a γ for each supported policy and one γ₀ for all others.

For an anchor b and margins t(π) = εₗ + gap(π)/4, it seeks the least n and a design p for which every policy
has γ(π) · v(π) + L / (γ(π) · n) ≤ t(π), where v is the variance of comparing π with b under p.
"""

import math
from typing import NamedTuple

import numpy as np

from ilb.numerics.allocation import allocate, pair_variances, square_root_design
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.oracle import Found, Oracle, disagreement_scores, totals
from ilb.pac.policies import Policy

# The threshold width is proved for γ up to this.
MAX_GAMMA = 1 / 8
# The share of uniform play, in the role of the paper's η.
_EXPLORATION = 0.02
# Steps of the last search for γ₀. It rarely takes more than two.
_NARROWING = 4


class RoundDesign(NamedTuple):
    support: list[Policy]
    # λ ⊙ γ, which defines the design in any context.
    weights: Floats
    gammas: Floats
    shared_gamma: float
    samples: float
    # Primal less dual value at `samples`, as a fraction of the λ-weighted margin.
    duality_gap: float
    iterations: int


class _Vertex(NamedTuple):
    """The policy outside the support whose gradient at γ₀ = `gamma` is largest, and that gradient."""

    gradient: float
    gamma: float
    found: Found | None


def design_of(actions: Ints, anchor: Ints, weights: Floats, width: int) -> Floats:
    """p(c, a) ∝ √((λ ⊙ γ)ᵀ t(c, a)), mixed with uniform play."""
    root = square_root_design(actions, anchor, weights, np.ones((len(anchor), width)))
    return (1 - _EXPLORATION) * root + _EXPLORATION / width


class FrankWolfe:
    """One round's problem. `gaps` are scores for any policy's gap; those in `start` have their own."""

    def __init__(
        self,
        oracle: Oracle,
        anchor: Policy,
        gaps: Floats,
        start: dict[Policy, float],
        accuracy: float,
        threshold: float,
    ) -> None:
        self.oracle, self.gaps, self.accuracy, self.threshold = oracle, gaps, accuracy, threshold
        self.anchor, self.support = oracle.act(anchor), list(start)
        self.actions = oracle.acts(self.support)
        self.margins = self._margins(np.array(list(start.values())))
        self.duals = np.ones(len(start))
        self.excluded = oracle.identities([anchor, *start])

    def solve(self, tolerance: float, max_iterations: int) -> RoundDesign:
        vertex, iterations = _Vertex(math.inf, MAX_GAMMA, None), 0
        if not self.support:
            self._extend([self._vertex(MAX_GAMMA, self._correct(tolerance), -math.inf)])
        while iterations < max_iterations:
            iterations += 1
            samples = (1 + tolerance / 2) * self._correct(tolerance / 4)
            tried = self._descend(vertex.gamma, samples)
            vertex = min(tried, key=lambda v: v.gradient)
            ended = vertex.found is None or iterations == max_iterations
            if ended or not self._extend([vertex, *tried[-2:]]):
                break
        # The primal, not the dual, sets n, so an unconverged run takes more samples and never too few.
        while vertex.found is not None and samples < 1e18:
            samples *= 1 + max(tolerance, 0.05)
            vertex = min(self._descend(vertex.gamma, samples), key=lambda v: v.gradient)
        vertex = vertex._replace(gamma=self._narrowest(vertex.gamma, samples))
        rate = self.threshold / samples
        gradient = self.gammas * self.variances + rate / self.gammas - (self.margins - self.accuracy)
        primal = self._vertex(vertex.gamma, samples, gradient.max() if self.support else 0.0).gradient
        # h(λ, γ, n) is the λ-weighted gradient.
        gap = float(primal) / self.accuracy
        if self.support:
            lambdas = self.weights / self.gammas
            gap = max(float((primal * lambdas.sum() - lambdas @ gradient) / (lambdas @ self.margins)), 0.0)
        return RoundDesign(self.support, self.weights, self.gammas, vertex.gamma, samples, gap, iterations)

    def _narrowest(self, gamma: float, samples: float) -> float:
        """Once n is fixed, the γ₀ with the least width outside the support.

        The feasible one can be far too small.
        """
        if (widest := self._vertex(gamma, samples, -math.inf)).found is None:
            return gamma
        for _ in range(_NARROWING):
            # The largest width is convex in γ₀, so the best γ₀ of the policy that has it points the way.
            variance = max(float(totals(widest.found.actions, self.spread)), 1e-300)
            aim = min(math.sqrt(self.threshold / (variance * samples)), MAX_GAMMA)
            if abs(math.log(aim / widest.gamma)) < 0.1:
                break
            tries = (
                self._vertex(widest.gamma * (aim / widest.gamma) ** part, samples, -math.inf)
                for part in (1, 0.5, 0.25)
            )
            if (better := next((v for v in tries if v.found and v.gradient < widest.gradient), None)) is None:
                break
            widest = better
            assert widest.found
        return widest.gamma

    def _margins(self, gaps: Floats) -> Floats:
        return self.accuracy + np.maximum(gaps / 4, -self.accuracy / 2)

    def _correct(self, tolerance: float) -> float:
        """The fully corrective step: the best λ on the support, each γ at its optimum. Returns its n."""
        mass, scale, ones = self.oracle.known.mass, self.margins**-2.0, np.ones(self.gaps.shape)
        if self.support:
            self.duals = allocate(
                self.actions, self.anchor, scale, mass, ones, tolerance, self.duals, 200
            ).duals
        self.weights = self.duals * scale
        per_action = mass[:, None] / design_of(self.actions, self.anchor, self.weights, self.gaps.shape[1])
        self.spread = disagreement_scores(per_action, self.anchor)
        self.variances = pair_variances(self.actions, self.anchor, per_action)
        self.gammas = np.minimum(self.margins / (2 * np.maximum(self.variances, 1e-300)), MAX_GAMMA)
        needs = self.threshold / (self.gammas * (self.margins - self.gammas * self.variances))
        return float(needs.max()) if self.support else 2 * self.threshold / (MAX_GAMMA * self.accuracy)

    def _vertex(self, gamma: float, samples: float, above: float) -> _Vertex:
        """Outside the support the gradient in λ is linear in a policy's actions, so the oracle finds it."""
        fixed = self.threshold / (gamma * samples)
        found = self.oracle.best_outside(gamma * self.spread - self.gaps / 4, self.excluded, above - fixed)
        return _Vertex(above if found is None else found.value + fixed, gamma, found)

    def _descend(self, gamma: float, samples: float) -> list[_Vertex]:
        """Descend in log γ₀, halving the step once the slope turns, until no gradient is above εₗ."""
        tried, stride, previous, turned = [self._vertex(gamma, samples, self.accuracy)], 0.2, 0.0, False
        while (found := tried[-1].found) is not None and stride > 0.04 and len(tried) < 60:
            slope = float(totals(found.actions, self.spread)) - self.threshold / (gamma**2 * samples)
            turned |= slope * previous < 0
            stride, previous = stride * (0.5 if turned else 1.5), slope
            if gamma == MAX_GAMMA and slope < 0:
                break
            gamma = min(gamma * math.exp(-math.copysign(stride, slope)), MAX_GAMMA)
            tried.append(self._vertex(gamma, samples, self.accuracy))
        return tried

    def _extend(self, vertices: list[_Vertex]) -> bool:
        """Add these policies to the support, and say whether any was new."""
        size = len(self.support)
        for found in (vertex.found for vertex in vertices if vertex.found is not None):
            if not (identity := self.oracle.identities([found.policy])) <= self.excluded:
                self.excluded |= identity
                self.support.append(found.policy)
                self.actions = np.concatenate([self.actions, found.actions[None]])
                self.margins = np.append(self.margins, self._margins(totals(found.actions, self.gaps)))
                self.duals = np.append(self.duals, 1 / (size + 1))
        return len(self.support) > size
