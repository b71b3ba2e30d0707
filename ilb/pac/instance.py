"""A simulated contextual bandit: the truth that algorithms are kept from."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ilb.errors import require
from ilb.numerics.arrays import Floats, Ints, frozen_floats
from ilb.pac.checks import checked_features, distribution, interval, number
from ilb.pac.contexts import KnownContexts
from ilb.pac.oracle import Oracle, relative, totals
from ilb.pac.policies import Policy, PolicyClass
from ilb.pac.problem import PacProblem, as_contexts, check_class


@dataclass(frozen=True, eq=False)
class PacInstance:
    """Context i arrives with `context_probabilities[i]`, and action a then earns `means[i, a]` on average.

    Rewards are Bernoulli, or Gaussian if `noise` is given. `mean_range` is what algorithms are told of the
    means. `contexts` are ids by default, or rows of features. If `features[i, a]` are given, the means must
    be linear in them.
    """

    context_probabilities: Any
    means: Any
    policies: PolicyClass
    _: KW_ONLY
    noise: float | None = None
    mean_range: Any = None
    contexts: Any = None
    features: Any = None

    def __post_init__(self) -> None:
        check_class(self.policies)
        mass = distribution(self.context_probabilities, "context_probabilities")
        means = frozen_floats(self.means, "means", 2)
        shape = len(mass), self.policies.actions
        require(means.shape == shape, f"means must have {shape[0]} rows (contexts) of {shape[1]} actions")
        require(np.abs(means).max() <= 1e100, "means must be at most 1e100 in size")
        contexts = as_contexts(
            np.arange(len(mass)) if self.contexts is None else self.contexts, self.policies
        )
        require(len(contexts) == len(np.unique(contexts, axis=0)), "contexts must be distinct")
        require(
            len(contexts) == len(mass) and self.policies.contexts in (None, len(mass)),
            f"the policies, the contexts and the means must all have {len(mass)} contexts",
        )
        rounded = min(math.floor(means.min()), 0), max(math.ceil(means.max()), 1)
        low, high = interval(
            np.array(rounded, float) if self.mean_range is None else self.mean_range, "mean_range"
        )
        require(low <= means.min() and means.max() <= high, "mean_range must hold every mean")
        clean = {
            "context_probabilities": mass,
            "means": means,
            "contexts": contexts,
            "mean_range": (low, high),
        }
        if self.noise is None:
            require(
                0 <= means.min() <= means.max() <= 1, "Bernoulli means must lie in [0, 1]; give a noise level"
            )
        else:
            clean["noise"] = number(self.noise, "noise", 0)
        if self.features is not None:
            clean["features"] = features = checked_features(self.features, shape)
            require(is_linear(means, features), "the mean rewards must be linear in the features")
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    def oracle(self) -> Oracle:
        """An oracle over the contexts that can arrive, in their order."""
        exact = {"contexts": self.contexts, "context_probabilities": self.context_probabilities}
        problem = PacProblem(self.policies, epsilon=0, delta=0.5, reward_range=(0, 1), **exact)
        return Oracle(self.policies, KnownContexts(problem))

    @cached_property
    def best_policy(self) -> Policy:
        possible = self.context_probabilities > 0
        return self.oracle().best((self.context_probabilities[:, None] * self.means)[possible]).policy

    @cached_property
    def best_actions(self) -> Ints:
        return np.asarray(self.policies.act(self.best_policy, self.contexts))

    def gap(self, policy: Policy) -> float:
        """The best policy's value less this one's."""
        lost = -self.context_probabilities[:, None] * relative(self.means, self.best_actions)
        return max(0.0, float(totals(np.asarray(self.policies.act(policy, self.contexts)), lost)))

    @property
    def rounding(self) -> float:
        """Gaps up to this are ties."""
        return 1e-14 * float(np.abs(self.means).max())


def is_linear(means: Floats, features: Floats, theta: Floats | None = None) -> bool:
    """Whether means = features @ θ, for this θ or the best, up to the rounding of a written file."""
    flat = features.reshape(means.size, -1)
    fitted = flat @ (np.linalg.lstsq(flat, means.ravel())[0] if theta is None else theta)
    return bool(np.abs(fitted - means.ravel()).max() <= 1e-4 * np.abs(means).max())
