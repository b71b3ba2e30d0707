"""What a PAC algorithm is told before it starts."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ilb.errors import InputError, require
from ilb.numerics.arrays import Floats, frozen_floats, frozen_ints
from ilb.pac.checks import MAX_SAMPLES, checked_features, distribution, interval, number, whole
from ilb.pac.policies import Contexts, PolicyClass


@dataclass(frozen=True, eq=False)
class PacProblem:
    """Find a policy within `epsilon` of the best of `policies`, with probability 1 − `delta`.

    Declare either `reward_range`, or `mean_range` and the sub-Gaussian `noise` level. `contexts` alone are
    offline contexts, a sample of those to come. With `context_probabilities` they are the exact
    distribution (by default over the ids 0, 1, ...), and `features[i, a]` may then describe action a in the
    i-th of them, for the methods that assume linear rewards. `budget` caps the samples.
    """

    policies: PolicyClass
    _: KW_ONLY
    epsilon: float
    delta: float
    reward_range: tuple[float, float] | None = None
    mean_range: tuple[float, float] | None = None
    noise: float | None = None
    contexts: Any = None
    context_probabilities: Any = None
    features: Any = None
    budget: int = MAX_SAMPLES

    def __post_init__(self) -> None:
        check_class(self.policies)
        clean: dict[str, Any] = {
            "_columns": columns_of(self.contexts),
            "epsilon": number(self.epsilon, "epsilon", 0),
            "delta": number(self.delta, "delta", 0, 1, "()"),
            "budget": whole(self.budget, "budget", 1),
        }
        bounded = self.reward_range is not None
        require(
            (self.mean_range is None) == bounded and (self.noise is None) == bounded,
            "declare either reward_range=(low, high), or both mean_range=(low, high) and noise",
        )
        if bounded:
            clean["reward_range"] = interval(self.reward_range, "reward_range")
        else:
            clean["mean_range"] = interval(self.mean_range, "mean_range")
            clean["noise"] = number(self.noise, "noise", 0)
        if self.contexts is not None:
            clean["contexts"] = as_contexts(self.contexts, self.policies)
        if self.context_probabilities is not None:
            mass = distribution(self.context_probabilities, "context_probabilities")
            listed = len(clean["contexts"]) if "contexts" in clean else self.policies.contexts or len(mass)
            require(len(mass) == listed, f"context_probabilities needs {listed} entries, one per context")
            clean.setdefault("contexts", as_contexts(np.arange(listed), self.policies))
            clean["context_probabilities"] = mass
        if self.features is not None:
            require(self.knows_distribution, "features need context_probabilities")
            shape = len(clean["contexts"]), self.policies.actions
            clean["features"] = checked_features(self.features, shape)
            distinct = len(np.unique(clean["contexts"], axis=0))
            require(distinct == shape[0], "with features, each context must be listed once")
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    @property
    def columns(self) -> list[str] | None:
        """The names of the contexts' columns, if they came as a data frame."""
        return vars(self)["_columns"]

    @property
    def knows_distribution(self) -> bool:
        return self.context_probabilities is not None

    @property
    def low(self) -> float:
        return self._range[0]

    @property
    def width(self) -> float:
        """The width of the range of mean rewards, and so the largest possible gap."""
        return self._range[1] - self._range[0]

    @property
    def scaled_epsilon(self) -> float:
        return self.epsilon / self.width

    @property
    def scaled_noise(self) -> float:
        return (self.noise or 0.0) / self.width

    def scaled(self, rewards: Floats) -> Floats:
        """Rewards in the unit in which their means lie in [0, 1]."""
        return (rewards - self.low) / self.width

    @property
    def _range(self) -> tuple[float, float]:
        ends = self.reward_range or self.mean_range
        assert ends is not None
        return ends


def check_class(policies: Any) -> None:
    require(isinstance(policies, PolicyClass), "policies must be a PolicyClass, such as PolicyTable(table)")
    name = type(policies).__name__
    whole(getattr(policies, "actions", None), f"{name}.actions", 1)
    number(getattr(policies, "log_size", None), f"{name}.log_size", 0)
    if policies.contexts is not None:
        whole(policies.contexts, f"{name}.contexts", 1)


def columns_of(values: Any) -> list[str] | None:
    return [str(name) for name in values.columns] if hasattr(values, "columns") else None


def as_contexts(values: Any, policies: PolicyClass) -> Contexts:
    """Ids as a vector of integers, or feature vectors as rows. A lone id is a batch of one."""
    try:
        array = np.atleast_1d(values)
    except ValueError as error:
        raise InputError("contexts must have rows of equal length") from error
    if policies.contexts is None:
        if array.ndim > 1:
            return frozen_floats(array, "contexts", 2)
        return frozen_ints(array, "context ids (give feature vectors as rows of a matrix)", 1)
    ids = frozen_ints(array, "context ids", 1)
    unknown = ids[(ids < 0) | (ids >= policies.contexts)]
    if len(unknown):
        raise InputError(f"context {unknown[0]} is not among the ids 0 to {policies.contexts - 1}")
    return ids
