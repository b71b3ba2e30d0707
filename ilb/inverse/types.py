"""What an estimator is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from ilb.errors import require
from ilb.inverse.decisions import MAX_ROUNDS as MAX_ROUNDS
from ilb.inverse.decisions import Decisions
from ilb.inverse.knowledge import BestReward as BestReward
from ilb.numerics.arrays import Floats, Ints, frozen_floats, frozen_ints

Verdict = Literal["ok", "ranking_only", "not_identifiable"]


@dataclass(frozen=True, eq=False)
class Instance:
    """A linear bandit: arm i has mean reward `arms[i] @ theta`."""

    arms: Floats
    theta: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "arms", frozen_floats(self.arms, "arms", 2))
        object.__setattr__(self, "theta", frozen_floats(self.theta, "theta", 1))
        require(self.arms.size, "an instance needs at least one arm and one feature")
        d = self.arms.shape[1]
        require(len(self.theta) == d, f"theta has {len(self.theta)} entries, but the arms have {d} features")

    @cached_property
    def means(self) -> Floats:
        return self.arms @ self.theta


@dataclass(frozen=True, eq=False, init=False)
class NonlinearInstance(Instance):
    """A bandit with any `means`. Its `theta` is only the slope of the plane that fits them best.

    `kernel` is the covariance of the Gaussian process that they were drawn from, if there is one.
    """

    kernel: Floats | None

    def __init__(self, arms: ArrayLike, means: ArrayLike, kernel: ArrayLike | None = None) -> None:
        arms, means = frozen_floats(arms, "arms", 2), frozen_floats(means, "means", 1)
        require(arms.size, "an instance needs at least one arm and one feature")
        require(len(means) == len(arms), f"means has {len(means)} entries, but there are {len(arms)} arms")
        if kernel is not None:
            kernel = frozen_floats(kernel, "kernel", 2)
            require(kernel.shape == (len(arms),) * 2, "kernel needs a row and a column for each arm")
        super().__init__(arms, np.linalg.lstsq(arms - arms.mean(axis=0), means)[0])
        vars(self).update(means=means, kernel=kernel)


@dataclass(frozen=True, eq=False)
class Demonstration(Decisions):
    """One offer and one session. Arm `pulled[i]` was pulled `counts[i]` times in a row.

    Neighbouring runs of one arm are merged, so how a log was cut up reveals nothing.
    """

    arms: Floats
    pulled: Ints
    counts: Ints

    def __post_init__(self) -> None:
        arms = frozen_floats(self.arms, "arms", 2)
        pulled, counts = frozen_ints(self.pulled, "pulled", 1), frozen_ints(self.counts, "counts", 1)
        require(arms.size, "a demonstration needs at least one arm and one feature")
        require(len(pulled) == len(counts), "pulled and counts must have the same length")
        require(len(pulled), "a demonstration needs at least one pull")
        require(pulled.min() >= 0 and pulled.max() < len(arms), f"pulled must lie in 0 to {len(arms) - 1}")
        require(counts.min() > 0, "counts must be positive")
        require(counts.sum(dtype=float) <= MAX_ROUNDS, "a demonstration can have at most 2^62 rounds")
        changes = pulled[1:] != pulled[:-1]
        if not changes.all():
            starts = np.flatnonzero(np.concatenate(([True], changes)))
            pulled, counts = pulled[starts], np.add.reduceat(counts, starts)
        self._fill(arms, pulled, counts)

    def _fill(self, arms: Floats, pulled: Ints, counts: Ints) -> None:
        zeros = np.broadcast_to(np.int64(0), pulled.shape)
        self._set(arms=arms, pulled=pulled, counts=counts)
        self._set(features=arms, offsets=np.array([0, len(arms)]), offer=zeros, chosen=pulled, session=zeros)

    @classmethod
    def from_pulls(cls, arms: ArrayLike, pulls: ArrayLike) -> "Demonstration":
        """From one arm index per round."""
        pulls = frozen_ints(pulls, "pulls", 1)
        return cls(frozen_floats(arms, "arms", 2), pulls, np.broadcast_to(np.int64(1), pulls.shape))

    def prefix(self, rounds: int) -> "Demonstration":
        """The first `rounds` rounds."""
        require(1 <= rounds <= self.rounds, f"a prefix must have 1 to {self.rounds} rounds, not {rounds}")
        if rounds == self.rounds:
            return self
        last = int(np.searchsorted(self.ends, rounds))
        counts = self.counts[: last + 1].copy()
        counts[-1] -= self.ends[last] - rounds
        prefix = object.__new__(Demonstration)
        # A copy, since a view would keep the later pulls within an estimator's reach.
        prefix._fill(self.arms, self.pulled[: last + 1].copy(), counts)
        return prefix


@dataclass(frozen=True, eq=False)
class Recorded:
    """A log that was made elsewhere, on an instance that is known."""

    instance: Instance
    log: Decisions
    noise: float | None = None
    # What each round paid, if that was kept.
    rewards: Floats | None = None


class Check(NamedTuple):
    """A test of fit. `message` says in plain words what was found and, if it failed, what to try next."""

    name: str
    passed: bool
    message: str


class Change(NamedTuple):
    """A change of taste: the round near which it came, counted from 0, and θ's direction on either side."""

    round: int
    before: Floats
    after: Floats


