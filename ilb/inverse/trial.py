"""One trial: draw an instance, let the demonstrator play, and score estimators along its log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ilb.errors import Infeasible, NotApplicable, require
from ilb.inverse.access import declarations, declared, require_readable
from ilb.inverse.decisions import Decisions
from ilb.inverse.metrics import Truth, foretold, lower_bounds, measure, measure_intervals
from ilb.inverse.offers import ContextualInstance
from ilb.inverse.play import Run, demonstrate, demonstrate_offers, replay
from ilb.inverse.play import Settings as Settings
from ilb.inverse.rewards import law_of, true_means
from ilb.inverse.types import BestReward, Demonstration, Estimate, Instance, NonlinearInstance
from ilb.numerics.arrays import Floats, Row, Seeds, frozen_floats, frozen_ints

# To score how well a method foretells choices, it is fitted again on this first part of the log.
EARLIER = 0.8


@dataclass(frozen=True)
class Checkpoint:
    log: Decisions
    # All that an estimator may ask for, as it stood at this round.
    facts: Mapping[str, Any]
    bounds: Floats | None = None
    # Each estimator that has `fit_unscaled`, with what it was given and what that returned.
    fits: list[tuple[Any, set[str], Any]] = field(default_factory=list)


@dataclass(frozen=True)
class World:
    # With changing offers, its arms are the rows of all offers.
    instance: Instance
    # None once offers change, as no arm is then the best.
    best: BestReward | None
    noise: float | None
    checkpoints: list[Checkpoint]
    seeds: Seeds
    # The rows' mean rewards. Under a misspecified law they are not the instance's.
    means: Floats
    earlier: Checkpoint | None = None

    @cached_property
    def truth(self) -> Truth:
        return Truth.of(self.instance, self.checkpoints[-1].log)

    def at_kappa(self, kappa: float) -> "World":
        """The same trial with another slack in the best reward. It shares the log, and the fits to it."""
        return replace(self, best=self.best and _best_reward(self.means, kappa, self.seeds))


def setup(source: Any, demonstrator: Any, settings: Settings, seeds: Seeds, trial: int = 0) -> World:
    """What all of a trial's estimators share. A source of `recorded` logs needs no demonstrator."""
    if demonstrator is None:
        recorded = source.recorded[trial]
        instance, noise = recorded.instance, recorded.noise if settings.noise is None else settings.noise
        run = replay(recorded, settings.rounds)
    else:
        instance, noise = source.sample(seeds("instance")), settings.noise
        if isinstance(instance, ContextualInstance):
            run = demonstrate_offers(instance, demonstrator, settings, seeds)
        else:
            require(
                isinstance(instance, Instance),
                "an instance's sample() must return an ilb.Instance or an ilb.ContextualInstance",
            )
            run = demonstrate(instance, demonstrator, settings, seeds)
    fixed = len(run.log.offsets) == 2 and not isinstance(instance, ContextualInstance)
    if not fixed:
        instance = Instance(run.log.features, instance.theta)
    if not isinstance(instance, NonlinearInstance) and not instance.theta.any():
        raise NotApplicable("θ is zero, so no error can be relative to it")
    means = true_means(law_of(settings.rewards), instance.arms, instance.means)
    best = _best_reward(means, settings.kappa, seeds)

    # Every checkpoint has the first offer, and a reward far from 0 sets the scale best.
    row = (
        _most_pulled_poor_arm(run.log, means) if fixed else int(np.abs(means[: run.log.offsets[1]]).argmax())
    )
    hints = {
        "noise": noise,
        "exploration_scale": getattr(demonstrator, "scale", None),
        "known_reward": (row, float(means[row])),
    }
    constant = {
        **({"best_arm": int(np.argmax(means))} if fixed else {}),
        **_facts_of(instance, noise),
        **{name: hints[name] for name in settings.hints if hints[name] is not None},
    }

    def at(rounds: int, bounds: Floats | None = None) -> Checkpoint:
        log = run.log.prefix(rounds)
        return Checkpoint(log, _facts_at(run, log) | constant, bounds)

    rounds = _checkpoint_rounds(run, settings.checkpoints)
    bounds: list[Floats | None] = [None] * len(rounds)
    if settings.lower_bound_runs and demonstrator is not None:
        totals = expected_totals(instance, demonstrator, settings, seeds, rounds)
        bounds = [lower_bounds(instance.arms, mean) for mean in totals]
    checkpoints = [at(t, bound) for t, bound in zip(rounds, bounds, strict=True)]
    split = _whole_requests(run, [int(EARLIER * run.log.rounds)])[0]
    earlier = at(split) if not isinstance(run.log, Demonstration) and 0 < split < run.log.rounds else None
    return World(instance, best if fixed else None, noise, checkpoints, seeds, means, earlier)


def score(world: World, estimator: Any) -> list[Row]:
    """A row for each checkpoint. The last is scored first, so that the others need not repeat its checks."""
    *earlier, last = world.checkpoints
    row, passed = _score(world, last, estimator)
    hint = {"passed_later": passed}
    return [*(_score(world, replace(p, facts={**p.facts, **hint}), estimator)[0] for p in earlier), row]


def ask(world: World, point: Checkpoint, estimator: Any) -> Estimate:
    """The estimator's answer, from the log and the facts that it declares."""
    require_readable(estimator, point.log)
    given = declared(estimator, {**point.facts, "rng": world.seeds("estimator")})
    # A subclass may answer otherwise, so an inherited one does not count.
    if "fit_unscaled" in vars(type(estimator)):
        fit = next((fit for *key, fit in point.fits if key == [estimator, set(given)]), None)
        if fit is None:
            point.fits.append((estimator, set(given), fit := estimator.fit_unscaled(point.log, given)))
        estimate = fit(world.best)
    else:
        estimate = estimator(point.log, world.best, given)
    require(isinstance(estimate, Estimate), "an estimator must return an ilb.Estimate")
    return estimate


