"""Tests of fit. A misfit fails one only if it is beyond chance and also large enough to change the answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from ilb.errors import named, option
from ilb.inverse.auto import curvature, intervals, thresholds
from ilb.inverse.auto.filter.columns import unused
from ilb.inverse.auto.filter.logit import fit_logit
from ilb.inverse.auto.filter.model import Model, Pass, Track
from ilb.inverse.auto.filter.posterior import Posterior
from ilb.inverse.auto.filter.search import FORGETTING, Variant, vary
from ilb.inverse.auto.filter.settings import Fitted
from ilb.inverse.auto.filter.space import Space, space_of
from ilb.inverse.auto.fit import Kind, moved
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import Change, Check
from ilb.numerics.arrays import Floats, Ints

# A log that fails one of these has no single θ, or does not show it.
DECISIVE = ("movement", "sessions", "popularity", "residuals", "signal")
# θ's variance grows by these shares of its prior's over the whole log, or a session with a θ of its own.
DRIFTS = (0.03, 0.3, 3.0)
# θ is looked at this many times. The first few are left out, since it is hardly known by then.
LOOKS, EARLY_LOOKS = 40, 4
# A belief is looked at these shares of the way through a session.
LATE = (0.4, 0.6, 0.8, 1.0)
DRIFTING = Check(
    "movement",
    False,
    "The preferences keep drifting, so no one θ holds throughout. Use a shorter stretch of the log.",
)
TURNED_OFF = Check("checks", False, "The fit was not tested, as the tests were turned off.")
# The residuals are tested along at most this many further columns of each kind.
MAX_EXTRA = 120


class Validated(NamedTuple):
    posterior: Posterior
    checks: tuple[Check, ...]
    change: Change | None = None


def validate(posterior: Posterior) -> Validated:
    """Every check that applies to this kind of log."""
    space, model, found = posterior.whole.space, posterior.fit.model, posterior.found
    checks, change = [], None
    favoured = signal(space, found.mean, found.covariance * posterior.overdispersion)
    # A session with a θ of its own must be long enough to show it move.
    if (
        not model.learner.between
        or _span(posterior.part, model) >= thresholds.LEAST_ROUNDS * posterior.part.d
    ):
        moves, change = movement(posterior, favoured.passed)
        checks.append(moves)
    if posterior.whole.sessions > 1:
        checks.append(sessions(space, posterior.fit))
    # A preference among independent arms is their popularity.
    if not (posterior.kind is Kind.STANDING and len(posterior.log.features) <= space.basis.shape[1] + 1):
        checks.append(popularity(posterior))
    if not posterior.fixed:
        checks.append(residuals(posterior.part, posterior.log.items, posterior.fair))
    elif posterior.curved:
        checks.append(curvature.test(posterior, posterior.curved))
    checks.append(favoured)
    if posterior.learning is not None:
        checks.append(learning(posterior.learning))
    return Validated(posterior, (*checks, columns(model)), change)


def refusal(checks: Sequence[Check]) -> str:
    """The first failure that leaves no answer, if there is one."""
    return next((check.message for check in checks if not check.passed and check.name in DECISIVE), "")


def signal(space: Space, mean: Floats, covariance: Floats) -> Check:
    basis = space.basis
    size = mean @ basis @ np.linalg.lstsq(basis.T @ covariance @ basis, mean @ basis)[0]
    if size > chdtri(basis.shape[1], thresholds.SIGNAL_LEVEL):
        return Check("signal", True, "The choices favour some features over others, beyond chance.")
    advice = "The log may be too short, or the features may not be those that the learner saw."
    return Check("signal", False, f"The choices favour no features beyond chance. {advice}")


def popularity(posterior: Posterior) -> Check:
    # A random learner with a head start can mimic any fixed popularity, so only an index has an allowance.
    index = posterior.kind is Kind.LINEAR_INDEX and posterior.greedy
    partial = posterior.subsampled or posterior.fit.model.learner.head_start > thresholds.MID_WAY
    allowance = -posterior.popularity * thresholds.INDEX_ALLOWANCE * (index and partial)
    if posterior.popularity - posterior.log_chance < max(thresholds.BEHIND_POPULARITY, allowance):
        return Check("popularity", True, "The features foretell the choices as well as popularity does.")
    return Check(
        "popularity",
        False,
        "Some items are chosen for reasons that the features lack: their popularity so far foretells the"
        " choices better than any learner does. Add what is missing as a feature, or say when each item was"
        f" available. If the rewards may be curved in the features, try {option('method', 'smooth')}.",
    )


def learning(shown: bool) -> Check:
    if shown:
        return Check("learning", True, "The choices change with time as a learner's do.")
    return Check(
        "learning",
        False,
        "Nothing is seen to learn, so θ is a preference, and need not be a reward. A log from the learner's"
        " first rounds would tell.",
    )


def length(choices: int) -> Check:
    return Check(
        "length",
        False,
        f"With {choices} choices the log is too short to test a model on. Go by the intervals.",
    )


def untested(why: str) -> Check:
    return Check("tested", False, f"The fit could not be tested, as {why}.")


def columns(model: Model) -> Check:
    names = [named("feature", k) for k in unused(model)]
    if not names:
        return Check("columns", True, "No feature looks like one that the learner did not use.")
    found = f"The learner did not use {' or '.join(names)}, so θ is 0 there."
    return Check("unused_columns", True, f"{found} That says nothing about the effect on rewards.")


def sessions(space: Space, fit: Fitted) -> Check:
    if math.sqrt(fit.model.learner.between) <= thresholds.MIN_EFFECT * space.length(fit.found.mean):
        return Check("sessions", True, "One θ serves all sessions.")
    return Check("sessions", False, f"The sessions differ in θ. {option('per_session')} gives each its own.")


def movement(posterior: Posterior, learnt: bool) -> tuple[Check, Change | None]:
    """Unless the test is quick, the settings are fitted again with θ moving. `learnt`: there is a signal.

    An index learner that follows a moving θ looks like a random one, so its own fit is tried too.
    """
    part, whole, fit, index = posterior.part, posterior.whole, posterior.fit, posterior.index
    limit = thresholds.FIXED_MOVEMENT if posterior.fixed else thresholds.MOVEMENT
    limit, climbs = thresholds.SUBSAMPLED_MOVEMENT if posterior.subsampled else limit, not posterior.quick
    if posterior.fixed and posterior.kind is Kind.STANDING:
        # A habit of repeating also looks like a moving θ, but popularity foretells it far better.
        limit = max(limit, posterior.popularity - posterior.log_chance - thresholds.BEHIND_POPULARITY)
    moving = [_moving(part, fit)] if climbs else []
    if index is not None:
        plain = index.model.but(between=fit.model.learner.between)
        models = [m for rate in FORGETTING for m in _drifting(part, plain.but(forgetting=rate))]
        moving.append(vary(part, index, Variant(models, ("drift", "forgetting"))))
    tries = [(other.log_posterior - fit.log_posterior, part, other.model) for other in moving]
    if whole is not part or not climbs:
        tries += [
            (whole.filter(m).total - posterior.found.total, whole, m) for m in _drifting(whole, fit.model)
        ]
    # A learner that forgets, or hardly learns, can follow a moving θ. Only its belief is then seen to move.
    follows = ("forgetting" in fit.free or not learnt) and _unsettled(part, fit.model)
    if follows and (still := posterior.still):
        other = _moving(part, still)
        tries.append((other.log_posterior - still.log_posterior, part, other.model))
    for gain, track, model in sorted(tries, key=lambda tried: -tried[0]):
        if gain > limit and model.learner.between and _wanders(track, model):
            return DRIFTING, None
        if gain > limit and not model.learner.between and (change := _change(track, model)):
            return moved(f"near {named('round', change.round)}"), change
    return DRIFTING if follows and "forgetting" in fit.free else moved(""), None


def _moving(track: Track, fit: Fitted) -> Fitted:
    return vary(track, fit, Variant(_drifting(track, fit.model), ("drift",)))


def _drifting(track: Track, model: Model) -> list[Model]:
    return [model.but(drift=share / _span(track, model)) for share in DRIFTS]


def _span(track: Track, model: Model) -> float:
    """The rounds for which one θ is meant to hold."""
    return float(track.rounds.counts.sum()) / (track.sessions if model.learner.between else 1)


def _wanders(track: Track, model: Model) -> bool:
    """Whether a session's θ moves enough to matter, beside its own size."""
    size = track.space.length(track.filter(model).mean) ** 2 + model.learner.between
    return bool(model.learner.drift * _span(track, model) > (2 * thresholds.MIN_EFFECT) ** 2 * size)


