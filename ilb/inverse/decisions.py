"""A log in general: what a learner was offered, and what it took."""

from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ilb.errors import require
from ilb.numerics.arrays import Floats, Ints, frozen_floats, frozen_ints

MAX_ROUNDS = 2**62


class Decisions:
    """Offer k is the rows `offsets[k]:offsets[k + 1]` of `features`.

    The log is a list of runs. In run i the learner of `session[i]` was shown offer `offer[i]`, and took
    its candidate `chosen[i]`, counted from 0 within the offer, `counts[i]` times in a row. By default run i
    has offer i, lasts one round, and belongs to session 0. A session's runs stand together, in their order.

    `items` numbers the item behind each row, if items recur. `probabilities` holds the chance that the
    learner logged for each row, with NaN where it logged none.
    """

    features: Floats
    offsets: Ints
    offer: Ints
    chosen: Ints
    counts: Ints
    session: Ints
    items: Ints | None = None
    probabilities: Floats | None = None

    def __init__(
        self,
        features: ArrayLike,
        offsets: ArrayLike,
        chosen: ArrayLike,
        *,
        offer: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        session: ArrayLike | None = None,
        items: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
    ) -> None:
        features, offsets = frozen_floats(features, "features", 2), frozen_ints(offsets, "offsets", 1)
        chosen = frozen_ints(chosen, "chosen", 1)
        require(features.size and len(chosen), "a log needs at least one candidate, feature and choice")
        sizes = np.diff(offsets)
        require(
            len(sizes) and offsets[0] == 0 and offsets[-1] == len(features) and sizes.min() > 0,
            f"offsets must rise from 0 to the number of rows, {len(features)}",
        )
        runs = len(chosen)
        require(offer is not None or runs == len(sizes), f"chosen has {runs} entries for {len(sizes)} offers")
        offer = _per(np.arange(runs) if offer is None else offer, "offer", runs)
        counts = _per(np.ones(runs, int) if counts is None else counts, "counts", runs)
        session = _per(np.zeros(runs, int) if session is None else session, "session", runs)
        require(offer.min() >= 0 and offer.max() < len(sizes), f"offer must lie in 0 to {len(sizes) - 1}")
        require(((chosen >= 0) & (chosen < sizes[offer])).all(), "chosen must count from 0 within its offer")
        require(counts.min() > 0, "counts must be positive")
        require(counts.sum(dtype=float) <= MAX_ROUNDS, "a log can have at most 2^62 rounds")
        require(
            session[0] == 0 and np.isin(np.diff(session), (0, 1)).all(),
            "session must count up from 0, with each session's runs together",
        )
        if items is not None:
            items = _per(items, "items", len(features))
            require(items.min() >= 0, "items must count from 0")
        if probabilities is not None:
            probabilities = np.array(probabilities, dtype=float)
            require(probabilities.shape == (len(features),), "probabilities needs an entry for each row")
            require(not ((probabilities < 0) | (probabilities > 1)).any(), "probabilities must lie in 0 to 1")
        self._set(features=features, offsets=offsets, offer=offer, chosen=chosen, counts=counts)
        self._set(session=session, items=items, probabilities=probabilities)

    def _set(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            if array is not None:
                array.flags.writeable = False
            object.__setattr__(self, name, array)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    @property
    def d(self) -> int:
        return self.features.shape[1]

    @property
    def sessions(self) -> int:
        return int(self.session[-1]) + 1

    @property
    def rounds(self) -> int:
        return int(self.ends[-1])

    @cached_property
    def ends(self) -> Ints:
        """The round, counted from 1, at which each run ends."""
        ends = np.cumsum(self.counts)
        ends.flags.writeable = False
        return ends

    @cached_property
    def totals(self) -> Ints:
        """How often each row of `features` was chosen."""
        totals = np.zeros(len(self.features), dtype=np.int64)
        np.add.at(totals, self.rows, self.counts)
        totals.flags.writeable = False
        return totals

    def prefix(self, rounds: int) -> "Decisions":
        """The first `rounds` rounds, without the offers that came after them."""
        require(1 <= rounds <= self.rounds, f"a prefix must have 1 to {self.rounds} rounds, not {rounds}")
        if rounds == self.rounds:
            return self
        runs = int(np.searchsorted(self.ends, rounds)) + 1
        counts = self.counts[:runs].copy()
        counts[-1] -= self.ends[runs - 1] - rounds
        offsets = self.offsets[: self.offer[:runs].max() + 2]
        return Decisions(
            self.features[: offsets[-1]],
            offsets,
            self.chosen[:runs],
            offer=self.offer[:runs],
            counts=counts,
            session=self.session[:runs],
            items=None if self.items is None else self.items[: offsets[-1]],
            probabilities=None if self.probabilities is None else self.probabilities[: offsets[-1]],
        )

    def centred(self) -> Floats:
        """Each row less the mean of its offer. What all candidates share plays no part in a choice."""
        sizes = np.diff(self.offsets)
        means = np.add.reduceat(self.features, self.offsets[:-1]) / sizes[:, None]
        return self.features - np.repeat(means, sizes, axis=0)

    def best_of_offer(self, scores: Floats) -> Floats:
        """For each run, the highest of the rows' `scores` in its offer."""
        return np.maximum.reduceat(scores, self.offsets[:-1])[self.offer]

    @property
    def rows(self) -> Ints:
        """The row of `features` that each run chose."""
        return self.chosen if len(self.offsets) == 2 else self.offsets[self.offer] + self.chosen


def _per(values: ArrayLike, name: str, size: int) -> Ints:
    array = frozen_ints(values, name, 1)
    require(len(array) == size, f"{name} has {len(array)} entries, not {size}")
    return array