class Beliefs(NamedTuple):
    """How the learner's own estimate moved: `directions[i]` has unit length, and held at `rounds[i]`."""

    rounds: Ints
    directions: Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimator's answer.

    Under `ranking_only`, `theta` is a direction; under `not_identifiable` it is None. Intervals are
    90% ones, as rows of (low, high), with NaN for what the log cannot tell. `unspanned` has an
    orthonormal row for each direction that the pulls say nothing about; `theta` is zero along them.

    `scores`, one for each arm, may stand in place of `theta`. Only their order counts, so the verdict is
    then `ranking_only`.
    """

    theta: Floats | None = None
    verdict: Verdict = "ok"
    reason: str = ""
    learner: str = ""
    theta_intervals: Floats | None = None
    reward_intervals: Floats | None = None
    unspanned: Floats | None = None
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    # Under `not_identifiable`, the direction that comes closest: a summary of the log, and no estimate.
    best_fit: Floats | None = None
    # A row (best, worst) for each arm's rank, counted from 1.
    rank_intervals: Floats | None = None
    beliefs: Beliefs | None = None
    # An answer for each session, if each has a θ of its own.
    sessions: tuple["Estimate", ...] = ()
    scores: Floats | None = None
    change: Change | None = None

    def __post_init__(self) -> None:
        require(self.verdict in get_args(Verdict), f"verdict must be one of {get_args(Verdict)}")
        require(self.theta is None or self.scores is None, "give theta or scores, not both")
        require(
            (self.theta is None and self.scores is None) != self.answered,
            "theta and scores must both be None exactly when the verdict is not_identifiable",
        )
        if self.scores is not None:
            object.__setattr__(self, "scores", frozen_floats(self.scores, "scores", 1))
            object.__setattr__(self, "verdict", "ranking_only")
        if self.theta is not None:
            object.__setattr__(self, "theta", frozen_floats(self.theta, "theta", 1))

    @property
    def answered(self) -> bool:
        return self.verdict != "not_identifiable"

    def scores_of(self, arms: Floats) -> Floats:
        """What an answer ranks these arms by."""
        if self.scores is not None:
            count = len(self.scores)
            require(count == len(arms), f"the estimate has {count} scores for {len(arms)} arms")
            return self.scores
        assert self.theta is not None, "a refusal ranks nothing"
        d = arms.shape[1]
        require(len(self.theta) == d, f"the estimate has {len(self.theta)} entries, not {d}")
        return arms @ self.theta