def _unsettled(track: Track, model: Model) -> bool:
    """Whether the learner's belief keeps turning late in its sessions."""
    lengths = np.bincount(track.rounds.session)
    long = lengths >= thresholds.LEAST_ROUNDS * track.d
    marks = (np.cumsum(lengths) - lengths)[long, None] + np.outer(lengths[long] - 1, LATE).astype(np.int64)
    beliefs = track.filter(model, marks=marks.ravel()).beliefs.reshape(-1, len(LATE), track.d)
    turns = track.space.distance(beliefs[:, 1:], beliefs[:, :1])
    return bool(long.any() and turns.mean() > 2 * thresholds.MIN_EFFECT)


def _change(track: Track, model: Model) -> Change | None:
    """Where θ turns fastest, if it moves enough to matter."""
    marks = np.unique(np.linspace(0, len(track) - 1, LOOKS + 1).astype(np.int64))[EARLY_LOOKS:]
    thetas, space = track.filter(model, marks=marks).thetas, track.space
    if len(marks) < 3 or space.distance(thetas[:, None], thetas).max() < 2 * thresholds.MIN_EFFECT:
        return None
    fastest = int(np.argmax(space.distance(thetas[2:], thetas[:-2])))
    # The filter lags, so the looks just after the turn belong to neither side.
    sides = thetas[: fastest + 1], thetas[(fastest + 1 + len(thetas)) // 2 :]
    before, after = (intervals.unit(space.to_theta() @ space.unit(side).mean(axis=0)) for side in sides)
    return Change(int(track.rounds.counts[: marks[fastest]].sum()), before, after)


def residuals(track: Track, items: Ints | None, fair: Pass) -> Check:
    """Whether anything beyond the features foretells what the model got wrong. `fair` has every chance."""
    rounds, rows, offsets = track.rounds, track.rows, np.append(0, np.cumsum(track.sizes[track.choices]))
    standard = rounds.features[rows] * track.space.factors * track.space.varies
    scored = Decisions((standard @ fair.mean)[:, None], offsets, rounds.seen[track.choices])

    pairs = _pairs(track, fair.mean)
    standard -= standard.mean(axis=0)
    if (k := _missing(scored, fair.chances, standard[:, pairs[0]] * standard[:, pairs[1]])) is not None:
        first, second = (named("feature", int(column)) for column in pairs[:, k])
        term = f"the square of {first}" if first == second else f"the product of {first} and {second}"
        advice = f"Add {term} as a feature, or transform the features."
        return Check("residuals", False, f"The choices are not linear in the features. {advice}")
    if items is not None:
        common = np.argsort(-np.bincount(items[rows]), kind="stable")[:MAX_EXTRA]
        if (k := _missing(scored, fair.chances, (items[rows][:, None] == common).astype(float))) is not None:
            return Check(
                "residuals",
                False,
                f"Some items, such as {named('item', int(common[k]))}, are chosen or shunned for reasons that"
                " the features lack. Add what is missing as a feature.",
            )
    return Check("residuals", True, "No product of features, and no item's identity, adds much to the model.")


def _pairs(track: Track, mean: Floats) -> Ints:
    """The pairs of columns whose products are tried: those with the largest weights, if there are many."""
    pairs = np.flatnonzero(track.space.varies)[np.array(np.triu_indices(track.space.varies.sum()))]
    return pairs[:, np.argsort(-np.abs(mean[pairs].prod(axis=0)), kind="stable")[:MAX_EXTRA]]


def _missing(scored: Decisions, chances: Floats, extra: Floats) -> int | None:
    """Rao's score test for the `extra` columns. Gives the one that tells most, if together they matter."""
    offsets, sizes = scored.offsets, np.diff(scored.offsets)
    apart = extra - np.repeat(np.add.reduceat(extra * chances[:, None], offsets[:-1]), sizes, axis=0)
    # One more choice's worth of variance keeps one unlikely choice in a rare column from deciding.
    information = apart.T * chances @ apart + np.diag(np.max(apart**2, axis=0) + np.finfo(float).tiny)
    spread, score = np.sqrt(np.diag(information)), apart[scored.rows].sum(axis=0)
    weights = np.linalg.solve(information / spread / spread[:, None], score / spread) / spread
    if chdtrc(extra.shape[1], score @ weights) > thresholds.RESIDUAL_LEVEL:
        return None
    both = Decisions(np.column_stack([scored.features, extra @ weights]), offsets, scored.chosen)
    space = space_of(both)
    if space.distance(fit_logit(both, space).mean, np.array([1.0, 0.0])) < thresholds.MIN_EFFECT:
        return None
    return int(np.argmax(np.abs(score) / spread))
