"""What foretells choices without the features: uniform choice, and each item's popularity so far."""

import numpy as np
from numba import njit

from ilb.inverse.auto.filter.model import Track
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

# Popularity is counted over memories of about these many choices.
MEMORIES = np.array([np.inf, 1000, 200, 50, 10, 2.5])
# Steps of EM for the weights of the mixture, after which its log chance moves by less than 1.
MIXING_STEPS = 60
# An item's wins and its fair share each start at this.
START = 0.5


def figures(uniform: float, log_chance: float) -> dict[str, float]:
    """`explained` is the share of a uniform guess's log loss that a model of this mean log chance removes."""
    explained = float(np.clip(1 - log_chance / uniform, 0, 1)) if uniform else 0.0
    return {"explained": explained, "log_chance": log_chance, "log_chance_uniform": uniform}


def uniform(log: Decisions) -> float:
    """The mean log chance of a uniform guess."""
    return -float(np.average(np.log(np.diff(log.offsets))[log.offer], weights=log.counts))


def item_codes(log: Decisions) -> Ints:
    """Each row's item or, for want of one, its place in the offer."""
    if log.items is not None:
        return log.items
    return np.arange(len(log.features)) - np.repeat(log.offsets[:-1], np.diff(log.offsets))


def popularity(items: Ints, track: Track) -> float:
    """The log chance of the choices under the best mixture of predictors that see only the items' ids."""
    rounds, choices = track.rounds, track.choices
    sizes, session = track.sizes[choices], rounds.session[choices]
    firsts, seen, items = rounds.offsets[rounds.offer[choices]], rounds.seen[choices], np.array(items)
    taken = items[firsts + seen]
    before = np.where(np.diff(session, prepend=-1) == 0, np.roll(taken, 1), -1)
    groups = [(np.zeros_like(session), np.inf), *((session, memory) for memory in MEMORIES)]
    chances = [1 / sizes, taken == before, _followers(before, taken)]
    chances += [_counted(items, firsts, sizes, seen, group, 1 - 1 / memory) for group, memory in groups]
    table, weights = np.array(chances, float), np.full(len(chances), 1 / len(chances))
    for _ in range(MIXING_STEPS):
        weights *= table @ (1 / (weights @ table)) / len(choices)
    return float(np.log(weights @ table).sum())


def _followers(before: Ints, taken: Ints) -> Floats:
    """The share of earlier times that each item followed the one before it."""
    return _earlier((before + 1) * (taken.max() + 1) + taken) / (_earlier(before) + START)


def _earlier(codes: Ints) -> Ints:
    """How often each entry's code came before it."""
    order, counts = np.argsort(codes, kind="stable"), np.empty(len(codes), np.int64)
    counts[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return counts


@njit(cache=True, nogil=True)
def _counted(items: Ints, firsts: Ints, sizes: Ints, chosen: Ints, group: Ints, keep: float) -> Floats:
    """An item's weight is its wins over its fair share of the offers that it was in, both fading."""
    count = items.max() + 1
    wins, fair, seen_in = np.zeros(count), np.zeros(count), np.full(count, -1)
    chances = np.empty(len(firsts))
    for i in range(len(firsts)):
        total, start = 0.0, START / sizes[i]
        for row in range(firsts[i], firsts[i] + sizes[i]):
            item = items[row]
            if seen_in[item] != group[i]:
                wins[item], fair[item], seen_in[item] = 0.0, 0.0, group[i]
            weight, won = (wins[item] + start) / (fair[item] + start), row == firsts[i] + chosen[i]
            total += weight
            if won:
                chances[i] = weight
            wins[item], fair[item] = keep * wins[item] + won, keep * fair[item] + 1 / sizes[i]
        chances[i] /= total
    return chances
