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
from ilb.inverse.auto.thresholds import (
    BEHIND_POPULARITY,
    FAR_BEHIND,
    INDEX_BEHIND,
    LEARNING,
    MIN_GAIN,
    SESSION_ROTATIONS,
    TEMPER,
)
from ilb.inverse.decisions import Decisions

# A rival whose weight is below e to minus this is dropped.
OUTWEIGHED = 5.0
# Sessions that differ do so by about these shares of θ's prior variance.
BETWEEN = (0.05, 0.3, 2.0)


def select(
    log: Decisions, whole: Track, part: Track, bases: Sequence[Model], fixed: bool, logit: float = -math.inf
) -> Posterior:
    """`bases` are likely priors, and `logit` is the log evidence of a logit on the `part`."""
    tried = {base: families(part, base, FAMILIES, *_pooling(base), "ridge") for base in bases}
    base, ranked = max(tried.items(), key=lambda pair: pair[1][0][1].log_posterior)
    if part.sessions > 1 and not bases[0].learner.between:
        # A learner's habits can stand in for sessions that differ, so that is asked before them too.
        apart = families(part, base.but(between=BETWEEN[1]), FAMILIES, "between", "ridge")
        ranked = apart if apart[0][1].log_posterior > ranked[0][1].log_posterior + MIN_GAIN else ranked
    free = _pooling(ranked[0][1].model)
    first = Posterior(log, whole, part, *ranked[0], fixed=fixed)
    behind = INDEX_BEHIND if first.kind is Kind.LINEAR_INDEX else FAR_BEHIND
    if fixed and first.log_chance < (1 + behind) * first.popularity - BEHIND_POPULARITY:
        return first
    ranked, fit = fit_columns(part, ranked, free)
    fit, still = _apart(part, fit), _apart(part, standing(part, bases[0], *_pooling(bases[0])))
    least = fit.log_posterior - OUTWEIGHED * TEMPER
    rivals = [rival for _, rival in ranked if rival is not fit and rival.log_posterior > least]
    index = dict(ranked)[Kind.LINEAR_INDEX] if fixed else None
    found = Posterior(log, whole, part, ranked[0][0], fit, rivals, fixed, True, index, still)
    # A belief that only wanders, as where one person follows another, is not learning.
    wanders = (
        not fixed and not validation.signal(whole.space, found.found.mean, found.found.covariance).passed
    )
    if wanders or not learns(part, fit, max(still.log_posterior, logit)):
        return found.as_standing(still)
    return replace(found, kind=Kind.SOFTMAX) if found.kind is Kind.GREEDY and not found.greedy else found


def _pooling(model: Model) -> tuple[str, ...]:
    return ("between",) if model.learner.between else ()


def learns(track: Track, fit: Fitted, still: float) -> bool:
    """Whether the learner predicts better than a standing preference, whose log posterior is `still`.

    A learner in each session can also stand in for people's different tastes, but it then predicts as well
    whichever round a session begins with.
    """
    rotations = SESSION_ROTATIONS if track.sessions > 1 else ()
    rotated = (track.rotated(share).filter(fit.model).total for share in rotations)
    return fit.log_posterior - still > LEARNING and all(
        fit.found.total - total > LEARNING for total in rotated
    )


def _apart(track: Track, fit: Fitted) -> Fitted:
    """With a θ for each session, if that earns its place."""
    if track.sessions == 1 or "between" in fit.free:
        return fit
    return improve(track, fit, Variant([fit.model.but(between=share) for share in BETWEEN], ("between",)))
