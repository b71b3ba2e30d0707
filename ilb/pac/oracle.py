"""The argmax oracle over the known contexts: it counts its calls, and can exclude policies."""

import heapq
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ilb.errors import NotApplicable, require
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.contexts import KnownContexts
from ilb.pac.policies import Contexts, ListedPolicies, Policy, PolicyClass, checked_actions


class Found(NamedTuple):
    policy: Policy
    actions: Ints
    value: float


class Oracle:
    """Scores have a row per known context and a column per action; a policy's value is the sum it picks."""

    def __init__(self, policies: PolicyClass, known: KnownContexts) -> None:
        self.policies, self.known, self.calls = policies, known, 0
        self.listed = isinstance(policies, ListedPolicies)
        # While new contexts can arrive, excluding a policy would exclude all that have agreed with it so far.
        self.excludes = self.listed or (known.complete and policies.excludable)
        self.log_size = float(policies.log_size)
        if isinstance(policies, ListedPolicies):
            self._members = np.arange(policies.size)
            self._table = np.zeros((policies.size, 0), dtype=np.int64)
            if known.complete:
                # Copies of the best policy could never be told from it.
                first = {row.tobytes(): k for k, row in reversed(list(enumerate(self.table)))}
                self._members = np.sort(list(first.values()))
                self._table, self.log_size = self._table[self._members], math.log(len(first))

    @property
    def members(self) -> Ints:
        """The distinct policies of a listed class, in the order of the rows of `table`."""
        if not self.listed:
            raise NotApplicable("it lists every policy, and this class has only an argmax oracle")
        return self._members

    @property
    def table(self) -> Ints:
        if self._table.shape[1] < len(self.known):
            new = self.table_at(self.known.values[self._table.shape[1] :])
            self._table = np.ascontiguousarray(np.hstack([self._table.astype(new.dtype), new]))
        return self._table

    def table_at(self, contexts: Contexts) -> Ints:
        members = self.members
        assert isinstance(self.policies, ListedPolicies)
        return self.policies.table(contexts)[members]

    def places(self, policies: Sequence[Policy]) -> Ints:
        """The rows of `table` that these listed policies have."""
        return np.searchsorted(self._members, np.array(policies, dtype=np.int64))

    def first(self) -> Policy:
        """Some policy, to lead until there are data."""
        if self.listed:
            return 0
        return self._argmax(np.zeros((len(self.known), self.policies.actions))).policy

    def act(self, policy: Policy, contexts: Contexts | None = None) -> Ints:
        """The policy's actions in these contexts, by default the known ones."""
        if contexts is None and self.listed:
            return self.table[self.places([policy])[0]]
        contexts = self.known.values if contexts is None else contexts
        if not len(contexts):
            return np.zeros(0, dtype=np.int64)
        chosen = self.policies.act(policy, contexts)
        return checked_actions(chosen, len(contexts), self.policies.actions, policy)

    def acts(self, policies: Sequence[Policy], contexts: Contexts | None = None) -> Ints:
        if contexts is None and self.listed:
            return self.table[self.places(policies)]
        if contexts is not None and self.listed and ((known := self.known.find(contexts)) >= 0).all():
            return self.table[np.ix_(self.places(policies), known)]
        columns = len(self.known if contexts is None else contexts)
        rows = [self.act(policy, contexts) for policy in policies]
        return np.array(rows, dtype=np.int64).reshape(len(policies), columns)

    def best(self, scores: Floats) -> Found:
        return next(self.ranked(scores))

    def values(self, scores: Floats) -> Floats:
        """Every listed policy's value."""
        return policy_sums(self.table, scores[:, :, None], np.zeros((len(self._members), 1)))[:, 0]

    def ranked(self, scores: Floats, above: float = -math.inf) -> Iterator[Found]:
        """The policies whose value exceeds `above`, best first, each once, with or without ties.

        Policies that are known only by their oracle, and agree on the known contexts, count as one.
        """
        if not self.listed:
            yield from self._partition(scores, above)
            return
        values = self.values(scores)
        for k in np.argsort(-values, kind="stable"):
            self.calls += 1
            if values[k] <= above:
                return
            yield Found(int(self._members[k]), self._table[k], float(values[k]))

    def identities(self, policies: Sequence[Policy]) -> set[Hashable]:
        """What `best_outside` knows these policies by: an oracle may give one policy several names."""
        return set(policies) if self.listed else {actions.tobytes() for actions in self.acts(policies)}

    def best_outside(self, scores: Floats, excluded: set[Hashable], above: float = -math.inf) -> Found | None:
        """The exclusion step: the best policy that is not excluded, if its value exceeds `above`.

        An oracle that cannot exclude returns the best of all, which bounds the rest.
        """
        for found in self.ranked(scores, above):
            identity = found.policy if self.listed else found.actions.tobytes()
            if identity not in excluded or not self.excludes:
                return found
        return None

    def _partition(self, scores: Floats, above: float) -> Iterator[Found]:
        """Lawler's method. Without its best policy, a set splits by the first context where one differs."""
        prohibitive = scores.min(axis=1, keepdims=True) - 2 * np.ptp(scores, axis=1).sum() - 1
        rows, order = np.arange(len(scores)), itertools.count()
        # An entry is a set with its best policy, or a part of a set that has not been searched yet.
        heap: list[tuple[float, int, Bools, Found, int | None]] = []
        top = self._argmax(scores)
        heap.append((-top.value, next(order), np.ones(scores.shape, dtype=bool), top, None))
        while heap and -heap[0][0] > above:
            _, _, allowed, found, split = heapq.heappop(heap)
            if split is None:
                yield found
                bounds = np.minimum(_part_bounds(scores, allowed, found.actions), found.value)
                for row in np.flatnonzero(bounds > above).tolist():
                    heapq.heappush(heap, (-bounds[row], next(order), allowed, found, row))
                continue
            allowed = allowed.copy()
            allowed[:split] = False
            allowed[rows[:split], found.actions[:split]] = True
            allowed[split, found.actions[split]] = False
            found = self._argmax(np.where(allowed, scores, prohibitive))
            if allowed[rows, found.actions].all():
                # The negative order puts it before unsearched parts that it ties with.
                heapq.heappush(heap, (-found.value, -next(order), allowed, found, None))

    def _argmax(self, scores: Floats) -> Found:
        self.calls += 1
        policy = _label(self.policies.argmax(self.known.values, scores))
        actions = self.act(policy)
        return Found(policy, actions, float(scores[np.arange(len(actions)), actions].sum()))


