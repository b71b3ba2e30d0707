"""The answer for a log of changing offers, or of several sessions."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ilb.errors import option, require
from ilb.inverse.auto import curvature, intervals, thresholds, validation
from ilb.inverse.auto.filter import baselines
from ilb.inverse.auto.filter.columns import in_units, scales_of
from ilb.inverse.auto.filter.logit import clustered, fit_logit
from ilb.inverse.auto.filter.model import Model, Track, rounds_of, track_of
from ilb.inverse.auto.filter.posterior import EXPLORATION, Posterior
from ilb.inverse.auto.filter.search import FULL_STEPS
from ilb.inverse.auto.filter.settings import climb
from ilb.inverse.auto.filter.space import NO_CONTRAST, Space, space_of
from ilb.inverse.auto.fit import Answer, Kind, Uninformative, always, failed, unidentifiable
from ilb.inverse.auto.frame import frame_of
from ilb.inverse.auto.scale import conclude
from ilb.inverse.auto.selection import BETWEEN, select
from ilb.inverse.auto.thresholds import LEAST_ROUNDS, MIN_GAIN, SCALE_ERRORS
from ilb.inverse.auto.validation import Validated, refusal, validate
from ilb.inverse.decisions import Decisions
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check, Demonstration, Estimate
from ilb.numerics.arrays import Floats, Ints

# The multiplications in a pass while settings are searched for: 4,000 rounds of 10 candidates and 6 features.
WORK = 6e6


def read(log: Decisions, per_session: bool = False) -> Answer:
    whole = track_of(log, _greedy(log))
    if not whole.space.varies.any():
        return always(unidentifiable(NO_CONTRAST))
    if len(whole.choices) < LEAST_ROUNDS and not per_session:
        return always(by_logit(log, validation.length(len(whole.choices))))
    if log.d > thresholds.MAX_FEATURES:
        why = f"learners are fitted to at most {thresholds.MAX_FEATURES} features"
        require(not per_session, f"{option('per_session')} fits a learner, and {why}; this log has {log.d}")
        return always(by_logit(log, validation.untested(why)))
    part, fixed = whole.within(WORK), len(log.offsets) == 2
    first = log.prefix(int(part.rounds.counts.sum()))
    bases = [Model.plain(log.d), in_units(whole, np.ones(log.d))]
    bases = bases if bases[0].ridge_distance(bases[1]) > MIN_GAIN else bases[1:]
    bases = [base.but(between=BETWEEN[1] * per_session) for base in bases]
    # A logit foretells the choices, which are harder than the logged favourites.
    evidence = fit_logit(first, space_of(first)).evidence if log.probabilities is None else -np.inf
    posterior = select(log, whole, part, bases, fixed, evidence)
    found = validate(posterior := replace(posterior, curved=_curved(log, part) if fixed else None))
    found = found._replace(
        checks=tuple(c for c in found.checks if not (per_session and c.name == "sessions"))
    )
    sessions = _each_session(posterior) if per_session else ()

    def answer(knowledge: Knowledge) -> Estimate:
        if posterior.kind is Kind.STANDING:
            result = _standing(found, evidence)
        elif refusal(found.checks):
            result = refused(found)
        else:
            result = (_on_fixed_arms if fixed else _scaled)(posterior, knowledge)
        diagnostics = {**result.diagnostics, **posterior.figures}
        beliefs = posterior.beliefs()
        return replace(
            result,
            checks=found.checks,
            change=found.change,
            beliefs=beliefs,
            sessions=sessions,
            diagnostics=diagnostics,
        )

    return answer


def _curved(log: Decisions, part: Track) -> Track | None:
    arms = np.column_stack([log.features, curvature.products(log.features, log.totals, part.space)])
    space = space_of(Decisions(arms, log.offsets, [0]))
    return curvature.beside(Track(rounds_of(arms, *part.rounds[1:]), space), part)


def _greedy(log: Decisions) -> Ints | None:
    """The row that the learner gave the highest chance in each run, or −1 where several tie."""
    if log.probabilities is None:
        return None
    starts, sizes = log.offsets[:-1], np.diff(log.offsets)
    top = log.probabilities == np.repeat(np.maximum.reduceat(log.probabilities, starts), sizes)
    places = np.add.reduceat(top * (np.arange(len(top)) - np.repeat(starts, sizes)), starts)
    tops = np.add.reduceat(top.astype(np.int64), starts)[log.offer]
    # A chance above a half is the highest, whatever the others are.
    sure = log.probabilities[log.rows] > 0.5
    seen = np.where(tops == 1, places[log.offer], np.where(sure, log.chosen, -1))
    return seen if (seen >= 0).sum() >= max(LEAST_ROUNDS, len(seen) / 2) else None


def as_direction(log: Decisions, space: Space, mean: Floats, covariance: Floats, reason: str) -> Estimate:
    """From a normal θ in standard coordinates."""
    return replace(_direction(intervals.item_rows(log), space, mean, covariance), reason=reason)


def _direction(items: Floats | None, space: Space, mean: Floats, covariance: Floats) -> Estimate:
    to_theta = space.to_theta()
    theta, drawn = to_theta @ mean, intervals.draws(mean, covariance) @ to_theta.T
    return Estimate(
        intervals.unit(theta),
        "ranking_only",
        theta_intervals=intervals.direction(theta, drawn),
        unspanned=space.unspanned,
        rank_intervals=intervals.ranks(items, drawn),
    )


def by_logit(log: Decisions, why: Check) -> Estimate:
    """For a log to which no learner can be fitted."""
    space = space_of(log)
    fit = fit_logit(log, space)
    figures = baselines.figures(baselines.uniform(log), fit.log_likelihood / log.rounds)
    if not fit.mean.any():
        return replace(unidentifiable("The choices favour no features at all."), checks=(why,))
    reason = "No learner was fitted, so θ is the direction of a conditional logit, which ignores learning."
    result = as_direction(log, space, fit.mean, clustered(log, space, fit), reason)
    return replace(result, checks=(why,), diagnostics={"explained": figures["explained"]})


def too_little(log: Demonstration, error: Uninformative) -> Estimate:
    """A log that is too short for any learner can still show which features are preferred."""
    short = log.rounds < LEAST_ROUNDS * log.d and log.d <= thresholds.MAX_TESTED
    if short and np.ptp(log.arms[log.totals > 0], axis=0).any():
        space = space_of(log)
        gain = fit_logit(log, space).log_likelihood - log.rounds * baselines.uniform(log)
        if chdtrc(space.basis.shape[1], 2 * gain) < thresholds.SHORT_LEVEL:
            return by_logit(log, validation.length(log.rounds))
    return unidentifiable(str(error))


def refused(found: Validated) -> Estimate:
    """If θ moves, the filter's is that of some stretch of the log, and no summary of it."""
    posterior, checks, _ = found
    closest = intervals.unit(posterior.whole.space.to_theta() @ posterior.found.mean)
    return replace(
        unidentifiable(refusal(checks)),
        best_fit=None if failed(checks, "movement") else closest,
        change=found.change,
        checks=checks,
        diagnostics=posterior.figures,
    )


