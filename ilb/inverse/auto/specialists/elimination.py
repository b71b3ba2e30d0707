"""Phased elimination: each phase shows arms on both sides of a cut at a fixed gap below the best."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import DROPPED, Fit, Kind, Uninformative, default_noise, moved
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.maximum import soft_maximum
from ilb.inverse.auto.specialists.phases import Phase, Schedule, read_phases
from ilb.inverse.auto.specialists.truncation import sweep
from ilb.inverse.auto.thresholds import HOLDOUT_ERRORS, LEAST_EXPLAINED, MIN_EFFECT
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check
from ilb.numerics.arrays import Bools, Floats

MEANING = "the square root of a factor on the paper's phase lengths"
NO_PHASES = "the pulls do not form growing G-optimal designs"
FEW_SURVIVORS = "the first cut left fewer arms than features, which does not show how far behind the rest are"
SURVIVORS = Check(
    "survivors",
    False,
    "The log shows little more than which arms are best, so the order of the rest is a guess. The rewards may"
    " span far more than the learner's first cut allowed for.",
)
# The softness of a cut's edge, relative to its depth, in each pass. Soft edges first find the region.
BLURS = (0.2, 0.05, 0.01, 0.004, 0.004, 0.004, 0.004, 0.004)
# The chance that an arm was put on the wrong side.
MISLABELLED = 1e-3
# A ridge counts once it is this many standard errors above 0. Its prior's deviation is in the frame's ridges.
RIDGE_ERRORS, MOST_RIDGE, RIDGE_STEPS = 2.5, 300.0, 3


class RidgeStep(NamedTuple):
    """How much more ridge the cuts suggest, with its standard error, and how the scores move with it."""

    change: float
    error: float
    slope: Floats


@dataclass(frozen=True, eq=False)
class Cut:
    """After `phase`, the arms with an estimated gap above `depth` were dropped. The last depth is 1."""

    phase: Phase
    depth: float
    kept: Bools
    dropped: Bools


def fit_elimination(frame: Frame, knowledge: Knowledge, shuffled: bool) -> Fit:
    schedule = read_phases(frame, shuffled)
    if not schedule or not any(_telling(frame, phase, schedule) for phase in schedule.complete):
        raise NotApplicable(NO_PHASES)
    cuts = _cuts(schedule)
    if shuffled and (len(schedule.complete) < 2 or min(phase.excess for phase in schedule.complete) > 0.02):
        raise NotApplicable(NO_PHASES)
    if not any(cut.dropped.any() for cut in cuts) and _newcomers(cuts) < 2 * frame.rank:
        raise Uninformative(
            "The log is too short: its pulls are spread as in the first phases of an elimination learner,"
            " and no arm can be seen to have been dropped yet."
        )
    unit, error = _unit(frame, cuts[-1].phase, knowledge)
    excess = max(phase.excess for phase in schedule.complete)
    found = f"{len(schedule.complete)} growing phases are each within {excess:.1%} of an optimal design."
    balanced = Check("schedule", True, found)

    def fit_at(noise: float | None) -> Fit:
        fit = _brackets(frame, cuts) if frame.independent else _with_ridge(frame, cuts, noise)
        checks = (balanced, DROPPED, *([] if frame.independent else _movement(frame, cuts, fit)))
        fit = replace(fit, diagnostics={"phases": len(schedule.complete)}, checks=checks)
        if not frame.independent and np.count_nonzero(cuts[0].kept) < frame.rank:
            # Every dropped arm is only "far behind", so the distances would come from the prior.
            return replace(fit, caveat=FEW_SURVIVORS, checks=(*fit.checks, SURVIVORS))
        return replace(fit, unit=unit, unit_error=error, unit_meaning=MEANING)

    return replace(fit_at(None), refit=fit_at)


def _cuts(schedule: Schedule) -> list[Cut]:
    phases = schedule.complete + ([schedule.rest] if schedule.rest else [])
    lengths = np.array([phase.length for phase in phases[:-1]])
    # Accuracy goes as 1/√length. Growth near 4 is taken to be exact halving with a log factor.
    growth = float(np.median(lengths[1:] / lengths[:-1])) if len(lengths) > 2 else 4.0
    shrink = 2.0 if growth > 3 else math.sqrt(max(growth, 1.2))
    # Shuffled phases that drop nothing run together, so one stretch may stand for several.
    steps = np.maximum(np.rint(np.log(lengths[1:] / lengths[:-1]) / math.log(shrink**2)), 1)
    kept_later = np.logical_or.accumulate([phase.counts > 0 for phase in phases[::-1]])[::-1]
    gone, cuts = np.zeros(len(phases[0].counts), dtype=bool), []
    for i, phase in enumerate(phases[1:], start=1):
        dropped = np.zeros_like(gone)
        if phase is not schedule.rest:
            # An active arm's leverage is at most the rank, up to the design's inexactness.
            dropped = (phase.leverage > 1.002 + 3 * phase.excess) & ~kept_later[i] & ~gone
        gone |= dropped
        cuts.append(Cut(phases[i - 1], shrink ** steps[i - 1 :].sum(), phase.counts > 0, dropped))
    return cuts


def _movement(frame: Frame, cuts: list[Cut], fit: Fit) -> list[Check]:
    """Under one θ, later cuts only sharpen what the earlier ones showed. One cut alone tests nothing."""
    telling = [k for k, cut in enumerate(cuts) if cut.dropped.any()]
    if len(telling) < 2 or fit.explained < LEAST_EXPLAINED:
        return []
    # A θ that puts every arm on its right side needs no second fit.
    for last in telling[:-1] if fit.explained < 1 else ():
        early = _polytope(frame, cuts[: last + 1], None, 0.0)[0]
        alike = np.corrcoef(frame.points @ early.scores, frame.points @ fit.scores)[0, 1]
        limit = max(HOLDOUT_ERRORS * early.vagueness(frame.points), 2 * MIN_EFFECT)
        # A fit to a few noisy cuts can go astray, and then explains less than the whole does.
        if early.explained > fit.explained and 2 - 2 * alike > limit**2:
            return [moved("between the phases")]
    return [moved("")]


def _telling(frame: Frame, phase: Phase, schedule: Schedule) -> bool:
    """Whether a balance is more than chance. A few pulls can balance, and so can a few similar totals."""
    recurring = frame.ordered or len(schedule.complete) > 3
    crowded = np.count_nonzero(phase.counts) > phase.rank + 1
    return bool(
        phase.rank > 1
        and phase.length >= 10 * phase.rank
        and (crowded or (recurring and phase.excess < 0.02))
    )


def _newcomers(cuts: list[Cut]) -> int:
    """How many arms joined a design after a cut. With no arm dropped, the design would not have changed."""
    return sum(int((cut.kept & (cut.phase.counts == 0)).sum()) for cut in cuts)


def _unit(frame: Frame, phase: Phase, knowledge: Knowledge) -> tuple[float, float]:
    """The depth of the cut after `phase`, per unit of exploration scale, under the paper's phase lengths."""
    d, scale = frame.log.d, knowledge.exploration_scale or 1.0
    # The last term stands for log(ℓ(ℓ + 1)/δ), which the log does not show.
    depth = 2 * scale * math.sqrt(8 * d * (d * math.log(6) + 8) / phase.length)
    exact = 2.0 ** round(math.log2(depth))
    return (exact / scale, 0.002) if 0.75 < depth / exact < 1.33 else (depth / scale, 0.25)


