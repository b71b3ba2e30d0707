"""The one gate through which an estimator learns more than the pulls and the best reward."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ilb.errors import NotApplicable
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import BestReward, Demonstration

HINTS = ("noise", "exploration_scale", "known_reward")


def declarations(estimator: object) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its `needs` and its `hints`."""
    return tuple(getattr(estimator, "needs", ())), tuple(getattr(estimator, "hints", ()))


def declared(estimator: object, available: Mapping[str, Any]) -> Mapping[str, Any]:
    """The facts that the estimator `needs`, and those of its `hints` that are on offer."""
    needs, hints = declarations(estimator)
    if missing := [name for name in needs if name not in available]:
        raise NotApplicable(f"needs {', '.join(missing)}, which this log does not come with")
    return MappingProxyType({name: available[name] for name in (*needs, *hints) if name in available})


def require_readable(estimator: object, log: Decisions) -> None:
    """An estimator gets changing offers or several sessions only if it has `takes_decisions = True`."""
    if isinstance(log, Demonstration) or getattr(estimator, "takes_decisions", False):
        return
    if len(log.offsets) > 2:
        raise NotApplicable("needs fixed arms, but the offer changes from round to round")
    if log.sessions > 1:
        raise NotApplicable(f"needs one run of the learner, but the log has {log.sessions} sessions")
    raise NotApplicable("needs an ilb.Demonstration: fixed arms and one run of the learner")


def known(best: BestReward | None) -> BestReward:
    if best is None:
        raise NotApplicable("needs the best reward", option="best_reward")
    return best