def _standing(found: Validated, evidence: float) -> Estimate:
    """People differ, and have reasons of their own, yet the features say what they prefer on average."""
    posterior = found.posterior
    decisive = ["signal", *(["movement", "residuals"] if posterior.fixed else [])]
    decisive += ["movement"] if found.change and posterior.log.sessions == 1 else []
    if reason := refusal([check for check in found.checks if check.name in decisive]):
        return replace(refused(found), reason=reason)
    log, space = posterior.log, posterior.whole.space
    mean, covariance = posterior.found.mean, posterior.covariance()
    # The logit weighs all rounds alike, and its errors allow for sessions that differ in any way.
    mixed = failed(found.checks, "movement") or (log.sessions > 1 and log.probabilities is None)
    if mixed or evidence > posterior.fit.log_posterior:
        fit = fit_logit(log, space)
        mean = fit.mean
        covariance = (
            clustered(log, space, fit) if log.sessions > 1 else fit.covariance * posterior.overdispersion
        )
    reason = "The choices fit a standing preference, which has a direction but no scale."
    return replace(as_direction(log, space, mean, covariance, reason), learner=Kind.STANDING.value)


def _scaled(posterior: Posterior, knowledge: Knowledge) -> Estimate:
    """Choices fix only the ratios of θ, the exploration and the noise, so any one of them fixes the rest."""
    log, space, kind = posterior.log, posterior.whole.space, posterior.kind
    known = []
    if knowledge.exploration_scale and kind in EXPLORATION and (steady := _steady(posterior)):
        setting, meaning = EXPLORATION[kind]
        known.append(
            (steady, setting, knowledge.exploration_scale, f"the exploration scale, read as {meaning},")
        )
    if knowledge.noise:
        known.append((posterior, "noise", knowledge.noise, "the noise"))
    scaled = []
    for source, setting, value, words in known:
        if (own := getattr(source.fit.model.learner, setting)) > 0:
            scaled.append(
                (source.found.mean * value / own, source.covariance(setting) * (value / own) ** 2, words)
            )
    for fact in knowledge.known:
        # An offset in the rewards changes no choice, and would spoil this.
        if fact.row is not None and not len(space.unspanned) and not posterior.caveat:
            row, mean = log.features[fact.row] * space.factors, posterior.found.mean
            if (
                own := row @ mean
            ) * fact.high > 0 and own**2 > SCALE_ERRORS**2 * row @ posterior.covariance() @ row:
                slope = (np.eye(log.d) - np.outer(mean, row) / own) * fact.high / own
                words = "the known reward, if rewards have no offset,"
                scaled.append((mean * fact.high / own, slope @ posterior.covariance() @ slope.T, words))

    def relative_error(entry: tuple[Floats, Floats, str]) -> float:
        along = space.covariance @ entry[0]
        return float(np.sqrt(along @ entry[1] @ along) / (along @ entry[0]))

    if not scaled or SCALE_ERRORS * relative_error(best := min(scaled, key=relative_error)) > 1:
        why = (
            "what was given leaves the scale open"
            if scaled
            else "the noise or the exploration scale would add a scale"
        )
        reason = f"The choices fit {kind} and give θ's direction; {why}."
        return replace(
            as_direction(log, space, posterior.found.mean, posterior.covariance(), reason), learner=kind.value
        )
    (mean, covariance, words), to_theta = best, space.to_theta()
    result = as_direction(log, space, mean, covariance, f"The choices fit {kind}; {words} sets the scale.")
    theta, covariance = to_theta @ mean, to_theta @ covariance @ to_theta.T
    bounds = intervals.normal(theta, np.diag(covariance))
    return replace(result, theta=theta, verdict="ok", learner=kind.value, theta_intervals=bounds)


