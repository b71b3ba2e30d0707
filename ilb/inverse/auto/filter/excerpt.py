"""A bounded part of a log of fixed arms: bursts of choices, and the sums of the pulls between them."""

import numpy as np

from ilb.inverse.auto.filter.model import Track, affordable, rounds_of
from ilb.inverse.auto.filter.space import space_of
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import arms_at, swept
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

# Choices are read in bursts of this many, so that most follow one that was read.
BURST = 16
# The n-th burst comes at a time that grows as this power of n, since a learner's pace slows.
PACE = 2.5
# Of more arms than this, a burst is offered its own choices, the most pulled arms, and some at random.
RIVALS = 48


def excerpt_of(frame: Frame, work: float, more: Floats | None = None) -> tuple[Decisions, Track]:
    """The choices that are read, and a track that also holds the pulls between them.

    `more` has further columns for the arms.
    """
    log, batch = frame.log, frame.batch
    arms = log.arms[frame.inside] if more is None else np.column_stack([log.arms[frame.inside], more])
    rounds = _spaced(frame, batch, affordable(work, min(frame.size, RIVALS), log.d))
    chosen = arms_at(frame, rounds)
    if frame.size <= RIVALS:
        items, offer, places, weights = np.arange(frame.size)[None], np.zeros_like(chosen), chosen, None
    else:
        (items, weights), offer = _rivals(frame, chosen), np.arange(len(chosen)) // BURST
        places = np.argmax(items[offer] == chosen[:, None], axis=1)
    size = items.shape[1]
    offsets = size * np.arange(len(items) + 1)
    read = Decisions(arms[items.ravel()], offsets, places, offer=offer, items=items.ravel())

    # The skipped pulls form one more offer, whose rows have their Gram matrix.
    ends = np.minimum(rounds + frame.repeats, log.rounds)
    gaps = np.flatnonzero(np.append(rounds, log.rounds) > np.append(0, ends))
    starts, stops = np.append(0, ends)[gaps], np.append(rounds, log.rounds)[gaps]
    summed = [_summed(frame, arms, start, stop) for start, stop in zip(starts, stops, strict=True)]
    rows = np.vstack([read.features, *(part for part, _ in summed)])
    extra = len(rows) - len(read.features)
    before = np.repeat(gaps, [len(part) for part, _ in summed])
    entries = (
        np.insert(offer, before, len(items)),
        np.insert(places, before, -1),
        np.insert(places, before, np.arange(extra)),
        np.insert(ends - rounds, before, np.concatenate([np.empty(0, int), *(n for _, n in summed)])),
        np.zeros(len(places) + extra, np.int64),
    )
    whole = rounds_of(rows, np.unique(np.append(offsets, len(rows))), *entries)
    return read, Track(whole, space_of(Decisions(arms, [0, len(arms)], [0])), weights)


def _spaced(frame: Frame, batch: int, size: int) -> Ints:
    """About `size` rounds from the first choice to the last, picked without regard to what was chosen."""
    first = int(frame.log.counts[: swept(frame)].sum()) if len(frame.pulled) > frame.size else 0
    choices = -(-(frame.log.rounds - first) // batch)
    if choices <= size:
        return first + batch * np.arange(choices)
    bursts = np.arange(size // BURST)
    starts = BURST * bursts + (choices - BURST * len(bursts)) * np.linspace(0, 1, len(bursts)) ** PACE
    picks = np.minimum(starts.astype(np.int64)[:, None] + np.arange(BURST), choices - 1)
    return first + batch * np.unique(picks)


def _rivals(frame: Frame, chosen: Ints) -> tuple[Ints, Floats]:
    """A row of arms for each burst, and how many arms each stands for.

    The draws follow the pulls, and so not the order of the arms' table.
    """
    by_pulls = np.lexsort((np.abs(frame.points).sum(axis=1), -frame.totals - frame.tiebreak))
    rng, rows, weights = np.random.default_rng(0), [], []
    for first in range(0, len(chosen), BURST):
        sure = np.concatenate([chosen[first : first + BURST], by_pulls[:BURST]])
        pool, count = np.append(sure, rng.choice(by_pulls, RIVALS, replace=False)), len(np.unique(sure))
        rows.append(pool[np.sort(np.unique(pool, return_index=True)[1])[:RIVALS]])
        weights.append(np.where(np.arange(RIVALS) < count, 1.0, (frame.size - count) / (RIVALS - count)))
    return np.array(rows), np.concatenate(weights)


def _summed(frame: Frame, arms: Floats, start: int, stop: int) -> tuple[Floats, Ints]:
    """Rows and their counts, with the Gram matrix and the number of the pulls from `start` to `stop`."""
    ends = frame.log.ends
    runs = slice(np.searchsorted(ends, start, side="right"), np.searchsorted(ends, stop) + 1)
    counts = np.bincount(frame.pulled[runs], np.diff(np.minimum(ends[runs], stop), prepend=start))
    pulled = np.flatnonzero(counts)
    if len(pulled) <= arms.shape[1] + 1:
        return arms[pulled], counts[pulled].astype(np.int64)
    root = np.linalg.qr(arms[pulled] * np.sqrt(counts[pulled])[:, None], mode="r")
    shares = np.diff(np.arange(len(root) + 1) * int(stop - start) // len(root))
    return root / np.sqrt(shares)[:, None], shares
