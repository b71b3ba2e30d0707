"""The usual model of choice, in which nothing learns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ilb.inverse.auto import intervals
from ilb.inverse.auto.filter.baselines import figures, uniform
from ilb.inverse.auto.filter.logit import PRIOR, clustered, fit_logit
from ilb.inverse.auto.filter.space import NO_CONTRAST, space_of
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import BestReward, Estimate


@dataclass(frozen=True)
class Logit:
    """McFadden's conditional logit, by maximum likelihood. θ is in log odds per unit of each feature."""

    takes_decisions: ClassVar = True
    own_units: ClassVar = True

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        space = space_of(log)
        if not space.varies.any():
            return Estimate(None, "not_identifiable", NO_CONTRAST)
        fit, to_theta = fit_logit(log, space), space.to_theta()
        theta, covariance = to_theta @ fit.mean, to_theta @ clustered(log, space, fit) @ to_theta.T
        reason = "A conditional logit takes the preference as fixed, so its errors ignore any learning."
        reason += " They are clustered by session." * (log.sessions > 1 and not fit.separable)
        if fit.separable:
            reason += (
                " The choices are separable: along some direction no choice"
                " ever goes against the features, so"
                f" the likelihood has no maximum. A normal prior of {PRIOR:g} log odds per standard deviation"
                " keeps θ finite, and its size along that direction means little."
            )
        return Estimate(
            theta,
            "ranking_only",
            reason,
            theta_intervals=intervals.normal(theta, np.diag(covariance)),
            unspanned=space.unspanned,
            diagnostics={
                "explained": figures(uniform(log), fit.log_likelihood / log.rounds)["explained"],
                "log_likelihood": fit.log_likelihood,
            },
            rank_intervals=intervals.ranks(intervals.item_rows(log), intervals.draws(theta, covariance)),
        )
