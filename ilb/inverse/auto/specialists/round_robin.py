"""Successive elimination: arms take turns until each is dropped."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtr

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import DROPPED, Fit, Kind, Uninformative, default_noise
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import background_rate, geometric_edges, window_counts
from ilb.inverse.auto.specialists.gaps import from_gaps, last_choices
from ilb.inverse.auto.specialists.widths import MEANINGS, WIDTHS
from ilb.inverse.auto.thresholds import TURNS_LEVEL
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check
from ilb.numerics.arrays import Bools, Floats


def fit_round_robin(frame: Frame, knowledge: Knowledge) -> Fit:
    """Successive elimination: an arm leaves when its gap reaches two widths."""
    learner = Kind.SUCCESSIVE
    turns = _turns(frame, 0.0) or _turns(frame, background_rate(frame, eliminates=True))
    if turns is None:
        raise NotApplicable("the arms do not take turns")
    pulls, due, error, alive = turns
    schedule = _equal_counts(frame, due)
    if alive.all():
        raise Uninformative("The log is too short: the arms take turns, and none has been dropped yet.")
    gaps = 2 * WIDTHS["ucb1"](due, frame.log.d) / np.sqrt(pulls)
    variances = (gaps * error / pulls) ** 2 / 4
    # A survivor's gap is anywhere below two widths, unless it is the best arm.
    others = 1 - 1 / alive.sum()
    variances[alive] = gaps[alive] ** 2 * (others / 3 - others**2 / 4)
    gaps[alive] *= others / 2

    # The learner measured gaps from the highest of several noisy means, which lies above the best arm's.
    known = knowledge.noise is not None and knowledge.exploration_scale
    noise = (knowledge.noise or 0) / (knowledge.exploration_scale or 1) if known else default_noise(gaps)
    softness = 0.55 * noise / np.sqrt(pulls) + 1e-12
    contenders = np.sort(gaps)[:50] - gaps.min()
    lift = ~alive * np.minimum(
        softness * np.log(np.exp(-contenders / softness[:, None]).sum(axis=1)), gaps / 2
    )
    gaps, variances = gaps - lift, variances + lift**2 / 4
    fit = from_gaps(frame, learner, gaps, variances, 2 * (gaps > 0) / pulls, None, 1.0)
    return replace(
        fit,
        checks=(*fit.checks, schedule, DROPPED),
        unit=1.0,
        unit_meaning=MEANINGS["ucb1"],
        unit_error=0.001,
        best_score=0.0 if frame.independent else None,
    )


def _equal_counts(frame: Frame, due: Floats) -> Check:
    """In any stretch, arms that take turns are pulled far more evenly than arms that are drawn at random."""
    edges = geometric_edges(int(np.sort(due)[-2].clip(max=frame.log.rounds)), 2.0, frame.size)
    table = window_counts(frame, edges) / np.median(frame.log.counts[: frame.size])
    active = [counts[due >= stop] for stop, counts in zip(edges[1:], table, strict=True)]
    statistic = sum(len(counts) * counts.var() / counts.mean() for counts in active if counts.any())
    freedom = sum(len(counts) - 1 for counts in active)
    if chdtr(freedom, statistic) > TURNS_LEVEL:
        raise NotApplicable("the arms do not take turns")
    return Check("schedule", True, "The active arms are pulled more evenly than chance would pull them.")


def _turns(frame: Frame, rate: float) -> tuple[Floats, Floats, Floats, Bools] | None:
    """If the arms take turns: each one's own pulls, the round of the last, their error, and who is left."""
    log, size = frame.log, frame.size
    if not log.totals.all():
        return None
    # The likelihood ratio's threshold between an active arm's rate and a dropped one's.
    rounds, pulls, _ = last_choices(frame, rate and (1 / size - rate) / -math.log(rate * size))
    pulls = np.maximum(pulls - rate * rounds, 1)
    # An arm's n-th pull comes when every arm has had n, or all that it will get.
    ordered = np.sort(pulls)
    due = np.cumsum(ordered) + ordered * np.arange(size)[::-1]
    due = due[np.searchsorted(ordered, pulls)] / (1 - rate * size)
    if rate:
        error = np.sqrt(rate * rounds + 1)
        on_time = np.abs(rounds / due - 1) <= 0.05 + 4 * error / pulls
        alive = rounds >= log.rounds * 0.99 - 4 * size
        return (pulls, due, error, alive) if on_time.mean() >= 0.9 and _in_order(frame) else None
    batch = int(np.gcd.reduce(log.counts[: min(size, len(log.counts) - 1)]))
    turn = batch * (size - np.searchsorted(ordered, pulls - batch))
    on_time = (due - turn <= rounds) & (rounds <= due)
    if on_time.mean() < 0.95 or (pulls.min() < 3 * batch and not _in_order(frame)):
        return None
    # The gap reached two widths at some point in the last batch.
    return pulls - (batch - 1) / 2, due, np.full(size, batch / math.sqrt(12)), pulls >= pulls.max() - batch


def _in_order(frame: Frame) -> bool:
    """Whether, early on, an arm is usually followed by the same arm as the time before."""
    pulled = frame.pulled[: 20 * frame.size]
    order = np.argsort(pulled[:-1], kind="stable")
    again = np.diff(pulled[order]) == 0
    return bool((np.diff(pulled[order + 1]) == 0)[again].sum() > 0.5 * again.sum())
