"""A few hundred of a log's moves, kept with known chances, so that a log of any length costs the same.

A move is a round that begins a run of one arm. How long a run lasts is not modelled, so batches and a habit
of repeating cannot pass for a preference. An arm's first visits say the most, so a move is kept with a chance
that falls with the visits to its arm so far.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

# An arm's first visits are all kept, up to this count, and its n-th with chance FIRST / n.
FIRST = 4
# If that would keep more moves than this, all chances are lowered alike.
MAX_KEPT = 400


@dataclass(frozen=True)
class Sample:
    """A row for each kept move."""

    chosen: Ints
    # The arm that it left, or −1 at the start of a session.
    previous: Ints
    # Each arm's pulls in the session so far, and the relative chance that a move to it would have been kept.
    counts: Floats
    chances: Floats
    # Each arm's pulls in the whole log.
    totals: Ints


def sample_of(log: Decisions, rng: np.random.Generator) -> Sample:
    arms = len(log.features)
    previous = np.where(np.diff(log.session, prepend=-1), -1, np.roll(log.chosen, 1))
    moves = np.flatnonzero(log.chosen != previous)
    chosen, session, lengths = log.chosen[moves], log.session[moves], np.add.reduceat(log.counts, moves)
    chances = _chance(pd.Series(chosen).groupby(session * arms + chosen).cumcount().to_numpy())
    kept = np.flatnonzero(rng.random(len(moves)) < chances * min(1.0, MAX_KEPT / chances.sum()))

    counts, visits = np.zeros((2, len(kept), arms))
    for row, (start, move) in enumerate(zip(np.searchsorted(session, session[kept]), kept, strict=True)):
        counts[row] = np.bincount(chosen[start:move], lengths[start:move], arms)
        visits[row] = np.bincount(chosen[start:move], minlength=arms)
    left = previous[moves[kept]]
    return Sample(
        chosen[kept], left, counts, _chance(visits) * (left[:, None] != np.arange(arms)), log.totals
    )


def _chance(earlier_visits: Ints | Floats) -> Floats:
    return np.minimum(FIRST / (earlier_visits + 1.0), 1.0)