def _steady(posterior: Posterior) -> Posterior | None:
    """The posterior with a constant width, unless the log shows a growing one, which no one number states."""
    fit = posterior.fit
    if "bonus_power" not in fit.free:
        return posterior
    free = [name for name in fit.free if name != "bonus_power"]
    steady = climb(posterior.part, fit.model.but(bonus_power=0.0), free, FULL_STEPS)
    return replace(posterior, fit=steady) if steady.log_posterior > fit.log_posterior - MIN_GAIN else None


def _on_fixed_arms(posterior: Posterior, knowledge: Knowledge) -> Estimate:
    log, posterior = posterior.log, (knowledge.exploration_scale and _steady(posterior)) or posterior
    pooled = Demonstration(log.features, log.chosen, log.counts)
    frame = frame_of(pooled, scales_of(posterior.whole, posterior.fit.model))
    fit = replace(posterior.as_fit(frame), checks=(validation.learning(True),))
    misfit = np.sqrt(np.mean((frame.points @ frame.nearest_constant - 1) ** 2))
    if frame.shift is None and misfit < thresholds.MIN_EFFECT and len(knowledge.known) < 2:
        why = "the features can nearly make a constant, so a baseline in the rewards would not show"
        fit = replace(fit, caveat=fit.caveat or why)
    return conclude(frame, fit, knowledge)


def _each_session(posterior: Posterior) -> tuple[Estimate, ...]:
    """A second pass, so that the first sessions too gain from what all have in common."""
    whole = posterior.whole
    again = whole.filter(
        posterior.fit.model, sessions=True, prior=(posterior.found.mean, posterior.found.covariance)
    )
    items = intervals.item_rows(posterior.log)
    return tuple(
        replace(_direction(items, whole.space, *normal), learner=posterior.kind.value)
        for normal in zip(again.session_means, again.session_covariances, strict=True)
    )
