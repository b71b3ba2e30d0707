"""The reference for what is possible: the learner's own view."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import BestReward, Estimate
from ilb.numerics.gaussian_process import posterior_mean
from ilb.numerics.linalg import gram


@dataclass(frozen=True)
class Forward:
    """Ridge regression on the rewards, which no inverse estimator sees. Its `width` is √trace(V⁻¹).

    Where they come from a Gaussian process, it is the posterior mean under the true kernel and noise.
    """

    needs: ClassVar = ("rewards",)
    hints: ClassVar = ("process",)
    takes_decisions: ClassVar = True
    ridge: float = 1.0

    def __post_init__(self) -> None:
        require(0 < self.ridge < np.inf, f"ridge must be positive and finite, not {self.ridge}")

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        if "process" in given:
            kernel, noise = given["process"]
            return Estimate(
                scores=posterior_mean(kernel, log.totals, given["rewards"], self.ridge * noise**2)
            )
        matrix = self.ridge * np.eye(log.d) + gram(log.features, log.totals)
        theta = np.linalg.solve(matrix, given["rewards"] @ log.features)
        return Estimate(theta, diagnostics={"width": float(np.sqrt(np.trace(np.linalg.inv(matrix))))})
