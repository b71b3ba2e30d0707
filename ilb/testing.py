"""Checks that any estimator, demonstrator, instance or PAC algorithm must pass.

Each raises AssertionError with the cause, so it can be the body of a test.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ilb.bench.run.seeds import TrialSeeds
from ilb.bench.store.statistics import binomial
from ilb.errors import Infeasible, InputError, NotApplicable
from ilb.inverse import trial as inverse
from ilb.inverse.access import declared, require_readable
from ilb.inverse.decisions import Decisions
from ilb.inverse.demonstrators.linucb import LinUCB
from ilb.inverse.demonstrators.phased_elimination import PhasedElimination
from ilb.inverse.demonstrators.ucb import UCB
from ilb.inverse.instances import Contextual, MultiArmed, Sphere
from ilb.inverse.offers import ContextualInstance
from ilb.inverse.play import demonstrate, demonstrate_offers
from ilb.inverse.protocols import Demonstrator, Estimator, OfferDemonstrator, Shaped
from ilb.inverse.types import Estimate, Instance
from ilb.pac import trial as pac
from ilb.pac.algorithms.base import PacAlgorithm
from ilb.pac.instance import PacInstance
from ilb.pac.policies import PolicyClass, PolicyTable
from ilb.pac.problem import PacProblem

__all__ = ["check_demonstrator", "check_estimator", "check_instance", "check_pac_algorithm"]

# More arms than features, since a mix-up of the two hides when they are equal.
_SPHERE = Sphere(d=3, arms=60)
_INDEPENDENT = MultiArmed(5)
_OFFERS = Contextual(d=3, candidates=4)
_ROUNDS, _SESSION = 20_000, 200
_seeds = partial(TrialSeeds, 0, "testing")


def check_estimator(estimator: Estimator) -> None:
    """On logs of several learners: right shapes, the same answer twice, and its inputs left alone."""
    settings = inverse.Settings(_ROUNDS, checkpoints=1, hints=("noise", "exploration_scale", "known_reward"))
    learners: list[tuple[Any, Any]] = [
        (_SPHERE, PhasedElimination()),
        (_SPHERE, LinUCB()),
        (_INDEPENDENT, UCB()),
    ]
    worlds = [inverse.setup(source, learner, settings, _seeds(0)) for source, learner in learners]
    worlds.append(inverse.setup(_OFFERS, LinUCB(), replace(settings, rounds=_SESSION, sessions=2), _seeds(0)))
    first = [_estimate(estimator, world) for world in worlds]
    _expect(any(first), "the estimator answered on none of the logs")
    # In the reverse order, so that an answer which depends on earlier calls shows.
    again = [_estimate(estimator, world) for world in reversed(worlds)][::-1]
    _expect(_equal(first, again), "the estimator is not deterministic; draw from given['rng']")


def check_demonstrator(demonstrator: Demonstrator | OfferDemonstrator) -> None:
    """It plays the rounds asked of it, plays alike from equal seeds, and leaves the arms alone."""
    played = False
    if isinstance(demonstrator, OfferDemonstrator):
        offers, settings = _OFFERS.sample(np.random.default_rng(0)), inverse.Settings(_SESSION, sessions=2)
        with suppress(NotApplicable):
            logs = [_call(demonstrate_offers, offers, demonstrator, settings, _seeds(0)).log for _ in "12"]
            _expect(
                np.array_equal(*(log.chosen for log in logs)),
                "play_offers is not deterministic; draw from rng",
            )
            played = True
    for source in (_SPHERE, _INDEPENDENT) if isinstance(demonstrator, Demonstrator) else ():
        instance = source.sample(np.random.default_rng(0))
        before = instance.arms.copy()
        try:
            runs = [
                _call(demonstrate, instance, demonstrator, inverse.Settings(2003), _seeds(0)) for _ in "12"
            ]
        except NotApplicable:
            continue
        played = True
        _expect(np.array_equal(before, instance.arms), "the demonstrator changed the arms")
        _expect(_equal(*(run.log for run in runs)), "the demonstrator is not deterministic; draw from rng")
        facts = runs[0].facts
        if "phases" in facts:
            ends = np.asarray(facts["phases"])
            _expect((np.diff(ends) > 0).all() and ends[-1] == 2003, "phases must rise to the last round")
        if "eliminated" in facts:
            _expect(np.shape(facts["eliminated"]) == (len(before),), "eliminated needs one entry per arm")
    _expect(played, "the demonstrator played on none of the instances")


def check_instance(source: Any) -> None:
    """`sample(rng)` returns an instance of either task, and an equal one from an equal seed."""
    first, again = (_call(source.sample, np.random.default_rng(0)) for _ in "12")
    _expect(
        isinstance(first, Instance | ContextualInstance | PacInstance),
        "sample must return an ilb.Instance, ilb.ContextualInstance or ilb.PacInstance",
    )
    if isinstance(first, ContextualInstance):
        offers = [_call(one.offers, _SESSION, np.random.default_rng(0))[0] for one in (first, again)]
        _expect(np.array_equal(*offers), "draw is not deterministic; draw from rng")
    _expect(_equal(first, again), "sample is not deterministic; draw from rng")
    if isinstance(first, Instance) and isinstance(source, Shaped):
        _expect(tuple(source.shape) == first.arms.shape, "shape must be the number of arms, and d")


def check_pac_algorithm(algorithm: Callable[[PacProblem], PacAlgorithm], runs: int = 40) -> None:
    """Among rivals just beyond ε it stops, repeats itself, and errs no more often than δ allows.

    It fails only if the failure rate is significantly above δ, so more `runs` make it stricter.
    One that certifies nothing gets a budget, which should be ample for the same.
    """
    settings = pac.PacSettings(delta=0.1, epsilon=0.1, noise=None, offline=None, budget=10**9)
    if not pac.declares(getattr(algorithm, "func", algorithm), "certifies"):
        settings = replace(settings, budget=10**4, score="simple_regret")
    rows = []
    for run in range(runs):
        world = pac.setup(_CloseRivals(), settings, _seeds(run))
        before = copy.deepcopy(world.instance)
        rows.append(_call(pac.score, world, algorithm)[0])
        _expect(_equal(before, world.instance), "the algorithm changed its problem")
        _expect(rows[-1]["status"] == "ok", f"the algorithm did not stop within {settings.budget:,} samples")
        if run == 0:
            _expect(_equal(rows[0], pac.score(world, algorithm)[0]), "the algorithm is not deterministic")
    failures = sum(not row["correct"] for row in rows)
    rate = binomial(failures, runs)
    _expect(
        rate and rate.low <= settings.delta,
        f"{failures} of {runs} runs were wrong, with δ = {settings.delta}",
    )


class _CloseRivals:
    """Four constant policies on two contexts. All but one, drawn at random, are worse by a little over ε."""

    def sample(self, rng: np.random.Generator) -> PacInstance:
        means = np.full(4, 0.45)
        means[rng.integers(4)] += 0.11
        return PacInstance(
            context_probabilities=np.array([0.5, 0.5]),
            means=np.tile(means, (2, 1)),
            policies=PolicyTable(np.repeat(np.arange(4)[:, None], 2, axis=1)),
            features=np.tile(np.eye(4), (2, 1, 1)),
        )


def _estimate(estimator: Estimator, world: inverse.World) -> Estimate | None:
    log, facts = world.checkpoints[-1].log, world.checkpoints[-1].facts
    try:
        require_readable(estimator, log)
        given = declared(estimator, {**facts, "rng": world.seeds("estimator")})
        inputs = [log, {name: value for name, value in given.items() if name != "rng"}]
        before = copy.deepcopy(inputs)
        estimate = _call(estimator, log, world.best, given)
    except (NotApplicable, Infeasible):
        return None
    _expect(_equal(before, inputs), "the estimator changed its inputs")
    _expect(isinstance(estimate, Estimate), "an estimator must return an ilb.Estimate")
    shapes = {"theta": (log.d,), "theta_intervals": (log.d, 2), "reward_intervals": (len(log.features), 2)}
    shapes |= {"scores": (len(log.features),), "rank_intervals": (len(log.features), 2)}
    for name, shape in shapes.items():
        if (array := getattr(estimate, name)) is not None:
            _expect(np.shape(array) == shape, f"{name} has shape {np.shape(array)}, not {shape}")
            _expect(
                len(shape) == 1 or not (array[:, 0] > array[:, 1]).any(), f"{name} has a low above its high"
            )
    return estimate


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        raise AssertionError(str(error)) from error
    except ValueError as error:
        _expect("read-only" not in str(error), "the method tried to change its inputs, which are read-only")
        raise


def _equal(first: Any, second: Any) -> bool:
    if is_dataclass(first) or isinstance(first, Decisions):
        names = [field.name for field in fields(first)] if is_dataclass(first) else Decisions.__annotations__
        first, second = ({name: getattr(one, name, None) for name in names} for one in (first, second))
    elif isinstance(first, PolicyClass):
        return bool(first.log_size == second.log_size)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_equal(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return callable(first) or np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def _expect(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
