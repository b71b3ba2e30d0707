"""`auto`'s rule.

The first specialist that recognises the log answers, if a quick test by the filter confirms it. Otherwise
the filter searches all kinds of learner, and refuses the log or answers. The specialists are then asked
again, with the prior that it found. If both fit and differ, the intervals widen.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto import offers, thresholds, validation
from ilb.inverse.auto.agreement import CONFIRMED, confirms, widened
from ilb.inverse.auto.filter.columns import scales_of
from ilb.inverse.auto.fit import Answer, Fit, Kind, Uninformative, always, unidentifiable
from ilb.inverse.auto.fixed import quick_test, search
from ilb.inverse.auto.frame import Frame, frame_of
from ilb.inverse.auto.scale import conclude
from ilb.inverse.auto.screening import screen
from ilb.inverse.auto.specialists.recognise import recognise
from ilb.inverse.auto.validation import Validated, refusal
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Demonstration, Estimate


def decide(
    log: Demonstration, hints: Knowledge, tests: bool = True, passed_later: Collection[str] = ()
) -> Answer:
    """For one run on fixed arms. The filter alone reads any other log: see `offers.py`.

    `passed_later` names the checks that passed on a longer log, of which this one is the beginning.
    """
    try:
        screen(log)
        frame = frame_of(log)
        specialist, reasons = recognise(frame, hints), ""
    except Uninformative as error:
        return always(offers.too_little(log, error))
    except NotApplicable as error:
        specialist, reasons = None, f"No known learner explains the pulls: {error}."

    if specialist and specialist.checks:
        # A learner that leaves nothing to chance is tested more sharply by its schedule than by the filter.
        return partial(conclude, frame, specialist)
    if specialist and CONFIRMED.name in passed_later:
        return partial(_report, frame, specialist, None)
    if not (why := _untestable(frame) if tests else "the tests were turned off"):
        try:
            # Settings at the edge of their range overflow. Such a pass has no finite score, and so loses.
            with np.errstate(all="ignore"):
                return _tested(frame, specialist, hints)
        except np.linalg.LinAlgError:
            why = "the filter's equations are singular"
    untested = (validation.untested(why),)
    if specialist is None:
        return always(replace(unidentifiable(reasons), checks=untested))
    return partial(conclude, frame, replace(specialist, checks=untested))


def _tested(frame: Frame, specialist: Fit | None, hints: Knowledge) -> Answer:
    # Columns in very different units say little of the learner's prior, and often include unused ones.
    found = quick_test(frame, specialist.learner) if specialist and not np.ptp(frame.scales) else None
    if specialist and found and confirms(found, specialist, frame):
        return partial(_report, frame, specialist, found._replace(checks=(*found.checks, CONFIRMED)))

    found = search(frame)
    if refusal(found.checks):
        return always(offers.refused(found))
    posterior = found.posterior
    frame = frame_of(frame.log, scales_of(posterior.whole, posterior.fit.model))
    specialist, own = _second_opinion(frame, hints), posterior.as_fit(frame)
    if specialist is None or posterior.kind is Kind.STANDING:
        return partial(_report, frame, own, found)
    # A filter that read only a sample is a test, but too vague for an answer.
    keeps = posterior.subsampled or confirms(found, specialist, frame)
    kept, other = (specialist, own) if keeps else (own, specialist)
    return partial(_report, frame, widened(kept, other, frame), found)


def _second_opinion(frame: Frame, hints: Knowledge) -> Fit | None:
    """None if the learner played on very unequal columns, as a specialist's prior follows the ridge."""
    try:
        return recognise(frame, hints) if frame.evenly_scaled else None
    except NotApplicable:
        return None


def _untestable(frame: Frame) -> str:
    if not frame.ordered:
        return "the log shows how often each arm was pulled, but not in what order"
    return f"the tests take at most {thresholds.MAX_TESTED} features" * (frame.log.d > thresholds.MAX_TESTED)


def _report(frame: Frame, fit: Fit, found: Validated | None, knowledge: Knowledge) -> Estimate:
    log, fit = frame.log, replace(fit, checks=found.checks if found else ())
    if log.rounds < thresholds.LEAST_ROUNDS * log.d and fit.vagueness(frame.points) > thresholds.MIN_EFFECT:
        result = conclude(
            frame, replace(fit, checks=(*fit.checks, validation.length(log.rounds))), Knowledge()
        )
        reason = f"The pulls fit {fit.name}, but are too few to give more than a rough order."
        result = replace(result, reason=reason)
    else:
        result = conclude(frame, fit, knowledge)
    if found is None:
        return result
    diagnostics = {**result.diagnostics, **found.posterior.figures}
    return replace(result, diagnostics=diagnostics, beliefs=found.posterior.beliefs())
