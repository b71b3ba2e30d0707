"""The policies of an experiment, and how a user's rows become contexts and actions for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilb.errors import InputError, require
from ilb.experiment.rows import Rows, names_of, numbered
from ilb.io.tables.numbers import numbers, numeric_share
from ilb.io.tables.table import Column, listed, quoted
from ilb.numerics.arrays import Floats, Ints
from ilb.pac.policies import Contexts, ListedPolicies, Policy, PolicyClass
from ilb.pac.trees import Trees

# Small integers, as there is one for each user.
Codes = NDArray[Any]
MAX_POLICIES = 200
# A tree asks about at most this many of a text column's values, the most common ones.
MAX_LEVELS = 16
# Each distinct context takes about a kilobyte for each action, so a column gets few cuts.
CUTS = 8


class Situations(NamedTuple):
    """Row i is in `contexts[codes[i]]`, and its action a is called `names[options[i, a]]`.

    A context's last column is the bin of the baseline.
    """

    contexts: Any
    codes: Codes
    options: Codes
    names: list[str]


class Agreement(ListedPolicies):
    """A context says which policies agree: it numbers their actions as these first appear."""

    def table(self, contexts: Contexts) -> Ints:
        return contexts.reshape(-1, self.size + 1).T[:-1]


@dataclass(frozen=True)
class Named:
    """Each policy is a column of actions, or a model. A model of None was not given back after loading."""

    policies: Mapping[str, Any]

    @classmethod
    def of(cls, policies: Sequence[str] | Mapping[str, Any]) -> "Named":
        require(isinstance(policies, Mapping | list | tuple), "policies must be a list of columns, or a dict")
        named = dict(policies) if isinstance(policies, Mapping) else {name: name for name in policies}
        require(all(isinstance(name, str) and name for name in named), "each policy needs a name, as text")
        require(len(named) == len(policies), "a policy is named twice")
        require(2 <= len(named) <= MAX_POLICIES, f"give 2 to {MAX_POLICIES} policies, not {len(named)}")
        for name, policy in named.items():
            usable = isinstance(policy, str) or callable(getattr(policy, "predict", policy))
            require(usable, f"the policy {quoted(name)} must be a column's name, a model or a function")
        return cls(named)

    @property
    def names(self) -> list[str]:
        return list(self.policies)

    @property
    def columns(self) -> list[str]:
        return [policy or name for name, policy in self.policies.items() if isinstance(policy, str | None)]

    def width(self, contexts: Any) -> int:
        return int(contexts[:, :-1].max()) + 1

    def kind(self, width: int) -> PolicyClass:
        return Agreement(len(self.policies), width)

    def name(self, policy: Policy) -> str:
        return self.names[policy]

    def shown(self, leader: Policy) -> list[Policy]:
        return list(range(len(self.policies)))

    def situations(self, rows: Rows, strata: Codes) -> Situations:
        names: list[str] = []
        options, sizes = np.full((len(rows), 1), -1, np.int32), np.zeros(len(rows), np.uint8)
        agreement = np.empty((len(rows), len(self.policies) + 1), np.uint8)
        agreement[:, -1] = strata
        for k, (name, policy) in enumerate(self.policies.items()):
            texts, codes = names_of(_column(name, policy, rows))
            taken = numbered(texts, names).astype(np.int32)[codes]
            same = options == taken[:, None]
            new = ~same.any(axis=1)
            if (sizes[new] == options.shape[1]).any():
                options = np.pad(options, ((0, 0), (0, 1)), constant_values=-1)
            options[new, sizes[new]] = taken[new]
            agreement[:, k] = np.where(new, sizes, same.argmax(axis=1))
            sizes += new
        return Situations(*_distinct(agreement), options, names)

    def saved(self) -> dict[str, Any]:
        return {"policies": {name: p if isinstance(p, str) else None for name, p in self.policies.items()}}


def _column(name: str, policy: Any, rows: Rows) -> Column:
    if isinstance(policy, str):
        return rows.column(policy, f"with the actions of the policy {quoted(name)}")
    if policy is None:
        return rows.column(name, f"with the actions of the model {quoted(name)}, which a state does not hold")
    return _predicted(name, policy, rows.frame())


def _predicted(name: str, model: Any, frame: Any) -> Column:
    try:
        actions = np.asarray(getattr(model, "predict", model)(frame))
    except Exception as error:
        raise InputError(f"the policy {quoted(name)} failed: {type(error).__name__}: {error}") from error
    require(
        actions.shape == (len(frame),),
        f"the policy {quoted(name)} must give {len(frame):,} actions, one for each row, not {actions.shape}",
    )
    return Rows(pd.DataFrame({name: actions}), "actions").table.columns[0]


def actions_of(name: str, model: Any, frame: Any) -> list[str]:
    texts, codes = names_of(_predicted(name, model, frame))
    return [texts[code] for code in codes]


@dataclass(frozen=True)
class Rules:
    """All trees of depth 2. A question is a column with its cuts, or with one of its values as text."""

    questions: list[tuple[str, str | None]]
    thresholds: list[Floats]
    actions: list[str]

    @classmethod
    def of(cls, users: object, features: Sequence[str], actions: Sequence[object]) -> "Rules":
        names = [str(action).strip() for action in actions]
        different = len(set(numbered(names, [])))
        require(different == len(names) >= 2 and all(names), "trees need 2 or more different actions")
        require(len(features), "trees need at least one feature")
        rows, thresholds = Rows(users, "users"), []
        questions: list[tuple[str, str | None]] = []
        for feature in features:
            column = rows.column(feature, "for the trees")
            if numeric_share(column) > 1 / 2:
                questions.append((feature, None))
                thresholds += Trees.from_rows(numbers(column)[:, None], len(names), cuts=CUTS).thresholds
            else:
                levels, codes = names_of(column, gaps=True)
                for level in np.argsort(-np.bincount(codes), kind="stable")[:MAX_LEVELS]:
                    questions.append((feature, levels[level]))
                    thresholds.append(np.zeros(1))
        require(sum(map(len, thresholds)), f"the features {listed(map(quoted, features))} never vary")
        return cls(questions, thresholds, names)

    @property
    def names(self) -> list[str]:
        return self.actions

    @property
    def columns(self) -> list[str]:
        return [feature for feature, _ in self.questions]

    def width(self, contexts: Any) -> int:
        return len(self.actions)

    def kind(self, width: int) -> Trees:
        return Trees([*self.thresholds, []], len(self.actions))

    def name(self, policy: Policy) -> str:
        if not isinstance(policy, tuple | list):
            return f"always {self.actions[policy]}"
        return self._rule(policy)[1:-1]

    def _rule(self, policy: Policy) -> str:
        if not isinstance(policy, tuple | list):
            return self.actions[policy]
        (feature, level), low, high = self.questions[policy[0]], self._rule(policy[2]), self._rule(policy[3])
        if level is None:
            return f"(if {feature} <= {repr(float(policy[1])).removesuffix('.0')} then {low} else {high})"
        return f"(if {feature} is {level!r} then {high} else {low})"

    def shown(self, leader: Policy) -> list[Policy]:
        return [leader] * isinstance(leader, tuple | list) + list(range(len(self.actions)))

    def situations(self, rows: Rows, strata: Codes) -> Situations:
        bins = np.empty((len(rows), len(self.questions) + 1), np.uint8)
        bins[:, -1] = strata
        for k, ((feature, level), cuts) in enumerate(zip(self.questions, self.thresholds, strict=True)):
            column = rows.column(feature, "for the trees")
            if level is None:
                bins[:, k] = np.searchsorted(cuts, numbers(column))
            else:
                levels, codes = names_of(column, gaps=True)
                bins[:, k] = (np.array(levels) == level)[codes]
        distinct, codes = _distinct(bins)
        contexts = distinct.astype(float)
        for k, cuts in enumerate(self.thresholds):
            stand_ins = np.append(cuts, np.nextafter(max(cuts, default=0.0), np.inf))
            contexts[:, k] = stand_ins[distinct[:, k]]
        options = np.broadcast_to(np.arange(len(self.actions)), (len(rows), len(self.actions)))
        return Situations(contexts, codes, options, self.actions)

    def saved(self) -> dict[str, Any]:
        return {"questions": self.questions, "thresholds": self.thresholds, "actions": self.actions}


def _distinct(rows: Any) -> tuple[Any, Codes]:
    """The distinct rows of a matrix of bytes, in order, and each row's place among them."""
    packed = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel()
    _, first, codes = np.unique(packed, return_index=True, return_inverse=True)
    return rows[first], codes.astype(np.int32)
