"""The filter on one run of fixed arms: a quick test of a specialist's kind of learner, and a full search."""

from dataclasses import replace

import numpy as np

from ilb.inverse.auto import curvature, thresholds
from ilb.inverse.auto.filter.columns import in_units, suspects
from ilb.inverse.auto.filter.excerpt import RIVALS, excerpt_of
from ilb.inverse.auto.filter.model import Model, Track, affordable
from ilb.inverse.auto.filter.posterior import Posterior
from ilb.inverse.auto.filter.search import (
    BATCHES,
    FAMILIES,
    FULL_STEPS,
    Variant,
    first_fit,
    improve,
    refit,
    standing,
)
from ilb.inverse.auto.filter.settings import climb
from ilb.inverse.auto.fit import Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.selection import learns, select
from ilb.inverse.auto.validation import Validated, popularity, refusal, validate

# The multiplications in a pass of the quick test and of the search, and in the passes that finish the search.
WORK, MOST_WORK = 4e6, 1.6e7
# The filter's kind for a specialist that has none of its own. For the rest it is a softmax.
NEAREST = {Kind.UCB: Kind.LINEAR_INDEX, Kind.INDEPENDENT_LINUCB: Kind.LINEAR_INDEX}


def quick_test(frame: Frame, learner: Kind, arrow: bool) -> Validated | None:
    """The plain form of this learner, with the frame's prior.

    None if the choices favour another prior: a large ridge, or one that leaves out some columns.
    `arrow` says whether the arrow of time has shown learning already.
    """
    kind = learner if learner in FAMILIES else NEAREST.get(learner, Kind.SOFTMAX)
    sample = subsampled(frame)
    slack = thresholds.SUBSAMPLED_SLACK if sample else 1.0
    log, track = excerpt_of(frame, WORK / slack)
    base = in_units(track, frame.scales).but(batch=frame.batch)
    fit = first_fit(track, base, kind, steps=FULL_STEPS)
    priors = [fit.model.with_ridge(slice(-1), thresholds.LARGE_RIDGE * fit.model.ridge[:-1])]
    priors += [fit.model.with_ridge(columns, np.inf) for columns in suspects(track, fit)]
    rival = max(climb(track, prior, fit.free, 1).log_posterior for prior in priors)
    if rival > fit.log_posterior + slack * thresholds.PRIOR_GAIN:
        # A learner that draws afresh between its updates is slow to start too, as under a large ridge.
        batches = [fit.model.but(batch=size) for size in (frame.batch, *BATCHES) if size >= frame.batch]
        fit = improve(track, fit, Variant(batches))
        if rival > fit.log_posterior + thresholds.MIN_GAIN:
            return None
    learning = arrow or learns(track, fit, standing(track, base).log_posterior)
    found = Posterior(log, track, track, kind, fit, (), True, learning, quick=True, subsampled=sample)
    return validate(replace(found, curved=_curved(frame, WORK / slack, track)))


def search(frame: Frame, arrow: bool) -> Validated:
    """Every kind of learner, from each likely prior."""
    log, track = excerpt_of(frame, WORK)
    bases = [in_units(track, frame.scales)]
    for other in (in_units(track, np.ones(log.d)), Model.plain(log.d)):
        if all(other.ridge_distance(base) > thresholds.MIN_GAIN for base in bases):
            bases.append(other)
    found = select(log, track, track, [base.but(batch=frame.batch) for base in bases], fixed=True)
    found = replace(found, subsampled=subsampled(frame), curved=_curved(frame, WORK, track))
    if not arrow and not popularity(found).passed:
        # A wandering belief can stand in for a habit, but the habit itself predicts better.
        found = found.as_standing(standing(track, bases[0]))
    first = validate(found)
    # More choices can only bring out a signal. The other failures would stay.
    if refusal([check for check in first.checks if check.name != "signal"]):
        return first
    log, most = excerpt_of(frame, MOST_WORK)
    fit, rivals = refit(most, found.fit, FULL_STEPS), [refit(most, rival, 1) for rival in found.rivals]
    found = replace(found, log=log, whole=most, part=most, fit=fit, rivals=rivals)
    last = validate(replace(found, index=None, still=None, curved=None))
    return last._replace(checks=(*last.checks, *(c for c in first.checks if c.name in curvature.CHECKS)))


def _curved(frame: Frame, work: float, plain: Track) -> Track | None:
    """The excerpt is built again, as the pulls between its bursts are summed over all columns."""
    more = curvature.products(frame.log.arms[frame.inside], frame.totals, plain.space)
    return curvature.beside(excerpt_of(frame, work, more)[1], plain)


def subsampled(frame: Frame) -> bool:
    """Whether the filter can never read half the rounds with all their rivals."""
    read = affordable(MOST_WORK, frame.size, frame.log.d) * frame.batch
    return frame.size > RIVALS or 2 * read < frame.log.rounds
