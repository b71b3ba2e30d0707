"""Finds the phases of an elimination learner in its log.

A phase pulls a G-optimal design, so the arms that it pulls share one leverage, which is their rank.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import geometric_edges, window_counts
from ilb.inverse.types import Demonstration
from ilb.numerics.arrays import Bools, Floats, Ints

# How far a pulled arm's leverage may exceed the rank in a design that still counts as G-optimal.
TOLERANCE = 0.15
# A design with no more excess than this was solved to convergence.
EXACT = 0.006
MAX_PHASES = 64
NEIGHBOURS = 24


@dataclass(frozen=True, eq=False)
class Phase:
    """`counts` holds the pulls of the design, and `background` each arm's pulls made at random."""

    start: int
    counts: Floats
    background: float
    # Each arm's leverage over the rank: infinite outside the design's span.
    leverage: Floats
    rank: int

    @property
    def length(self) -> float:
        return float(self.counts.sum())

    @property
    def excess(self) -> float:
        return float(self.leverage[self.counts > 0].max() - 1)


@dataclass(frozen=True, eq=False)
class Schedule:
    """The phases whose designs can be trusted, and what was pulled in the one that the log cuts short."""

    complete: list[Phase]
    rest: Phase | None


def read_phases(frame: Frame, shuffled: bool) -> Schedule | None:
    """None if the log is not made of growing G-optimal designs, each in blocks or else `shuffled`."""
    if shuffled:
        return _check(
            frame, np.array([0, *_change_points(frame, 0, frame.log.rounds), frame.log.rounds]), True
        )
    schedule = _in_blocks(frame)
    if schedule and len(schedule.complete) > 1 and schedule.complete[0].start == 0:
        return schedule
    for repair in (_without_background, _without_interruptions, _from_first_design):
        repaired = repair(frame)
        other = _in_blocks(repaired) if repaired else None
        # What is left of some other log can balance once by chance.
        if other and _designs(other) > max(_designs(schedule) if schedule else 0, 1.5):
            return other
    return schedule


def _designs(schedule: Schedule) -> float:
    """A count of the phases' balances. One among no more arms than dimensions is only equal counts."""
    weights = [1 if np.count_nonzero(phase.counts) > phase.rank else 0.5 for phase in schedule.complete]
    return sum(weight for weight, phase in zip(weights, schedule.complete, strict=True) if phase.rank > 1)


def _in_blocks(frame: Frame) -> Schedule | None:
    starts = _sweeps(frame)
    if starts is None:
        return None
    schedule = _check(frame, _balanced_blocks(frame), False)
    if schedule is None or schedule.rest:
        # Where each phase pulls most active arms, the first repeat is boundary enough.
        other = _check(frame, np.append(0, frame.log.ends)[starts], False)
        if other and len(other.complete) > (len(schedule.complete) if schedule else 1):
            return other
    return schedule


def _sweeps(frame: Frame) -> list[int] | None:
    """The runs that begin stretches in which no arm recurs. None if they outnumber any phases."""
    starts = [0]
    while starts[-1] < len(frame.pulled):
        if len(starts) > MAX_PHASES:
            return None
        starts.append(_first_repeat(frame.pulled, starts[-1], frame.size))
    return starts


def _with_runs(frame: Frame, kept: Bools, counts: Ints) -> Frame:
    log = Demonstration(frame.log.arms, frame.log.pulled[kept], counts)
    return replace(frame, log=log, pulled=(np.cumsum(frame.inside) - 1)[log.pulled])


def _from_first_design(frame: Frame) -> Frame | None:
    """Skip the part of a phase with which a log opens if it begins mid-way."""
    starts, counts = _sweeps(frame), frame.log.counts
    if starts is None or len(starts) < 3 or np.diff(starts).max() > 1000:
        return None
    if frame.independent or np.median(counts) < 10:
        return None
    best, first = EXACT, 0
    for run in range(1, min(starts[2], 300)):
        stop = _first_repeat(frame.pulled, run, frame.size)
        points = _whitened(frame.points[frame.pulled[run:stop]])
        excess = _prefix_excess(points, counts[run:stop].astype(float))[0][frame.rank + 1 :].min(
            initial=np.inf
        )
        if excess < best:
            best, first = excess, run
        elif first:
            break
    kept = np.arange(len(counts)) >= first
    return _with_runs(frame, kept, counts[kept]) if first else None


