"""The bet against a rival's lead over the leader, and what it wins. docs/pac-methods.md has the proof."""

from typing import NamedTuple

import numpy as np
from numba import njit, vectorize

from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.pac.contexts import grown

# The stakes γ reach down to what 10¹⁵ samples could use. Saved states rely on these values.
STAKES = np.concatenate([[0.8], 0.5 ** np.arange(1, 37)])
_SHARES = 1 / np.arange(2.0, len(STAKES) + 2) ** 1.25
_SHARES[0] = 0.1  # the boldest stake suits only rewards that are nearly noiseless
_SHARES /= _SHARES.sum()
# One outcome may take this much of what a stake leaves unbet.
EXPOSURE = 0.75
# The gaps that a bet may assume. Saved states rely on these values.
GAPS = 0.5 ** np.arange(1, 41)
# The best single bet gives a safe bound. Newton's steps on the average lower it for the closest rivals.
_STEPS, _REFINED = 4, 256


class Tallies(NamedTuple):
    """An entry per batch and context; all but `rows` have a column per action. Rewards are scaled.

    `spreads` are sums of squared deviations from the mean reward. `unknown` counts outcomes that never came.
    """

    rows: Ints
    probabilities: Floats
    baselines: Floats
    counts: Floats
    totals: Floats
    spreads: Floats
    unknown: Floats

    @classmethod
    def plain(
        cls, rows: Ints, probabilities: Floats, baselines: Floats, counts: Floats, totals: Floats
    ) -> "Tallies":
        """As format 1 kept it. Without their spread, rewards count as if each were 0 or 1."""
        return cls(rows, probabilities, baselines, counts, totals, np.full(counts.shape, np.inf), 0 * counts)

    @property
    def rounds(self) -> float:
        return float(self.counts.sum() + self.unknown.sum())

    def part(self, entries: slice | Bools) -> "Tallies":
        return Tallies(self.rows[entries], *(column[entries] for column in self[1:]))


class Bets(NamedTuple):
    """For each rival and each assumed gap, the log wealth and the sum of the stakes over the `rounds`."""

    won: Floats
    staked: Floats
    rounds: float
    shares: Floats

    def evidence(self, leads: Floats) -> tuple[Floats, Floats]:
        """The log of the average wealth against each rival's having this lead, and its slope."""
        fair = 1 - self.staked / max(self.rounds, 1) * leads[:, None]
        logs = self.won + np.log(self.shares) - self.rounds * np.log(fair)
        top = logs.max(axis=1)
        parts = np.exp(logs - top[:, None])
        total = parts.sum(axis=1)
        return top + np.log(total), (parts * self.staked / fair).sum(axis=1) / total

    def refuted(self, threshold: float) -> Floats:
        """For each rival, the least lead at which the log of the average wealth reaches the threshold."""
        if not self.rounds:
            return np.ones(len(self.won))
        growth = np.minimum((self.won + np.log(self.shares) - threshold) / self.rounds, 50.0)
        leads = np.clip((-np.expm1(growth) * self.rounds / self.staked).min(axis=1), -1, 1)
        top = np.argsort(-leads, kind="stable")[:_REFINED]
        closest = self._replace(won=self.won[top], staked=self.staked[top])
        for _ in range(_STEPS):
            found, slope = closest.evidence(leads[top])
            leads[top] = np.maximum(leads[top] - np.maximum(found - threshold, 0) / slope, -1)
        return leads


class Wealth:
    """The log wealth won in each context against each action, at each stake. A cache of the tallies."""

    def __init__(self, noise: float) -> None:
        self._noise = noise
        self._logs = np.zeros((0, 0, 0))
        self._leader = np.zeros(0, dtype=np.int64)
        self._entries = 0

    def against(self, tallies: Tallies, leader: Ints, samples: float) -> Floats:
        actions = tallies.counts.shape[1]
        # Smaller stakes cannot have won anything yet; leaving them out only saves time.
        spread = samples / tallies.probabilities[tallies.probabilities > 0].min() * (0.25 + self._noise**2)
        stakes = STAKES[: max(int((STAKES**2 * spread >= 1).sum()), 3)]
        if self._logs.shape[2] != len(stakes):
            self._logs, self._entries = np.zeros((0, actions, len(stakes))), 0
        self._logs = grown(self._logs, len(leader))
        changed = np.ones(len(leader), dtype=bool)
        changed[: len(self._leader)] = self._leader != leader[: len(self._leader)]
        self._logs[changed] = 0.0
        # The new entries, and all those of the contexts in which the leader's action has changed.
        due = changed[tallies.rows] | (np.arange(len(tallies.rows)) >= self._entries)
        settle(self._logs, tallies.part(due), leader, stakes, self._noise)
        self._leader, self._entries = leader, len(tallies.rows)
        return self._logs


