"""Bets on policies' values, and on logs that hold only the chosen action's probability.

docs/pac-methods.md has the proofs. Rewards are scaled to [0, 1].
"""

import math
from typing import NamedTuple

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.betting import EXPOSURE, Tallies, refuted, winnings
from ilb.pac.oracle import totals


class History(NamedTuple):
    """`counts[i]` rounds in the known context `rows[i]`. A weight is at most 1 / the action's probability."""

    rows: Ints
    actions: Ints
    weights: Floats
    rewards: Floats
    counts: Floats

    @property
    def rounds(self) -> int:
        return int(self.counts.sum())


NO_HISTORY = History(*np.zeros((2, 0), np.int64), *np.zeros((3, 0)))


def history_against(history: History, leader: Ints, actions: int, stakes: Floats) -> Floats:
    """The log wealth in each context against each action. What the log lacks counts for the rival."""
    rows, taken, weights, rewards, counts = history
    logs, contexts = np.zeros((len(leader), actions, len(stakes))), np.arange(len(leader))
    own = taken == leader[rows]
    # The leader's action wins against every rival, and another action only against itself.
    won = weights * np.where(own, rewards, 1 - rewards)
    for k, stake in enumerate(stakes):
        gains = counts * (np.log1p(stake * (won - 1)) - math.log1p(-stake))
        shared = np.bincount(rows, gains * own + counts * math.log1p(-stake), len(leader))
        single = np.bincount(rows * actions + taken, gains * ~own, len(leader) * actions)
        logs[:, :, k] = shared[:, None] + single.reshape(-1, actions)
    logs[contexts, leader] = 0.0
    return logs


def value_intervals(
    tallies: Tallies, history: History, policies: Ints, stakes: Floats, threshold: float
) -> tuple[Floats, Floats]:
    """Bounds on the values of the policies that take these actions, each false with chance e^−threshold."""
    losses = tallies._replace(baselines=1 - tallies.baselines, totals=tallies.counts - tallies.totals)
    bounds = []
    # An upper bound on the reward is a lower bound on the loss.
    for side, rewards in (tallies, history.rewards), (losses, 1 - history.rewards):
        wealth = np.zeros((len(policies), len(stakes)))
        for k, stake in enumerate(stakes):
            logs = np.zeros((policies.shape[1], side.counts.shape[1]))
            np.add.at(logs, side.rows, _won(stake, side))
            np.add.at(logs, history[:2], history.counts * np.log1p(stake * history.weights * rewards))
            wealth[:, k] = totals(policies, logs)
        bounds.append(np.maximum(-refuted(wealth, tallies.rounds + history.rounds, threshold).min(axis=1), 0))
    return bounds[0], np.maximum(1 - bounds[1], bounds[0])


def _won(stake: float, tallies: Tallies) -> Floats:
    """The log wealth from staking on a doubly robust estimate of a reward. An unknown one counts as 0."""
    _, chances, baselines, counts, earned, spreads, unknown, _ = tallies
    chances = np.where(chances > 0, chances, 1.0)
    guess = np.minimum(baselines, EXPOSURE * (1 - stake) / stake * chances / np.maximum(1 - chances, 1e-300))
    at_zero, own = stake * guess * (1 - 1 / chances), counts + unknown
    others = (own.sum(axis=1, keepdims=True) - own) * np.log1p(stake * guess) + unknown * np.log1p(at_zero)
    return others + winnings(at_zero, stake / chances, counts, earned, spreads)
