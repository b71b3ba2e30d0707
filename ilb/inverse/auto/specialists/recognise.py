"""Which specialist a log belongs to. Each raises NotApplicable unless the log bears its learner's mark."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto import arrow, thresholds
from ilb.inverse.auto.fit import Fit, Kind, Uninformative, unidentifiable
from ilb.inverse.auto.frame import Frame, frame_of
from ilb.inverse.auto.scale import conclude
from ilb.inverse.auto.screening import screen
from ilb.inverse.auto.sequence import background_rate, repetition
from ilb.inverse.auto.specialists.elimination import fit_elimination
from ilb.inverse.auto.specialists.index import fit_index
from ilb.inverse.auto.specialists.levels import fit_ucb
from ilb.inverse.auto.specialists.links import ChoiceTable, Link, best_link, fit_link
from ilb.inverse.auto.specialists.round_robin import fit_round_robin
from ilb.inverse.auto.specialists.sampling import MAX_RANK, fit_sampling
from ilb.inverse.auto.specialists.totals import fit_totals
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import BestReward, Demonstration, Estimate

Specialist = Callable[[Frame, Knowledge], Fit]


def blocked_phases(frame: Frame, hints: Knowledge) -> Fit:
    return fit_elimination(frame, hints, shuffled=False)


def shuffled_phases(frame: Frame, hints: Knowledge) -> Fit:
    return fit_elimination(frame, hints, shuffled=True)


def linear_index(frame: Frame, hints: Knowledge) -> Fit:
    """Its mark: each choice depends on the last or, where arms hardly recur, the index foretells the next."""
    fit = fit_index(frame, hints)
    uniform = 1 / np.count_nonzero(frame.totals)
    foretold = fit.switch_chance > max(thresholds.FORETOLD, thresholds.FORETOLD_OVER_UNIFORM * uniform)
    if not (foretold or (fit.explained >= thresholds.INDEX_EXPLAINED and _dependent(frame))):
        raise NotApplicable("the choices do not follow an index")
    return fit


def index_per_arm(frame: Frame, hints: Knowledge) -> Fit:
    """Its mark: it tries every arm first, without a repeat or with each choice depending on the last."""
    if not (_tries_each_once(frame) or _dependent(frame)):
        raise NotApplicable("the arms do not each have an index of their own")
    return fit_ucb(frame, hints)


def randomised(frame: Frame, hints: Knowledge) -> Fit:
    """Its mark: each choice is drawn afresh."""
    if np.median(frame.log.counts[:100_000]) > 10 * frame.repeats and not background_rate(frame):
        raise NotApplicable("the arms are pulled in blocks, not drawn afresh")
    choices = ChoiceTable(frame)
    found, information = best_link(choices)
    fit = fit_link(choices, found, information)
    # Among many arms, or independent ones, posterior draws look much like another link that sharpens fast.
    like_sampling = found.link.power > {"probit": -1, "softmax": 0, "inverse_gap": 0.5}[found.link.shape]
    if fit.learner is Kind.GREEDY or not like_sampling:
        return fit
    probit = Link("probit")
    if found.link != probit:
        other, information = choices.solve(probit, choices.start(probit, found.scores), 8, found.uniform)
        if other.loss > thresholds.PROBIT_BEHIND * found.loss:
            return fit
        found, fit = other, fit_link(choices, other, information)
    return fit if frame.rank > MAX_RANK else fit_sampling(frame, fit, found.uniform)


def _tries_each_once(frame: Frame) -> bool:
    size = frame.size
    by_chance = math.exp(math.lgamma(size + 1) - size * math.log(size))
    return len(np.unique(frame.pulled[:size])) == size and by_chance < thresholds.SWEEP_LEVEL


def _dependent(frame: Frame) -> bool:
    dependence, repeats = repetition(frame)
    return dependence > thresholds.DEPENDENT + thresholds.DEPENDENT_PER_REPEAT * repeats


# The mark that chance imitates least comes first.
SPECIALISTS = (
    blocked_phases,
    fit_totals,
    fit_round_robin,
    linear_index,
    shuffled_phases,
    index_per_arm,
    randomised,
)


def recognise(frame: Frame, hints: Knowledge, specialists: Sequence[Specialist] = SPECIALISTS) -> Fit:
    """The first fit that explains the log. Otherwise raises NotApplicable with every specialist's reason."""
    reasons = []
    for specialist in specialists:
        try:
            with np.errstate(divide="raise", over="raise", invalid="raise"):
                fit = specialist(frame, hints)
        except Uninformative:
            raise
        except NotApplicable as reason:
            reasons.append(str(reason))
        except (np.linalg.LinAlgError, FloatingPointError, ZeroDivisionError):
            reasons.append("a model's equations are singular")
        else:
            usable = np.isfinite(fit.covariance).all() and np.ptp(frame.points @ fit.scores) > 0
            if usable and fit.explained >= thresholds.LEAST_EXPLAINED:
                return fit
            reasons.append(f"{fit.name} explains only {max(fit.explained, 0) * usable:.0%} of the pulls")
    raise NotApplicable("; ".join(dict.fromkeys(reasons)))


def lookalike(frame: Frame, hints: Knowledge, doubted: Fit) -> Fit | None:
    """On few arms, an index for each arm bears a linear index's mark too. It is taken if it explains more."""
    if doubted.learner is Kind.LINEAR_INDEX and _tries_each_once(frame):
        with suppress(NotApplicable):
            fit = recognise(frame, hints, (index_per_arm,))
            return fit if fit.explained > doubted.explained else None
    return None


def estimate(
    specialists: Sequence[Specialist], log: Demonstration, best: BestReward | None, given: Mapping[str, Any]
) -> Estimate:
    """For a user who names the family of learner. Answers `not_identifiable` if no model could fit."""
    knowledge = Knowledge.of(len(log.arms), best, given)
    try:
        screen(log)
        frame = frame_of(log)
        fit = arrow.marked(frame, recognise(frame, knowledge, specialists))
        # Only `auto` reports checks, so that `ilb estimate` runs all of them after any other method.
        return replace(conclude(frame, fit, knowledge), checks=())
    except Uninformative as error:
        return unidentifiable(str(error))