def _brackets(frame: Frame, cuts: list[Cut]) -> Fit:
    """Independent arms: a gap is uniform between the cut that dropped it and the last that it passed."""
    low, high = np.zeros(frame.size), np.full(frame.size, 2 * cuts[0].depth)
    for cut in cuts:
        low[cut.dropped], high[cut.kept] = cut.depth, cut.depth
    low = np.minimum(low, high)
    gaps, variances = (low + high) / 2, (high - low) ** 2 / 12
    # One of the survivors is the best arm.
    survivors = high == high.min()
    others = 1 - 1 / survivors.sum()
    gaps[survivors] *= others
    variances[survivors] = high.min() ** 2 * (others / 3 - others**2 / 4)
    pulls = np.maximum(frame.totals, 1)
    return Fit(
        Kind.PHASED, -gaps, np.diag(variances), 1.0, None, np.diag(2 * (gaps > 0) / pulls), best_score=0.0
    )


def _with_ridge(frame: Frame, cuts: list[Cut], stated_noise: float | None) -> Fit:
    """A large ridge shrinks the first phases' estimates most, so their cuts look too deep."""
    fit, ridge = _polytope(frame, cuts, stated_noise, 0.0)
    if ridge.change < RIDGE_ERRORS * ridge.error:
        return fit
    value = 0.0
    for _ in range(RIDGE_STEPS):
        value = max(value + ridge.change, 0.0)
        fit, ridge = _polytope(frame, cuts, stated_noise, value)
        if abs(ridge.change) < ridge.error:
            break
    return replace(fit, covariance=fit.covariance + ridge.error**2 * np.outer(ridge.slope, ridge.slope))


