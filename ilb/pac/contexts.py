"""The distinct contexts that an algorithm has met, each with a row number that never changes."""

import numpy as np

from ilb.errors import InputError, require
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem


class KnownContexts:
    def __init__(self, problem: PacProblem) -> None:
        self.exact = problem.knows_distribution
        # Whether no other context can arrive, so that policies which agree on these are the same.
        self.complete = self.exact or problem.policies.contexts is not None
        self.values: Contexts = np.zeros(0, dtype=np.int64)
        self.counts: Floats = np.zeros(0)
        self._rows: dict[object, int] = {}
        if self.exact:
            possible = problem.context_probabilities > 0
            self.add(problem.contexts[possible], problem.context_probabilities[possible])
            return
        if problem.policies.contexts is not None:
            self.add(np.arange(problem.policies.contexts), np.zeros(problem.policies.contexts))
        if problem.contexts is not None and len(problem.contexts):
            self.add(problem.contexts, np.ones(len(problem.contexts)))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mass(self) -> Floats:
        """The exact distribution, or else that of the offline contexts and those seen since."""
        total = self.counts.sum()
        return self.counts / total if total else np.full(len(self), 1 / max(len(self), 1))

    def find(self, contexts: Contexts) -> Ints:
        """Each context's row, or −1 for a new one."""
        if len(self) and contexts.shape[1:] != self.values.shape[1:]:
            form = f"rows of {self.values.shape[1]} features" if self.values.ndim > 1 else "ids"
            raise InputError(f"contexts must be {form}, like the earlier ones")
        return np.array([self._rows.get(key, -1) for key in _keys(contexts)], dtype=np.int64)

    def check(self, contexts: Contexts) -> None:
        rows = self.find(contexts)
        require(
            not (self.exact and (rows < 0).any()),
            "a context has probability zero in context_probabilities; "
            "if the distribution is not known exactly, give offline contexts instead",
        )

    def add(self, contexts: Contexts, counts: Floats) -> Ints:
        known = len(self)
        rows = np.array([self._rows.setdefault(key, len(self._rows)) for key in _keys(contexts)], np.int64)
        if len(self._rows) > known:
            distinct, first = np.unique(rows, return_index=True)
            new = contexts[first[distinct >= known]]
            self.values = np.concatenate([self.values, new]) if known else new
            self.values.flags.writeable = False
        self.counts = grown(self.counts, len(self)) + np.bincount(rows, counts, len(self))
        return rows

    def observe(self, contexts: Contexts, counts: Ints) -> Ints:
        return self.find(contexts) if self.exact else self.add(contexts, counts.astype(float))


def grown(array: Floats, rows: int) -> Floats:
    """The array, with rows of zeros for the contexts met since it was made."""
    if len(array) == rows:
        return array
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])


def _keys(contexts: Contexts) -> list[object]:
    # Adding zero makes −0.0 and 0.0 one context.
    return contexts.tolist() if contexts.ndim == 1 else [row.tobytes() for row in contexts + 0]
