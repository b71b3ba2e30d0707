"""A check that the outcomes told so far are a fair part of the traffic, and not its sorted beginning."""

import math
from typing import Any

import numpy as np
from scipy.special import rel_entr

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.contexts import KnownContexts, grown
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem

# Fair counts fail a look this rarely, and that only delays the certificate until they look fair again.
LEVEL = 1e-7
# Shares of the contexts that are off by less than this in all are let pass: declared ones are rounded.
TOLERANCE = 0.01
# After this many outcomes for each context of a list, one that has had none is missed.
PER_CONTEXT = 20
ADVICE = "Tell the missing outcomes, or use ilb.Experiment, which takes them in any order."


class Arrivals:
    def __init__(self, problem: PacProblem) -> None:
        self.contexts = KnownContexts(problem)
        self.asked, self.told = np.zeros(0), np.zeros(0)
        self.taken, self.expected = np.zeros((2, problem.policies.actions))
        # The contexts that the latest list was the first to name.
        self.fresh = np.zeros(0, dtype=np.int64)

    def ask(self, contexts: Contexts) -> None:
        if self.contexts.exact or not len(contexts):
            return
        counts = self._counted(contexts, np.ones(len(contexts)))
        self.fresh = np.flatnonzero((counts > 0) & (self.asked == 0))
        # Distinct contexts may be a list to look probabilities up in, which says nothing of the traffic.
        listed = len(contexts) > 1 and counts.max() == 1
        self.asked = np.maximum(self.asked, counts) if listed else self.asked + counts

    def tell(self, contexts: Contexts, actions: Ints, counts: Ints, probabilities: Floats) -> None:
        added = self._counted(contexts, counts.astype(float))
        self.told = self.told + added
        self.taken = self.taken + np.bincount(actions, counts, len(self.taken))
        self.expected = self.expected + counts @ probabilities

    def mismatch(self) -> str:
        """Why the outcomes cannot be a fair sample, if so."""
        if not (n := self.told.sum()):
            return ""
        if (k := _unlikely(self.taken / n, self.expected / n, n)) is not None:
            due = f"{self.expected[k]:,.0f}"
            found = f"action {k} has {self.taken[k]:,.0f} outcomes where its probabilities make {due}"
        else:
            found = self._uneven_contexts(self.told / n, n)
        return found and f"The certificate is withheld, as {found}. {ADVICE}"

    def _uneven_contexts(self, shares: Floats, n: float) -> str:
        values, exact = self.contexts.values, self.contexts.exact
        traffic = self.contexts.mass if exact else np.maximum(self.asked, self.told)
        traffic, source = traffic / traffic.sum(), "its probability is" if exact else "of those asked about"
        missed = self.fresh[self.told[self.fresh] == 0]
        if len(missed) and n > PER_CONTEXT * np.count_nonzero(traffic) and self.asked.max() == 1:
            return f"context {values[missed[0]]} was asked about, but has none of the {n:,.0f} outcomes"
        if np.abs(shares - traffic).sum() / 2 < TOLERANCE:
            return ""
        if (k := _unlikely(shares, traffic, n)) is not None:
            due = f"{source} {traffic[k]:.1%}" if exact else f"{traffic[k]:.1%} {source}"
            return f"context {values[k]} has {shares[k]:.1%} of the outcomes, but {due}"
        # Contexts that hardly recur show their order only in the columns.
        columns = values.reshape(len(values), -1)
        low = columns <= traffic @ columns
        k = _unlikely(shares @ low, traffic @ low, n)
        if k is not None and abs((shares - traffic) @ low[:, k]) > TOLERANCE:
            return f"the outcomes look sorted by column {k} of the contexts"
        return ""

    def _counted(self, contexts: Contexts, counts: Floats) -> Floats:
        rows = (
            self.contexts.find(contexts) if self.contexts.exact else self.contexts.add(contexts, 0 * counts)
        )
        self.asked, self.told = (grown(part, len(self.contexts)) for part in (self.asked, self.told))
        return np.bincount(rows, counts, len(self.contexts)).astype(float)

    def snapshot(self) -> dict[str, Any]:
        names = ("asked", "told", "taken", "expected", "fresh")
        return {"contexts": self.contexts.values, **{name: getattr(self, name) for name in names}}

    def restore(self, saved: dict[str, Any]) -> None:
        self.contexts.add(saved["contexts"], np.zeros(len(saved["contexts"])))
        vars(self).update({name: value for name, value in saved.items() if name != "contexts"})


def _unlikely(seen: Floats, due: Floats, n: float) -> int | None:
    """The share furthest from its due, if Hoeffding's bound rules out chance.

    It holds without replacement.
    """
    seen, due = np.clip(seen, 0, 1), np.clip(due, 1e-15, 1 - 1e-15)
    divergence = n * (rel_entr(seen, due) + rel_entr(1 - seen, 1 - due))
    # Probabilities are checked to six digits, which 10¹⁵ samples would tell apart.
    divergence[np.abs(seen - due) < 1e-6] = 0.0
    return int(divergence.argmax()) if divergence.max() > math.log(2 * len(seen) / LEVEL) else None
