"""The filter's search: the kind of learner, its prior and its habits, or else a standing preference."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ilb.inverse.auto import validation
from ilb.inverse.auto.filter.columns import fit_columns
from ilb.inverse.auto.filter.model import Model, Track
from ilb.inverse.auto.filter.posterior import Posterior
from ilb.inverse.auto.filter.search import FAMILIES, Variant, families, improve, standing
from ilb.inverse.auto.filter.settings import Fitted
from ilb.inverse.auto.fit import Kind
from ilb.inverse.auto.thresholds import BEHIND_POPULARITY, FAR_BEHIND, INDEX_BEHIND, LEARNING, TEMPER
from ilb.inverse.decisions import Decisions

# A rival whose weight is below e to minus this is dropped.
OUTWEIGHED = 5.0
# Sessions that differ do so by about these shares of θ's prior variance.
BETWEEN = (0.05, 0.3, 2.0)


def select(
    log: Decisions, whole: Track, part: Track, bases: Sequence[Model], fixed: bool, logit: float = -math.inf
) -> Posterior:
    """`bases` are likely priors, and `logit` is the log evidence of a logit on the `part`."""
    free = ("between",) if bases[0].learner.between else ()
    tried = (families(part, base, FAMILIES, *free, "ridge") for base in bases)
    ranked = max(tried, key=lambda kinds: kinds[0][1].log_posterior)
    first = Posterior(log, whole, part, *ranked[0], fixed=fixed)
    behind = INDEX_BEHIND if first.kind is Kind.LINEAR_INDEX else FAR_BEHIND
    if fixed and first.log_chance < (1 + behind) * first.popularity - BEHIND_POPULARITY:
        return first
    ranked, fit = fit_columns(part, ranked, free)
    fit, still = _apart(part, fit), _apart(part, standing(part, bases[0], *free))
    least = fit.log_posterior - OUTWEIGHED * TEMPER
    rivals = [rival for _, rival in ranked if rival is not fit and rival.log_posterior > least]
    index = dict(ranked)[Kind.LINEAR_INDEX] if fixed else None
    gain = fit.log_posterior - max(still.log_posterior, logit)
    found = Posterior(log, whole, part, ranked[0][0], fit, rivals, fixed, gain, index)
    # A belief that only wanders, as where one person follows another, is not learning.
    if not fixed and not validation.signal(whole.space, found.found.mean, found.found.covariance).passed:
        gain = 0.0
    if gain <= LEARNING:
        return replace(found, kind=Kind.STANDING, fit=still, rivals=[], learning=gain)
    return replace(found, kind=Kind.SOFTMAX) if found.kind is Kind.GREEDY and not found.greedy else found


def _apart(track: Track, fit: Fitted) -> Fitted:
    """With a θ for each session, if that earns its place."""
    if track.sessions == 1 or "between" in fit.free:
        return fit
    return improve(track, fit, Variant([fit.model.but(between=share) for share in BETWEEN], ("between",)))
