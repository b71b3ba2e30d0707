"""`auto`'s rule.

The first specialist that recognises the log answers, if a quick test by the filter confirms it. Otherwise
the filter searches all kinds of learner, and refuses the log or answers. The specialists are then asked
again, with the prior that it found. If both fit and differ, the intervals widen. Where no learning shows,
the answer is a standing preference.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto import arrow, curvature, holdout, offers, standing, thresholds, validation
from ilb.inverse.auto.agreement import CONFIRMED, confirmed, settle
from ilb.inverse.auto.filter.columns import scales_of
from ilb.inverse.auto.fit import Answer, Fit, Kind, Uninformative, always, failed, passed, unidentifiable
from ilb.inverse.auto.fixed import quick_test, search, subsampled
from ilb.inverse.auto.frame import Frame, frame_of
from ilb.inverse.auto.scale import conclude
from ilb.inverse.auto.screening import screen
from ilb.inverse.auto.specialists.recognise import lookalike, recognise
from ilb.inverse.auto.validation import Validated, refusal
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check, Demonstration, Estimate


def decide(
    log: Demonstration, hints: Knowledge, tests: bool = True, passed_later: Collection[str] = ()
) -> Answer:
    """For one run on fixed arms. The filter alone reads any other log: see `offers.py`.

    `passed_later` names the checks that passed on a longer log, of which this one is the beginning.
    """
    try:
        screen(log)
    except Uninformative as error:
        return always(offers.too_little(log, error))
    frame = frame_of(log)
    try:
        specialist, reasons = recognise(frame, hints), ""
    except Uninformative as error:
        return always(unidentifiable(str(error)))
    except NotApplicable as error:
        specialist, reasons = None, f"No known learner explains the pulls: {error}."

    # The filter models neither an eliminating learner, whose schedule is its test, nor one without features.
    if specialist and specialist.eliminates:
        return _unfiltered(frame, specialist)
    modelled = log.d <= thresholds.MAX_TESTED and not (specialist and specialist.ignores_features)
    if specialist and modelled and CONFIRMED.name in passed_later:
        return partial(_report, frame, arrow.marked(frame, specialist), None)
    if tests and frame.ordered and modelled:
        # Settings at the edge of their range overflow. Such a pass has no finite score, and so loses.
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            return _filtered(frame, specialist, hints)
    if specialist is None:
        return always(unidentifiable(reasons))
    return _unfiltered(frame, specialist, holdout.test(frame, hints) if tests else validation.TURNED_OFF)


def _filtered(frame: Frame, specialist: Fit | None, hints: Knowledge) -> Answer:
    learns = arrow.points_forward(frame)
    # On a sample of the log, the filter sees only a gross change of taste.
    moved = subsampled(frame) and refusal([held := holdout.test(frame, hints)])
    # Columns in very different units say little of the learner's prior, and often include unused ones.
    plain = not moved and not np.ptp(frame.scales)
    found = quick_test(frame, specialist.learner, learns) if specialist and plain else None
    if specialist and found and (fit := confirmed(specialist, found, frame)):
        return partial(_report, frame, fit, found._replace(checks=(*found.checks, CONFIRMED)))
    if specialist and (other := lookalike(frame, hints, specialist)):
        return _unfiltered(frame, other, holdout.test(frame, hints))

    found = search(frame, learns)
    if moved and not found.change:
        found = found._replace(checks=tuple(held if c.name == held.name else c for c in found.checks))
    if refusal(found.checks):
        return always(offers.refused(found))
    posterior = found.posterior
    frame = frame_of(frame.log, scales_of(posterior.whole, posterior.fit.model))
    if posterior.kind is Kind.STANDING:
        return partial(_report, frame, standing.on_fixed_arms(frame), found)
    specialist = _second_opinion(frame, hints)
    if not (frame.independent or (specialist and specialist.learner is posterior.kind)):
        found = found._replace(checks=curvature.unaided(posterior, found.checks))
    return partial(_report, frame, settle(specialist, found, frame), found)


def _second_opinion(frame: Frame, hints: Knowledge) -> Fit | None:
    """None if the learner played on very unequal columns, as a specialist's prior follows the ridge."""
    try:
        return recognise(frame, hints) if frame.evenly_scaled else None
    except NotApplicable:
        return None


def _unfiltered(frame: Frame, fit: Fit, *checks: Check) -> Answer:
    """The specialist, under its own tests and these."""
    fit = arrow.marked(frame, replace(fit, checks=(*fit.checks, *checks)))
    if reason := refusal(fit.checks):
        closest = None if failed(fit.checks, "movement") else fit.direction(frame)
        return always(replace(unidentifiable(reason), checks=fit.checks, best_fit=closest))
    if frame.ordered and not passed(fit.checks, "learning"):
        fit = replace(standing.on_fixed_arms(frame), checks=(validation.learning(False),))
    return partial(conclude, frame, fit)


def _report(frame: Frame, fit: Fit, found: Validated | None, knowledge: Knowledge) -> Estimate:
    log, checks = frame.log, (*fit.checks, *(found.checks if found else ()))
    if log.rounds < thresholds.LEAST_ROUNDS * log.d and fit.vagueness(frame.points) > thresholds.MIN_EFFECT:
        checks = (*checks, validation.length(log.rounds))
    caveat = fit.caveat or (found.posterior.caveat if found else "")
    result = conclude(frame, replace(fit, checks=checks, caveat=caveat), knowledge)
    if found is None:
        return result
    diagnostics = {**result.diagnostics, **found.posterior.figures}
    return replace(result, diagnostics=diagnostics, beliefs=found.posterior.beliefs())
