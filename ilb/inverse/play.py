"""A demonstrator's run on an instance, in one session or several."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.inverse.environment import Environment
from ilb.inverse.offers import ContextualInstance, OfferEnvironment
from ilb.inverse.protocols import Demonstrator, OfferDemonstrator
from ilb.inverse.rewards import RewardLaw, law_of, true_means
from ilb.inverse.types import Demonstration, Instance, Recorded
from ilb.numerics.arrays import Floats, Ints, Seeds


@dataclass(frozen=True)
class Settings:
    """`rounds=None` lets a phased demonstrator finish its phases. docs/configuration.md has the rest."""

    rounds: int | None = None
    kappa: float = 0.0
    noise: float | None = 0.2
    rewards: RewardLaw = "gaussian"
    checkpoints: int = 8
    hints: tuple[str, ...] = ()
    lower_bound_runs: int = 0
    sessions: int = 1


@dataclass(frozen=True)
class Run:
    log: Decisions
    facts: Mapping[str, Any] = field(default_factory=dict)
    # For each request to the environment: its last round, its row of features and the sum of its rewards.
    requests: tuple[Ints, Ints, Floats] | None = None


def demonstrate(
    instance: Instance, demonstrator: Demonstrator, settings: Settings, seeds: Seeds, repeat: str = ""
) -> Run:
    noise, rng = seeds(f"noise{repeat}"), seeds(f"demonstrator{repeat}")
    means = true_means(law_of(settings.rewards), instance.arms, instance.means)
    histories = []
    for _ in range(settings.sessions):
        environment = Environment(means, settings.noise or 0.0, noise, settings.rewards)
        facts = _afresh(demonstrator, settings).play(instance.arms, environment, settings.rounds, rng)
        _require_played(environment.rounds, settings)
        histories.append(environment._history())
    arms, counts, sums = (np.concatenate(column) for column in zip(*histories, strict=True))
    requests = np.cumsum(counts), arms, sums
    if settings.sessions == 1:
        return Run(Demonstration(instance.arms, arms, counts), facts or {}, requests)
    session = np.repeat(np.arange(settings.sessions), [len(history[0]) for history in histories])
    # As in a Demonstration, runs of one arm are merged, so that the requests reveal nothing.
    first = np.flatnonzero(np.diff(arms, prepend=-1) | np.diff(session, prepend=-1))
    log = Decisions(
        instance.arms,
        [0, len(means)],
        arms[first],
        offer=np.zeros_like(first),
        counts=np.add.reduceat(counts, first),
        session=session[first],
        items=np.arange(len(means)),
    )
    return Run(log, {}, requests)


def demonstrate_offers(
    instance: ContextualInstance, demonstrator: OfferDemonstrator, settings: Settings, seeds: Seeds
) -> Run:
    assert settings.rounds, "changing offers need a number of rounds"
    offers, items = instance.offers(settings.rounds * settings.sessions, seeds("offers"))
    environment = OfferEnvironment(
        offers, instance.theta, settings.noise or 0.0, seeds("noise"), settings.rewards
    )
    rng = seeds("demonstrator")
    for _ in range(settings.sessions):
        environment.new_session()
        _afresh(demonstrator, settings).play_offers(environment, settings.rounds, rng)
        _require_played(environment.rounds, settings)
    rows, counts, sums = environment._payer._history()
    return Run(environment.log(items), {}, (np.cumsum(counts), rows, sums))


def replay(recorded: Recorded, rounds: int | None) -> Run:
    """A recorded log's first `rounds` rounds, or all of them."""
    log = recorded.log.prefix(min(rounds or recorded.log.rounds, recorded.log.rounds))
    if recorded.rewards is None:
        return Run(log)
    rows = np.repeat(log.rows, log.counts)
    return Run(log, {}, (np.arange(1, log.rounds + 1), rows, recorded.rewards[: log.rounds]))


def _afresh(demonstrator: Any, settings: Settings) -> Any:
    """A learner that keeps its state on itself must not carry it into the next session."""
    return demonstrator if settings.sessions == 1 else deepcopy(demonstrator)


def _require_played(rounds: int, settings: Settings) -> None:
    require(
        settings.rounds in (None, rounds), f"the demonstrator played {rounds} rounds, not {settings.rounds}"
    )
