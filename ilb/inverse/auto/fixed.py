"""The filter on one run of fixed arms: a quick test of a specialist's kind of learner, and a full search."""

from dataclasses import replace

import numpy as np

from ilb.inverse.auto import thresholds
from ilb.inverse.auto.filter.columns import in_units, suspects
from ilb.inverse.auto.filter.excerpt import RIVALS, excerpt_of
from ilb.inverse.auto.filter.model import Model, affordable
from ilb.inverse.auto.filter.posterior import Posterior
from ilb.inverse.auto.filter.search import FAMILIES, FULL_STEPS, first_fit, refit
from ilb.inverse.auto.filter.settings import climb
from ilb.inverse.auto.fit import Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.selection import select
from ilb.inverse.auto.validation import Validated, refusal, validate

# The multiplications in a pass of the quick test and of the search, and in the passes that finish the search.
WORK, MOST_WORK = 4e6, 1.6e7
# The quick test tries a ridge this many times the usual one.
LARGE_RIDGE = 100.0


def quick_test(frame: Frame, learner: Kind) -> Validated | None:
    """The plain form of this learner, with the frame's prior.

    None if the choices favour another prior: a large ridge, or one that leaves out some columns.
    """
    subsampled, kind = _subsampled(frame), learner if learner in FAMILIES else Kind.SOFTMAX
    slack = thresholds.SUBSAMPLED_SLACK if subsampled else 1.0
    log, track = excerpt_of(frame, WORK / slack)
    fit = first_fit(track, in_units(track, frame.scales).but(batch=frame.batch), kind, steps=FULL_STEPS)
    priors = [fit.model.with_ridge(slice(-1), LARGE_RIDGE * fit.model.ridge[:-1])]
    priors += [fit.model.with_ridge(columns, np.inf) for columns in suspects(track, fit)]
    least = fit.log_posterior + slack * thresholds.PRIOR_GAIN
    if any(climb(track, prior, fit.free, 1).log_posterior > least for prior in priors):
        return None
    return validate(Posterior(log, track, track, kind, fit, fixed=True, quick=True, subsampled=subsampled))


def search(frame: Frame) -> Validated:
    """Every kind of learner, from each likely prior."""
    log, track = excerpt_of(frame, WORK)
    bases = [in_units(track, frame.scales)]
    for other in (in_units(track, np.ones(log.d)), Model.plain(log.d)):
        if all(other.ridge_distance(base) > thresholds.MIN_GAIN for base in bases):
            bases.append(other)
    found = select(log, track, track, [base.but(batch=frame.batch) for base in bases], fixed=True)
    first = validate(found := replace(found, subsampled=_subsampled(frame)))
    # More choices can only bring out a signal. The other failures would stay.
    if refusal([check for check in first.checks if check.name != "signal"]):
        return first
    log, most = excerpt_of(frame, MOST_WORK)
    fit, rivals = refit(most, found.fit, FULL_STEPS), [refit(most, rival, 1) for rival in found.rivals]
    return validate(replace(found, log=log, whole=most, part=most, fit=fit, rivals=rivals, index=None))


def _subsampled(frame: Frame) -> bool:
    """Whether the filter can never read half the rounds with all their rivals."""
    read = affordable(MOST_WORK, frame.size, frame.log.d) * frame.batch
    return frame.size > RIVALS or 2 * read < frame.log.rounds
