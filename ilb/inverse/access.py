"""The one gate through which an estimator learns more than the pulls and the best reward."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ilb.errors import NotApplicable
from ilb.inverse.types import BestReward

HINTS = ("noise", "exploration_scale", "known_reward")


def declared(estimator: object, available: Mapping[str, Any]) -> Mapping[str, Any]:
    """The facts that the estimator `needs`, and those of its `hints` that are on offer."""
    needs, hints = getattr(estimator, "needs", ()), getattr(estimator, "hints", ())
    if missing := [name for name in needs if name not in available]:
        raise NotApplicable(f"needs {', '.join(missing)}, which this log does not come with")
    return MappingProxyType({name: available[name] for name in (*needs, *hints) if name in available})


def known(best: BestReward | None) -> BestReward:
    if best is None:
        raise NotApplicable("needs the best reward")
    return best
