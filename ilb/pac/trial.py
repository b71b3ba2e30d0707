"""One PAC trial: draw an instance, run an algorithm against it, and score the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from ilb.errors import NotApplicable, require
from ilb.numerics.arrays import Floats, Row, Seeds
from ilb.pac.algorithms.base import PacAlgorithm
from ilb.pac.checks import number, whole
from ilb.pac.complexity import lower_bound, rho_values
from ilb.pac.instance import PacInstance
from ilb.pac.oracle import totals
from ilb.pac.policies import Contexts
from ilb.pac.problem import PacProblem
from ilb.pac.simulator import simulate

_MAX_OFFLINE = 10**6


class PacSource(Protocol):
    def sample(self, rng: np.random.Generator) -> PacInstance: ...


@dataclass(frozen=True)
class PacSettings:
    """`noise=None` keeps the instance's reward law; `offline=None` reveals the context distribution.

    Under the `score` "simple_regret", spending the budget is no failure: the leader is then the answer.
    """

    delta: float
    epsilon: float
    noise: float | None
    offline: int | None
    budget: int
    score: str = "samples"


@dataclass(frozen=True, eq=False)
class PacWorld:
    instance: PacInstance
    settings: PacSettings
    offline: Contexts | None
    seeds: Seeds
    rho: float | None
    rho_lin: float | None
    rho_own: float | None


def check(source: PacSource, settings: PacSettings) -> None:
    """Refuse settings that cannot work, before any trial runs."""
    require(callable(getattr(source, "sample", None)), "a PAC instance needs a method sample(rng)")
    number(settings.delta, "delta", 0, 1, "()")
    number(settings.epsilon, "epsilon", 0)
    whole(settings.budget, "budget", 1)
    if settings.noise is not None:
        number(settings.noise, "noise", 0, 1e6)
    if settings.offline is not None:
        whole(settings.offline, "offline", 0, _MAX_OFFLINE)


def setup(source: PacSource, settings: PacSettings, seeds: Seeds) -> PacWorld:
    instance = source.sample(seeds("instance"))
    require(isinstance(instance, PacInstance), "a PAC instance's sample(rng) must return a PacInstance")
    if settings.noise is not None:
        instance = replace(instance, noise=settings.noise)
    offline = None
    if settings.offline is not None:
        mass = instance.context_probabilities
        offline = instance.contexts[seeds("offline").choice(len(mass), int(settings.offline), p=mass)]
    return PacWorld(instance, settings, offline, seeds, *rho_values(instance, settings.epsilon))


def score(world: PacWorld, algorithm: Callable[[PacProblem], PacAlgorithm]) -> list[Row]:
    instance, settings = world.instance, world.settings
    problem, sees = _problem(world, kind := getattr(algorithm, "func", algorithm))
    fixed_budget = settings.score == "simple_regret"
    if not (fixed_budget or declares(kind, "certifies")):
        raise NotApplicable("it spends a fixed budget: run it with score=simple_regret budget=N")
    if declares(kind, "uses_true_gap"):
        algorithm, sees = partial(algorithm, truth=_truth(world)), "the true gap"  # type: ignore[call-arg]
    learner = algorithm(problem)
    require(isinstance(learner, PacAlgorithm), "a PAC method must be a subclass of ilb.PacAlgorithm")
    regret = simulate(instance, learner, world.seeds("outcomes"))
    status = learner.status
    finished = fixed_budget or status.reason == "certified"
    gap = instance.gap(status.leader)
    bound = 0.0 if fixed_budget else lower_bound(world.rho_own or 0.0, settings.delta)
    row = {
        "status": "ok" if finished else "budget",
        "reason": None if finished else f"certified only ε = {status.epsilon:.3g} within the budget",
        "samples": status.samples,
        "correct": gap <= settings.epsilon + instance.rounding if finished else None,
        "rho": world.rho,
        "rho_lin": world.rho_lin,
        "lower_bound": bound or None,
        "ratio": status.samples / bound if finished and bound else None,
        "gap": gap,
        "regret": regret,
        "oracle_calls": status.oracle_calls,
        "batches": status.batches,
        "sees": sees,
    }
    if fixed_budget:
        row["simple_regret"] = gap
    return [row | {name: value for name, value in learner.diagnostics().items() if name not in row}]


def declares(kind: Any, use: str) -> bool:
    """A method that is a function, and not a class, has the defaults."""
    return getattr(kind, use, getattr(PacAlgorithm, use))


def _truth(world: PacWorld) -> Floats | None:
    instance, mass = world.instance, world.instance.context_probabilities
    if not (oracle := instance.oracle()).listed:
        return None
    values = totals(oracle.table, (mass[:, None] * instance.means)[mass > 0])
    behind = values[values < values.max() - world.settings.epsilon - instance.rounding]
    return np.array([values.max(), behind.max()]) if len(behind) else None


def _problem(world: PacWorld, kind: Any) -> tuple[PacProblem, str]:
    """The problem with only what this kind of algorithm declares that it uses, and that in words."""
    instance, settings = world.instance, world.settings
    given: dict[str, Any] = {"reward_range": (0, 1)}
    if instance.noise is not None:
        given = {"mean_range": instance.mean_range, "noise": instance.noise}
    sees = "outcomes only"
    if declares(kind, "uses_contexts"):
        if world.offline is None:
            given |= {"contexts": instance.contexts, "context_probabilities": instance.context_probabilities}
            sees = "context distribution"
            if declares(kind, "uses_features") and instance.features is not None:
                given["features"] = instance.features
                sees += ", features"
        else:
            given["contexts"], sees = world.offline, "offline contexts"
    goal: dict[str, Any] = {"epsilon": settings.epsilon, "delta": settings.delta, "budget": settings.budget}
    return PacProblem(instance.policies, **goal, **given), sees