def _best_reward(means: Floats, kappa: float, seeds: Seeds) -> BestReward:
    return BestReward(float(means.max() + kappa * seeds("mu").random()), kappa)


def expected_totals(
    instance: Instance, demonstrator: Any, settings: Settings, seeds: Seeds, rounds: list[int]
) -> Floats:
    """Each arm's mean number of pulls up to each of `rounds`, over fresh runs on this instance."""
    totals = np.zeros((len(rounds), len(instance.arms)))
    for repeat in range(settings.lower_bound_runs):
        log = demonstrate(instance, demonstrator, settings, seeds, f" {repeat}").log
        totals += [log.prefix(min(t, log.rounds)).totals for t in rounds]
    return totals / settings.lower_bound_runs


def _score(world: World, point: Checkpoint, estimator: Any) -> tuple[Row, frozenset[str]]:
    """The checkpoint's row, and the names of the checks that passed."""
    needs, hints = declarations(estimator)
    seen = dict.fromkeys((*needs, *(name for name in hints if name in point.facts)))
    sees = ", ".join(name for name in seen if name != "rng")
    row: Row = {"rounds": point.log.rounds, "regret": _regret(point.log, world.means), "sees": sees}
    try:
        estimate = ask(world, point, estimator)
    except NotApplicable as reason:
        return row | {"status": "skipped", "reason": str(reason)}, frozenset()
    except Infeasible as reason:
        return row | {"status": "infeasible", "reason": str(reason)}, frozenset()
    row |= {
        "status": "ok" if estimate.answered else "skipped",
        "reason": estimate.reason,
        "verdict": estimate.verdict,
        "learner": estimate.learner,
        **{f"diagnostics.{name}": float(value) for name, value in estimate.diagnostics.items()},
        **measure(estimate, world.truth, point.bounds),
    }
    if estimate.checks:
        row["failed_checks"] = " ".join(check.name for check in estimate.checks if not check.passed)
    if point is world.checkpoints[-1] and estimate.answered:
        row |= measure_intervals(estimate, world.truth) | _later_choices(world, estimator)
    return row, frozenset(check.name for check in estimate.checks if check.passed)


def _later_choices(world: World, estimator: Any) -> Row:
    if world.earlier is None:
        return {}
    try:
        theta = ask(world, world.earlier, estimator).theta
    except (NotApplicable, Infeasible):
        return {}
    log = world.checkpoints[-1].log
    return {} if theta is None else {"later_choices": foretold(theta, log, world.earlier.log.rounds)}


def _regret(log: Decisions, means: Floats) -> float:
    if len(log.offsets) == 2:
        return float(log.totals @ (means.max() - means[: len(log.features)]))
    return float(log.counts @ (log.best_of_offer(means[: len(log.features)]) - means[log.rows]))


def _checkpoint_rounds(run: Run, count: int) -> list[int]:
    """Each phase's end, or rounds spaced evenly in log T; always the last. A count of 1 keeps only that."""
    last = run.log.rounds
    if count == 1:
        return [last]
    if "phases" in run.facts:
        rounds = np.asarray(run.facts["phases"])
    else:
        rounds = np.rint(np.geomspace(min(max(100, last / 1e4), last), last, count)[:-1])
    return sorted({*_whole_requests(run, rounds), last})


def _whole_requests(run: Run, rounds: Any) -> list[int]:
    """A sum of rewards cannot be split, so a checkpoint moves to the end of its request."""
    if run.requests is not None:
        ends = run.requests[0]
        rounds = ends[np.searchsorted(ends, np.minimum(rounds, run.log.rounds))]
    return list(map(int, rounds))


def _facts_of(instance: Instance, noise: float | None) -> dict[str, Any]:
    if isinstance(instance, NonlinearInstance):
        # Two-valued rewards have no `noise`, and a standard deviation of at most 1.
        return (
            {} if instance.kernel is None else {"process": (instance.kernel, 1.0 if noise is None else noise)}
        )
    return {"theta_norm": float(np.linalg.norm(instance.theta))}


def _facts_at(run: Run, log: Decisions) -> dict[str, Any]:
    """The demonstrator's facts with nothing in them from after this part of the log."""
    rounds = log.rounds
    facts = dict(run.facts)
    if "phases" in facts:
        ends = np.asarray(facts["phases"])
        facts["phases"] = frozen_ints(np.append(ends[ends < rounds], rounds), "phases", 1)
        if "eliminated" in facts:
            phases = np.asarray(facts["eliminated"])
            facts["eliminated"] = frozen_ints(phases * (phases <= np.sum(ends <= rounds)), "eliminated", 1)
    if run.requests is not None:
        ends, arms, sums = run.requests
        count = np.searchsorted(ends, rounds, side="right")
        facts["rewards"] = frozen_floats(
            np.bincount(arms[:count], sums[:count], len(log.features)), "rewards", 1
        )
    return facts


def _most_pulled_poor_arm(log: Decisions, means: Floats) -> int:
    """The arm whose reward the `known_reward` hint gives: the most pulled one of the worse half."""
    return int(np.argmax(np.where(means <= np.quantile(means, 0.5, method="lower"), log.totals, -1)))