def _without_interruptions(frame: Frame) -> Frame | None:
    """Close up blocks that single random pulls have broken."""
    kept = frame.log.counts >= 4
    if not 0.2 < kept.mean() < 0.6:
        return None
    return _with_runs(frame, kept, np.diff(frame.log.ends[kept], prepend=0))


def _without_background(frame: Frame) -> Frame | None:
    """Take random pulls out of a log in blocks, where they give most arms a short block in every phase."""
    counts = frame.log.counts
    if len(counts) < 4 * NEIGHBOURS or _sweeps(frame) is None:
        return None
    padded = np.pad(counts, NEIGHBOURS, mode="reflect")
    levels = np.quantile(sliding_window_view(padded, NEIGHBOURS + 1), 0.3, axis=1, method="lower")
    # Beside a boundary one of the two levels is the other phase's, so clear the higher.
    low, high = np.sort([levels[:-NEIGHBOURS], levels[NEIGHBOURS:]], axis=0)
    kept = counts > high + 8 * np.sqrt(high) + 2
    if counts[kept].sum() < frame.log.rounds / 2:
        return None
    return _with_runs(frame, kept, (counts - low)[kept])


def _check(frame: Frame, edges: Ints, shuffled: bool) -> Schedule | None:
    if edges[-1] < frame.log.rounds or len(edges) > MAX_PHASES:
        return None
    table = window_counts(frame, edges)
    share = _random_share(table) if shuffled else 0.0
    phases: list[Phase] = []
    for start, counts in zip(edges, table, strict=False):
        last, background = start == edges[-2], share * counts.sum() / frame.size
        if shuffled:
            # A boundary that is a few rounds off also leaves a few foreign pulls.
            counts = np.where(counts > background + 6 * math.sqrt(background) + 4, counts - background, 0)
        if not counts.any():
            if last:
                break
            return None
        phase = _phase(frame, int(start), counts, background)
        # The start of an unfinished phase can be balanced by itself, but then no arm has come round again.
        unrepeated = start == edges[-3:][0] and not (shuffled or last or (counts * table[-1]).any())
        if unrepeated and not _finished(phase, phases, shuffled):
            return Schedule(phases, _phase(frame, int(start), counts + table[-1], 0.0))
        if last and not _finished(phase, phases, shuffled):
            return Schedule(phases, phase) if phases else None
        if phase.excess > TOLERANCE * (1 + shuffled) or not (last or _grows(phase, phases)):
            # A log may open with part of a phase, or with phases so short that rounding spoils them.
            if start not in edges[:-4][:3]:
                return None
            phases.clear()
            continue
        phases.append(phase)
    return Schedule(phases, None) if phases else None


def _phase(frame: Frame, start: int, counts: Floats, background: float) -> Phase:
    weights = counts / counts.sum()
    if frame.independent:
        rank = int(np.count_nonzero(counts))
        leverage = np.divide(1, weights, where=counts > 0, out=np.full(frame.size, np.inf))
    else:
        values, vectors = np.linalg.eigh(frame.gram(weights))
        kept = values > 1e-12 * values[-1]
        rank, squares = int(kept.sum()), (frame.points @ vectors) ** 2
        leverage = squares @ (kept / np.maximum(values, 1e-12 * values[-1]))
        leverage[(squares @ ~kept > 1e-12 * values[-1]) & (counts == 0)] = np.inf
    return Phase(start, counts, background, leverage / max(rank, 1), rank)


def _grows(phase: Phase, before: list[Phase]) -> bool:
    # Some learners make a phase's length proportional to its rank.
    return not before or phase.length * before[-1].rank / phase.rank >= 1.5 * before[-1].length


