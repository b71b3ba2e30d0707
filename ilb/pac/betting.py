"""The bet against a rival's lead over the leader, and what it wins. docs/pac-methods.md has the proof."""

from typing import NamedTuple

import numpy as np
from numba import njit, vectorize

from ilb.numerics.arrays import Bools, Floats, Ints

# The stakes γ reach down to what 10¹⁵ samples could use. Each has a share of the first wealth.
STAKES = np.concatenate([[0.8], 0.5 ** np.arange(1, 37)])
SHARES = 1 / np.arange(2.0, len(STAKES) + 2) ** 1.25
SHARES[0] = 0.1  # the boldest stake suits only rewards that are nearly noiseless
SHARES /= SHARES.sum()
# One outcome may take this much of what a stake leaves unbet.
EXPOSURE = 0.75
# Under noise a bet pays at least this share of what the worst mean reward would make it pay.
_FLOOR = 0.25


class Tallies(NamedTuple):
    """An entry per batch and context, with a column per action. Rewards are scaled.

    `spreads` are sums of squared deviations from the mean reward. `unknown` counts outcomes that never came.
    `extremes` holds an entry's lowest and highest reward, which are infinite where only means were told.
    """

    rows: Ints
    probabilities: Floats
    baselines: Floats
    counts: Floats
    totals: Floats
    spreads: Floats
    unknown: Floats
    extremes: Floats

    @classmethod
    def of(cls, *columns: Floats) -> "Tallies":
        """From five columns or more, as earlier formats kept them. The worst stands for the rest."""
        size, width = columns[1].shape
        worst = np.full((size, width), np.inf), np.zeros((size, width)), np.tile([-np.inf, np.inf], (size, 1))
        return cls._make((*columns, *worst[len(columns) - 5 :]))

    @property
    def rounds(self) -> float:
        return float(self.counts.sum() + self.unknown.sum())

    def part(self, entries: slice | Bools) -> "Tallies":
        return Tallies(self.rows[entries], *(column[entries] for column in self[1:]))


def refuted(wealth: Floats, rounds: float, threshold: float) -> Floats:
    """For each stake, the least mean lead of a rival that this log wealth refutes at this threshold."""
    size = wealth.shape[-1]
    growth = (wealth - threshold + np.log(SHARES[:size])) / max(rounds, 1)
    return np.clip(-np.expm1(np.minimum(growth, 50.0)) / STAKES[:size], -1, 1)


def evidence(wealth: Floats, rounds: float, leads: Floats) -> tuple[Floats, Floats]:
    """For each rival, the log of its stakes' average wealth against its having this lead, and the slope."""
    stakes = STAKES[: wealth.shape[1]]
    fair = 1 - stakes * leads[:, None]
    logs = wealth + np.log(SHARES[: len(stakes)]) - rounds * np.log(fair)
    top = logs.max(axis=1)
    parts = np.exp(logs - top[:, None])
    total = parts.sum(axis=1)
    return top + np.log(total), (parts * max(rounds, 1) * stakes / fair).sum(axis=1) / total


@njit(cache=True, nogil=True)
def settle(logs: Floats, tallies: Tallies, leader: Ints, stakes: Floats, noise: float) -> None:
    """Add to `logs` what these entries win in each context against each action, at each stake."""
    rows, probabilities, baselines, counts, totals, spreads, unknown, extremes = tallies
    for i in range(len(rows)):
        c = rows[i]
        b, p, n, lost = leader[c], probabilities[i], counts[i], unknown[i]
        everyone, low, high = n.sum() + lost.sum(), extremes[i, 0], extremes[i, 1]
        for a in range(len(p)):
            # An action without probability is one that no policy takes here.
            if a == b or p[a] == 0 or p[b] == 0:
                continue
            others = everyone - n[a] - n[b] - lost[a] - lost[b]
            of_rival = n[a], totals[i, a], spreads[i, a], low, high
            of_leader = n[b], totals[i, b], spreads[i, b], low, high
            for k in range(len(stakes)):
                stake = stakes[k]
                # Baselines move towards 1 for the rival and 0 for the leader until no outcome is ruinous.
                room = EXPOSURE * (1 - stake) / stake
                rival = max(baselines[i, a], 1 - room * p[a] / max(1 - p[a], 1e-300))
                own = min(baselines[i, b], room * p[b] / max(1 - p[b], 1e-300))
                base = stake * (own - rival)
                theirs, ours = base + stake * rival / p[a], base - stake * own / p[b]
                won = _winnings(theirs, -stake / p[a], of_rival, baselines[i, a], noise)
                won += _winnings(ours, stake / p[b], of_leader, baselines[i, b], noise)
                if lost[a] + lost[b]:
                    won += lost[a] * np.log1p(theirs - stake / p[a]) + lost[b] * np.log1p(ours)
                if others > 0:
                    won += others * np.log1p(base)
                logs[c, a, k] += won


@njit(cache=True, nogil=True)
def _winnings(at_zero: float, slope: float, rewards: tuple, baseline: float, noise: float) -> float:
    """A lower bound on the sum of log(1 + at_zero + slope · r) over the rewards, less noise's cost."""
    count, total, spread, low, high = rewards
    if count == 0:
        return 0.0
    if noise > 0:
        # Noise could make the bet lose all, so it has a floor. `premium` pays for that.
        least, scatter = 1 + min(at_zero, at_zero + slope), abs(slope) * noise
        room = (1 - _FLOOR) * least
        premium = scatter**2 / (room * least) * np.exp(-((room / scatter) ** 2) / 2 - 1)
        # What each way would lose beside the logarithm, if the baseline were the mean.
        if np.isfinite(low) and premium + scatter**3 < slope**2 * baseline * (1 - baseline) / 2:
            return _parabola(at_zero, slope, rewards, _FLOOR * least) - count * premium
    first = np.log1p(at_zero) if noise > 0 or total != count else 0.0
    last = np.log1p(at_zero + slope) if noise > 0 or total != 0 else 0.0
    # The chord from r = 0 to 1 is exact for clicks.
    chord = (count - total) * first + total * last - count * (noise * (last - first)) ** 2 / 2
    if noise > 0 or spread >= (1 - 1e-9) * total * (1 - total / count):
        return chord
    return max(chord, _parabola(at_zero, slope, (count, total, spread, max(low, 0.0), min(high, 1.0)), 0.0))


@njit(cache=True, nogil=True)
def _parabola(at_zero: float, slope: float, rewards: tuple, floor: float) -> float:
    """A bound by the parabola that touches the logarithm at the rewards' mean and meets it at their worst."""
    count, total, spread, low, high = rewards
    gain = at_zero + slope * total / count
    if 1 + gain <= floor:
        return count * np.log(floor)
    worst = (max(at_zero + min(slope * low, slope * high), floor - 1) - gain) / (1 + gain)
    bend = (worst - np.log1p(worst)) / worst**2 if worst < -1e-4 else 0.5 - min(worst, 0.0)
    return count * np.log1p(gain) - bend * spread * (slope / (1 + gain)) ** 2


@vectorize(cache=True)
def winnings(at_zero: float, slope: float, count: float, total: float, spread: float) -> float:
    return _winnings(at_zero, slope, (count, total, spread, 0.0, 1.0), 0.0, 0.0)