def _polytope(
    frame: Frame, cuts: list[Cut], stated_noise: float | None, ridge: float
) -> tuple[Fit, RidgeStep]:
    """Expectation propagation over x = (φ, the best score less a reference arm's).

    Each cut sees φ plus its own phase's estimation noise, which all of that cut's arms share.
    """
    points, size = frame.points, frame.rank + 1
    sides = [_sides(cut) for cut in cuts]
    sites = [np.zeros((len(signs), 2)) for _, signs in sides]
    wobbles = [_wobble(frame, cut.phase) for cut in cuts]
    # What a unit of ridge takes from each phase's estimate.
    drags = [wobble[:-1, :-1] @ frame.metric for wobble in wobbles]
    shrinks = [np.linalg.inv(np.eye(size - 1) + ridge * drag) for drag in drags]
    precisions, pulls = np.zeros((len(cuts), size, size)), np.zeros((len(cuts), size))

    survivors = points[cuts[-1].kept]
    reference, offset, variance = survivors.mean(axis=0), 0.5, 0.1
    scores = np.linalg.lstsq(np.column_stack([points, np.ones(frame.size)]), -_initial_gaps(cuts))[0][:-1]
    scores *= max(2 / np.ptp(points @ scores), 1)
    noise = default_noise(points @ scores)
    for step, blur in enumerate(BLURS):
        prior = np.zeros((size, size))
        prior[:-1, :-1] = frame.prior_precision(scores)
        prior[-1, -1] = 1 / variance
        prior_pull = np.append(np.zeros(size - 1), offset / variance)
        if not any(cut.dropped.any() for cut in cuts):
            # Only survivors show. They are likelier to be the ones seen, the fewer arms the cut leaves.
            below = reference - points.mean(axis=0)
            prior_pull[:-1] += _newcomers(cuts) / 2 * below / max(below @ scores, 0.5)
        for k, (cut, (arms, signs)) in enumerate(zip(cuts, sides, strict=True)):
            rows = signs[:, None] * np.column_stack(
                [(points[arms] - reference) @ shrinks[k], -np.ones(len(arms))]
            )
            others = np.arange(len(cuts)) != k
            covariance = np.linalg.inv(prior + precisions[others].sum(axis=0))
            mean = covariance @ (prior_pull + pulls[others].sum(axis=0))
            # However noisy the rewards, a learner's cuts are deeper than its errors.
            wobble = min(noise**2, 0.1 * cut.depth**2 * cut.phase.length / cut.phase.rank) * wobbles[k]
            cavity = np.linalg.inv(covariance + wobble)
            covariance = np.linalg.inv(cavity + rows.T * sites[k][:, 0] @ rows)
            mean = covariance @ (cavity @ mean + rows.T @ sites[k][:, 1])
            edge, wrong = np.full(len(arms), blur * cut.depth), MISLABELLED * (step > 2)
            for _ in range(2):
                sweep(mean, covariance, rows, -signs * cut.depth, edge, wrong, sites[k])
            local = rows.T * sites[k][:, 0] @ rows
            soften = np.linalg.inv(np.eye(size) + local @ wobble)
            precisions[k], pulls[k] = soften @ local, soften @ (rows.T @ sites[k][:, 1])
        covariance = np.linalg.inv(prior + precisions.sum(axis=0))
        mean = covariance @ (prior_pull + pulls.sum(axis=0))
        scores, centre = mean[:-1], reference
        fit = Fit(Kind.PHASED, scores, covariance[:-1, :-1], 1.0, noise)
        if step < len(BLURS) - 2:
            # Measure from the likely best arm. Sites move with it only roughly, so it is frozen at the end.
            reference, offset, variance = soft_maximum(points, scores, fit.covariance)
            variance += 1e-6
            noise = default_noise(points @ scores) if stated_noise is None else stated_noise

    wrong_side = sum(
        (signs * ((points[arms] - centre) @ shrink @ scores - mean[-1] + cut.depth) < -0.1 * cut.depth).sum()
        for cut, (arms, signs), shrink in zip(cuts, sides, shrinks, strict=True)
    )
    rarer_side = min(sum(cut.kept.sum() for cut in cuts), sum(cut.dropped.sum() for cut in cuts))
    moves = np.array(
        [np.append(-shrink @ drag @ scores, 0) for shrink, drag in zip(shrinks, drags, strict=True)]
    )
    found = _ridge(moves, precisions, pulls, mean, covariance)
    return replace(fit, explained=1 - wrong_side / max(rarer_side, frame.rank)), found


def _ridge(moves: Floats, precisions: Floats, pulls: Floats, mean: Floats, covariance: Floats) -> RidgeStep:
    """One Newton step, where a unit more of ridge `moves` what each cut sees."""
    weighted = np.einsum("kab,kb->ka", precisions, moves)
    slope = -covariance @ weighted.sum(axis=0)
    information = float(np.sum(weighted * moves) + weighted.sum(axis=0) @ slope) + MOST_RIDGE**-2
    gradient = float(np.sum(moves * pulls) - weighted.sum(axis=0) @ mean)
    return RidgeStep(gradient / information, abs(information) ** -0.5, slope[:-1])


def _sides(cut: Cut) -> tuple[np.ndarray, Floats]:
    """A cut's arms, with +1 for kept and −1 for dropped, in an order that ignores how arms are numbered."""
    arms = np.flatnonzero(cut.kept | cut.dropped)
    arms = arms[np.lexsort((cut.phase.counts[arms], cut.phase.leverage[arms].round(9), ~cut.kept[arms]))]
    return arms, np.where(cut.kept[arms], 1.0, -1.0)


def _wobble(frame: Frame, phase: Phase) -> Floats:
    """The covariance of a phase's estimate per unit of noise variance, padded for the last coordinate."""
    return np.pad(np.linalg.pinv(frame.gram(phase.counts + phase.background), 1e-10, hermitian=True), (0, 1))


def _initial_gaps(cuts: list[Cut]) -> Floats:
    gaps = np.where(cuts[-1].kept, 0.4, 0.6)
    for cut in cuts:
        gaps[cut.dropped] = 1.5 * cut.depth
    return gaps