def _finished(phase: Phase, before: list[Phase], shuffled: bool) -> bool:
    """Whether the last stretch shows a whole design. Part of one would make active arms look dropped."""
    if phase.excess > TOLERANCE:
        return False
    if shuffled or not before:
        return phase.length > 50 * int(np.count_nonzero(phase.counts)) or not before
    growth = min(before[-1].length / before[-2].length, 4.0) if len(before) > 1 else 4.0
    exact = int(np.count_nonzero(phase.counts)) > phase.rank + 1 and phase.excess <= min(
        before[-1].excess, 0.01
    )
    return _grows(phase, before) and (exact or phase.length >= 0.99 * growth * before[-1].length)


def _random_share(table: Floats) -> float:
    """The share of pulls spread over all arms, from the late phase in which the design is narrowest."""
    shares = []
    for counts in table[-2:]:
        floor = np.quantile(counts, 0.2)
        shares.append(counts[counts <= floor + 6 * math.sqrt(floor) + 4].mean() / counts.mean())
    return float(min(shares)) if min(shares) < 0.5 else 0.0


def _balanced_blocks(frame: Frame) -> Ints:
    """Boundaries for a learner that makes each arm's pulls of a phase in one block."""
    pulled, counts = frame.pulled, frame.log.counts.astype(float)
    edges, run = [0], 0
    while run < len(pulled) and len(edges) <= MAX_PHASES:
        stop = _first_repeat(pulled, run, frame.size)
        block = counts[run:stop]
        if frame.independent:
            excess, kept = _independent_excess(block)
        else:
            excess, kept = _prefix_excess(_whitened(frame.points[pulled[run:stop]]), block)
        lengths = np.cumsum(block) - block + kept
        excess[0] = 0.0
        passing = excess <= TOLERANCE
        # Two phases with one Gram matrix also balance together, as on a sphere. Stop at the first.
        whole = lengths[frame.rank :][excess[frame.rank :] <= EXACT]
        passing &= lengths <= 1.15 * whole.min(initial=np.inf)
        # Of the nearly longest balanced prefixes take the best, as the next phase may open with few pulls.
        close = passing & (lengths >= 0.85 * lengths[passing].max())
        least = abs(excess[close].min())
        # An inexact design's balance places its end less well than the first arm to come round again.
        allowed = 1.2 * least + 3e-4 if least <= EXACT else 3 * least + 0.03
        last = int(np.flatnonzero(close & (excess <= allowed))[-1])
        previous = edges[-1] - edges[-2] if len(edges) > 1 else 0
        if (
            stop == len(pulled)
            and lengths[last] < 3 * previous
            and edges[-1] + lengths[last] < frame.log.rounds
        ):
            edges.append(frame.log.rounds)
            break
        counts[run + last] -= kept[last]
        run += last + int(counts[run + last] == 0)
        edges.append(frame.log.rounds if run == len(pulled) else int(frame.log.ends[run]) - int(counts[run]))
        if len(edges) > 3 and (edges[-1] - edges[-2]) * frame.rank < previous and run < len(pulled):
            break
    return np.array(edges)


def _whitened(points: Floats) -> Floats:
    """Late phases pull arms that are nearly alike. This leaves their leverages as they are."""
    left, values, _ = np.linalg.svd(points, full_matrices=False)
    return np.ascontiguousarray(left[:, values >= 1e-7 * values[0]])


def _independent_excess(counts: Floats) -> tuple[Floats, Floats]:
    """`_prefix_excess` for independent arms, whose G-optimal design is uniform."""
    before, size = np.cumsum(counts) - counts, np.arange(len(counts))
    even = np.rint(before / np.maximum(size, 1))
    kept = np.where((size > 0) & (counts > 2 * even), even, counts)
    least = np.minimum(np.minimum.accumulate(counts), kept)
    return (before + kept) / (size + 1) / least - 1, kept