def _label(policy: Any) -> Policy:
    """A policy in a form that can be compared, hashed and saved."""
    if isinstance(policy, np.ndarray | np.generic):
        policy = policy.tolist()
    if isinstance(policy, list | tuple):
        return tuple(part if type(part) is int else _label(part) for part in policy)
    require(
        isinstance(policy, int | float | str),
        f"argmax must return a number, a string or a tuple of them, not a {type(policy).__name__}",
    )
    return policy


def relative(scores: Floats, anchor: Ints) -> Floats:
    """Scores under which a policy's value is its lead over the anchor."""
    return scores - scores[np.arange(len(anchor)), anchor][:, None]


def disagreement_scores(per_action: Floats, anchor: Ints) -> Floats:
    """Scores under which a policy's value is the variance of its comparison with the anchor."""
    rows = np.arange(len(anchor))
    scores = per_action + per_action[rows, anchor][:, None]
    scores[rows, anchor] = 0.0
    return scores


def totals(actions: Ints, scores: Floats) -> Floats:
    """The value of each policy, given as a row of actions."""
    return scores[np.arange(len(scores)), actions].sum(axis=-1)


def votes(actions: Ints, weights: Floats, width: int) -> Floats:
    """For each context and action, the weight of the policies that take it."""
    size = actions.shape[1]
    cells = np.arange(size) * width + actions
    return (
        np.bincount(cells.ravel(), np.repeat(weights, size), size * width).astype(float).reshape(size, width)
    )


@njit(cache=True, nogil=True)
def policy_sums(table: Ints, scores: Floats, sums: Floats) -> Floats:
    """Add to `sums` each policy's value under each of several scores [context, action, k]."""
    for j in range(table.shape[0]):
        for c in range(table.shape[1]):
            for k in range(scores.shape[2]):
                sums[j, k] += scores[c, table[j, c], k]
    return sums


@njit(cache=True, nogil=True)
def _part_bounds(scores: Floats, allowed: Bools, actions: Ints) -> Floats:
    """The most that a policy could score if it first differs from `actions` in each context."""
    bounds = np.full(len(actions), -np.inf)
    after = 0.0
    for c in range(len(actions) - 1, -1, -1):
        other = -np.inf
        for a in range(scores.shape[1]):
            if allowed[c, a] and a != actions[c]:
                other = max(other, scores[c, a])
        bounds[c] = other + after
        after += max(other, scores[c, actions[c]])
    before = 0.0
    for c in range(len(actions)):
        bounds[c] += before
        before += scores[c, actions[c]]
    return bounds