def stake_numbers(variances: Floats, gaps: int) -> Ints:
    """For each variance and each of the first `gaps`, the one of STAKES that is nearest to gap / variance."""
    halvings = np.rint(np.log2(np.maximum(variances, GAPS[-1]) / GAPS[0])).astype(np.int64)
    return np.clip(halvings[:, None] + np.arange(gaps), 0, len(STAKES) - 1)


def refuted(wealth: Floats, samples: float, threshold: float, mixed: bool = False) -> Floats:
    """For each stake, the least lead of a rival that this log wealth refutes at this threshold.

    With `mixed` stakes, `samples` counts each round as its share of the stake.
    """
    size = wealth.shape[-1]
    growth = (wealth - threshold + np.log(_SHARES[:size])) / samples
    if mixed:
        # 1 + x ≤ eˣ, which costs little and holds for every share.
        return -growth / STAKES[:size]
    return -np.expm1(np.minimum(growth, 50.0)) / STAKES[:size]


@njit(cache=True, nogil=True)
def settle(logs: Floats, tallies: Tallies, leader: Ints, stakes: Floats, noise: float) -> None:
    """Add to `logs` what these entries win in each context against each action, at each stake."""
    rows, probabilities, baselines, counts, totals, spreads, unknown = tallies
    for i in range(len(rows)):
        c = rows[i]
        b, p, n = leader[c], probabilities[i], counts[i]
        lost = unknown[i]
        everyone = n.sum() + lost.sum()
        for a in range(len(p)):
            # An action without probability is one that no policy takes here.
            if a == b or p[a] == 0 or p[b] == 0:
                continue
            others = everyone - n[a] - n[b] - lost[a] - lost[b]
            for k in range(len(stakes)):
                stake = stakes[k]
                # Baselines move towards 1 for the rival and 0 for the leader until no outcome is ruinous.
                room = EXPOSURE * (1 - stake) / stake
                rival = max(baselines[i, a], 1 - room * p[a] / max(1 - p[a], 1e-300))
                own = min(baselines[i, b], room * p[b] / max(1 - p[b], 1e-300))
                base = stake * (own - rival)
                theirs, ours = base + stake * rival / p[a], base - stake * own / p[b]
                won = _winnings(theirs, -stake / p[a], n[a], totals[i, a], spreads[i, a], noise)
                won += _winnings(ours, stake / p[b], n[b], totals[i, b], spreads[i, b], noise)
                if lost[a] + lost[b]:
                    won += lost[a] * np.log1p(theirs - stake / p[a]) + lost[b] * np.log1p(ours)
                if others > 0:
                    won += others * np.log1p(base)
                logs[c, a, k] += won


@njit(cache=True, nogil=True)
def _winnings(at_zero: float, slope: float, count: float, total: float, spread: float, noise: float) -> float:
    """A lower bound on the sum of log(1 + at_zero + slope · r) over the rewards, less noise's cost."""
    if count == 0:
        return 0.0
    low = np.log1p(at_zero) if noise > 0 or total != count else 0.0
    high = np.log1p(at_zero + slope) if noise > 0 or total != 0 else 0.0
    # The chord from r = 0 to 1 is exact for clicks.
    chord = (count - total) * low + total * high - count * (noise * (high - low)) ** 2 / 2
    if noise > 0 or spread >= (1 - 1e-9) * total * (1 - total / count):
        return chord
    # Rewards that keep near their mean do better with a parabola, which meets the logarithm at its worst.
    mean = total / count
    centre = 1 + at_zero + slope * mean
    worst = min(-slope * mean, slope * (1 - mean)) / centre
    bend = (worst - np.log1p(worst)) / worst**2 if worst < -1e-4 else 0.5 - worst
    return max(chord, count * np.log1p(at_zero + slope * mean) - bend * spread * (slope / centre) ** 2)


@vectorize(cache=True)
def winnings(at_zero: float, slope: float, count: float, total: float, spread: float) -> float:
    return _winnings(at_zero, slope, count, total, spread, 0.0)
