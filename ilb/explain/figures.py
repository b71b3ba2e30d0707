"""The figures of the page. They work on runs, so 10¹⁰ rounds of a phased learner cost nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilb.display.style import PALETTE
from ilb.explain import charts, tables
from ilb.explain.charts import Chart
from ilb.explain.findings import Findings
from ilb.explain.items import is_one_offer, item_of_rows
from ilb.explain.wording import labels
from ilb.inverse.decisions import Decisions
from ilb.numerics.arrays import Floats, Ints

_NAMED = 7
_LABEL = 1000
_COLOURS = (PALETTE[0], *PALETTE[2:])
_GREY = "#d9d9d9"
# The chosen features are averaged over at most this many stretches, each of at least this many rounds.
_STRETCHES, _LEAST_ROUNDS = 20, 20


def _ends(log: Decisions) -> Ints:
    """The round of its session at which each run ends."""
    if log.sessions == 1:
        return log.ends
    return log.ends - (log.ends - log.counts)[np.searchsorted(log.session, log.session)]


def windows(log: Decisions) -> Ints:
    """Edges of stretches of a session's rounds, evenly spaced in log t, since most learning happens early."""
    longest = int(_ends(log).max())
    first = max(1, min(20 // log.sessions, longest // 10))
    inner = np.geomspace(first, longest, 40)[:-1].astype(np.int64)
    return np.unique(np.concatenate(([0], inner // first * first, [longest])))


def _stretches(log: Decisions, edges: Ints) -> Iterator[tuple[Any, Ints]]:
    """The runs that reach into each stretch, and how many of their rounds lie in it."""
    ends = _ends(log)
    for start, stop in pairwise(edges):
        runs: Any = slice(np.searchsorted(ends, start, "right"), np.searchsorted(ends, stop) + 1)
        if log.sessions > 1:
            runs = np.flatnonzero((ends > start) & (ends - log.counts < stop))
        yield runs, np.minimum(ends[runs], stop) - np.maximum(ends[runs] - log.counts[runs], start)


def window_counts(log: Decisions, edges: Ints) -> list[NDArray[Any]]:
    """How often each arm was pulled in each stretch."""
    if (items := item_of_rows(log)) is None:
        return []
    pulled, count = items[log.rows], items.max() + 1
    return [np.bincount(pulled[runs], inside, count) for runs, inside in _stretches(log, edges)]


def _only_totals(log: Decisions) -> bool:
    """Whether each arm has one run, whose place in the file need not be a time."""
    return is_one_offer(log) and len(log.counts) == np.count_nonzero(log.totals)


def _time(result: Findings, first: float, last: float) -> charts.Axis:
    return _numbered(result, charts.counting("Rounds played in the session", first, last))


def _numbered(result: Findings, played: charts.Axis) -> charts.Axis:
    """An axis of rounds played, with the numbers that the file gives them if it is one run."""
    if result.log.sessions > 1:
        return played
    ticks = [(tick, label) for tick, label in played.ticks if tick <= result.rounds]
    names = [result.round_name(max(int(tick), 1) - 1).removeprefix("round ") for tick, _ in ticks]
    ticks = [
        (t, label if name == f"{t:.0f}" else name) for (t, label), name in zip(ticks, names, strict=True)
    ]
    return replace(played, title="Round" + ", on a log scale" * played.logarithmic, ticks=ticks)


def leanings(log: Decisions, edges: Ints) -> Floats:
    """For each stretch of the whole log, how far the chosen lay above their offers' means, by feature."""
    centred, starts, rows = log.centred(), log.ends - log.counts, log.rows
    spread = centred.std(axis=0)
    insides = (np.clip(log.ends, *ends) - np.clip(starts, *ends) for ends in pairwise(edges))
    means = [np.bincount(rows, inside / inside.sum(), len(centred)) @ centred for inside in insides]
    return np.array(means) / np.where(spread > 0, spread, np.inf)


def tastes(result: Findings) -> Chart | None:
    """It needs no model, so it shows a change of taste even where the method found none."""
    log, count = result.log, min(_STRETCHES, result.rounds // _LEAST_ROUNDS)
    doubted = result.verdict == "not_identifiable" or any(c.name == "movement" for c in result.failed)
    if not doubted or count < 2 or result.independent or _only_totals(log):
        return None
    edges = np.array([log.rounds * k // count for k in range(count + 1)])
    means = leanings(log, edges)
    kept = tables.largest(means, _NAMED)
    played = charts.linear("Rounds played, over all sessions", [0, log.rounds])
    # At least one deviation each way, lest chance fill the plot.
    heights = charts.linear("Standard deviations above the mean on offer", np.append(means[:, kept], [-1, 1]))
    chart = Chart(_numbered(result, played), heights)
    names = labels((result.features[k] for k in kept), _LABEL)
    for k, label, colour in zip(kept, names, _COLOURS, strict=False):
        chart.add("line", label, colour, edges[:-1] + np.diff(edges) / 2, means[:, k])
    if result.change is not None:
        chart.add("dashed", "the change", "#666666", [result.change.round] * 2, [heights.low, heights.high])
    return chart


def pulls_over_time(result: Findings) -> Chart | None:
    log, edges, totals = result.log, windows(result.log), result.arms["pulls"].to_numpy()
    if not len(totals) or _only_totals(log):
        return None
    top = [arm for arm in np.argsort(-totals, kind="stable")[:_NAMED] if totals[arm]]
    heights = np.cumsum([counts[top] / counts.sum() for counts in window_counts(log, edges)], axis=1).T
    steps = np.maximum(edges, max(0.5, edges[1] / 2))
    chart = Chart(_time(result, steps[0], steps[-1]), charts.shares("Share of pulls"))
    layers = list(zip(labels(result.arms["arm"].iloc[top], _LABEL), _COLOURS, heights, strict=False))
    if np.count_nonzero(totals) > len(top):
        layers.append(("all others", _GREY, np.ones(len(edges) - 1)))
    xs, floor = np.repeat(steps, 2)[1:-1], np.zeros(2 * len(steps) - 2)
    for label, colour, height in layers:
        roof = np.repeat(height, 2)
        chart.add("area", label, colour, np.append(xs, xs[::-1]), np.append(roof, floor[::-1]))
        floor = roof
    return chart


def beliefs(result: Findings) -> Chart | None:
    if (table := result.beliefs) is None or len(table) < 2:
        return None
    kept, rounds = tables.largest(table.to_numpy(), _NAMED), np.maximum(table.index, 1)
    weights = charts.linear("Weight in the learner's belief", np.append(table.iloc[:, kept], 0))
    chart = Chart(_time(result, rounds[0], rounds[-1]), weights)
    names = labels((result.features[k] for k in kept), _LABEL)
    for k, label, colour in zip(kept, names, _COLOURS, strict=False):
        chart.add("line", label, colour, rounds, table.iloc[:, k])
    return chart


def fit(result: Findings) -> list[Chart]:
    """A candidate's gap is how far its estimated reward lies below the best of its offer."""
    log, edges = result.log, windows(result.log)
    if (
        result.theta is None
        or result.change
        or result.sessions is not None
        or (is_one_offer(log) and not result.ranked)
    ):
        return []
    scores, starts, sizes = log.features @ result.theta, log.offsets[:-1], np.diff(log.offsets)
    if is_one_offer(log):
        scores = np.where(result.arms["rank"].isna(), np.nan, scores)
    known = ~np.isnan(scores)
    gaps = np.where(known, np.repeat(np.fmax.reduceat(scores, starts), sizes) - scores, 0)
    rows = log.rows
    means = [
        inside @ gaps[rows[runs]] / max(inside @ known[rows[runs]], 1)
        for runs, inside in _stretches(log, edges)
    ]
    of_offers = np.add.reduceat(gaps, starts) / np.add.reduceat(known, starts, dtype=float)
    uniform = np.average(of_offers[log.offer], weights=log.counts)
    unit = "" if result.verdict == "ok" or result.own_units else " (arbitrary scale)"
    over_time = Chart(
        _time(result, edges[1], edges[-1]), charts.linear(f"Mean gap{unit}", [0, uniform, *means])
    )
    over_time.add("line", "the learner", PALETTE[0], edges[1:], means)
    over_time.add("dashed", "a uniform choice", "#666666", edges[[1, -1]], [uniform, uniform])
    by_arm = [_by_arm(gaps[known], log.totals[known], unit)] if is_one_offer(log) else []
    return by_arm if _only_totals(log) else [over_time, *by_arm]


def _by_arm(gaps: Floats, pulls: Ints, unit: str) -> Chart:
    # An arm that was never pulled stands a little below one pull.
    never = 0.3
    axis = charts.counting("Pulls of the arm", never, 2.0 * pulls.max())
    axis = replace(axis, ticks=[(never, "0"), *axis.ticks[1 if axis.high > 10**5 else 0 :]])
    chart = Chart(charts.linear(f"Gap to the best arm{unit}", gaps), axis)
    chart.add("dots", "", PALETTE[0], gaps, np.maximum(pulls, never))
    return chart