@njit(cache=True, nogil=True)
def _prefix_excess(points: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """For each prefix of the blocks: how far a leverage exceeds the rank, and its last block's size.

    Two phases' blocks of one arm merge in a log, so a last block that is far too long is cut to fit.
    """
    count, size = points.shape
    excess, kept, norms = np.zeros(count), counts.copy(), np.zeros(count)
    inverse = np.eye(size) * (1e9 / (counts[0] * (points**2).sum() / count + 1e-300))
    total = rank = 0.0
    for e in range(count):
        along = inverse @ points[e]
        cross = points[: e + 1] @ along
        own = norms[e] = cross[e]
        grown = np.rint(rank) + (own * total > 1e5)
        if grown > 1 and own * total > 1.1 * grown:
            fitting = np.rint((own * total - grown) / (own * (grown - 1)))
            if 0 < 2 * fitting < counts[e]:
                kept[e] = fitting
        trial = norms[: e + 1] - kept[e] * cross**2 / (1 + kept[e] * own)
        span = counts[:e] @ trial[:e] + kept[e] * trial[e]
        excess[e] = trial.max() * (total + kept[e]) / max(span, 0.5) - 1
        shrink = counts[e] / (1 + counts[e] * own)
        norms[: e + 1] -= shrink * cross**2
        inverse -= shrink * np.outer(along, along)
        total, rank = total + counts[e], (counts[: e + 1] * norms[: e + 1]).sum()
    return excess, kept


@njit(cache=True, nogil=True)
def _first_repeat(pulled: Ints, start: int, size: int) -> int:
    seen = np.zeros(size, dtype=np.bool_)
    for run in range(start, len(pulled)):
        if seen[pulled[run]]:
            return run
        seen[pulled[run]] = True
    return len(pulled)


def _change_points(frame: Frame, start: int, stop: int, depth: int = 0) -> list[int]:
    """Where the arms' frequencies jump, by binary segmentation."""
    if stop - start < 200 or depth > 12:
        return []
    # The extra edges near the end find a phase that has only just begun.
    edges = np.union1d(
        geometric_edges(stop - start, 1.3, 50), stop - start - geometric_edges(stop - start, 3, 50)
    )
    edges += start
    table = window_counts(frame, edges)
    used = table.any(axis=0)
    early = np.cumsum(table[:, used], axis=0)
    total, early = early[-1], early[:-1]
    share = (edges[1:-1, None] - start) / (stop - start)
    # Arms too rare for a χ² test are left out of it.
    testable = total * np.minimum(share, 1 - share) >= 0.5
    statistic = (testable * (early - share * total) ** 2 / (total * share * (1 - share))).sum(axis=1)
    freedom = testable.sum(axis=1)
    if (statistic < freedom + 8 * np.sqrt(3 * freedom) + 40).all():
        return []
    late = total - early
    gain = (early * np.log(early / share + 1e-9) + late * np.log(late / (1 - share) + 1e-9)).sum(axis=1)
    at = int(np.argmax(gain)) + 1
    low, high = edges[at - 1], edges[at + 1]
    # Find the round itself, from the frequencies just before and just after the bracket.
    outer = [max(start, low - max((low - start) // 3, 50)), low, high, min(stop, 2 * high - start)]
    before, within, after = window_counts(frame, np.array(outer))
    before, after = (part + 0.02 * within + 0.01 for part in (before, after))
    odds = np.log(before / before.sum()) - np.log(after / after.sum())
    runs = slice(*np.searchsorted(frame.log.ends, [low, high], side="right"))
    evidence = np.cumsum(odds[frame.pulled[runs]] * frame.log.counts[runs])
    cut = int(frame.log.ends[runs][np.argmax(evidence)]) if len(evidence) else int(edges[at])
    if not start < cut < stop:
        return []
    found = [*_change_points(frame, start, cut, depth + 1), cut, *_change_points(frame, cut, stop, depth + 1)]
    # Phases grow, so a cut soon after another is the same boundary seen twice.
    return [point for point, last in zip(found, [0, *found], strict=False) if point > 1.3 * last]
