"""Bets on policies' values, and on logs that hold only the chosen action's probability.

docs/pac-methods.md has the proofs. Rewards are scaled to [0, 1].
"""

import math
from typing import NamedTuple

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.betting import EXPOSURE, STAKES, Tallies, refuted, winnings

# A log is staked at these shares of the stake on assigned outcomes, as halvings, since it is noisier.
HALVINGS = (0, 3, 6, 9)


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


def value_interval(tallies: Tallies, history: History, policy: Ints, threshold: float) -> tuple[float, float]:
    """Bounds on the value of the policy that takes these actions, each false with chance e^−threshold."""
    entries, action = np.arange(len(tallies.rows)), policy[tallies.rows]
    own = Tallies(tallies.rows, *(column[entries, action] for column in tallies[1:]))
    everyone = tallies.counts.sum(axis=1) + tallies.unknown.sum(axis=1)
    followed = history.weights * (history.actions == policy[history.rows])
    samples, logged = float(everyone.sum()), history.rounds
    if not samples + logged:
        return 0.0, 1.0
    halvings = HALVINGS if samples and logged else HALVINGS[:1]
    losses = own._replace(baselines=1 - own.baselines, totals=own.counts - own.totals)
    bounds = []
    # An upper bound on the reward is a lower bound on the loss.
    for side, rewards in (own, history.rewards), (losses, 1 - history.rewards):
        assigned = np.array([_won(stake, side, everyone) for stake in STAKES])
        leads = []
        for halving in halvings:
            share = 0.5**halving
            wealth = assigned + [
                history.counts @ np.log1p(share * stake * followed * rewards) for stake in STAKES
            ]
            total = samples + share * logged
            leads.append(refuted(wealth, total, threshold + math.log(len(halvings)), len(halvings) > 1).min())
        bounds.append(max(-min(leads), 0.0))
    return bounds[0], max(1 - bounds[1], bounds[0])


def _won(stake: float, own: Tallies, everyone: Floats) -> float:
    """The log wealth from staking on a doubly robust estimate of the value. An unknown reward counts as 0."""
    _, chance, baseline, counts, totals, spreads, unknown = own
    guess = np.minimum(baseline, EXPOSURE * (1 - stake) / stake * chance / np.maximum(1 - chance, 1e-300))
    at_zero = stake * guess * (1 - 1 / chance)
    others = (everyone - counts - unknown) * np.log1p(stake * guess) + unknown * np.log1p(at_zero)
    return float(others.sum() + winnings(at_zero, stake / chance, counts, totals, spreads).sum())
