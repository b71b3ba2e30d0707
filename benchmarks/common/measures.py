"""The analyses' own statistics: sweeps, rates and shares of events.

Unlike `ilb.Results`, these give nothing, not an error, for what was not run, so a config can be cut down.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval, binomial, bootstrap

Row = Mapping[str, Any]
# A column of a trial's last row, or a function of that row.
Key = str | Callable[[Row], float | None]


def where(results: Iterable[Result], **axes: Any) -> list[Result]:
    """Those with these values. `instance__p` stands for `instance.p`."""
    wanted = {name.replace("__", "."): value for name, value in axes.items()}
    return [result for result in results if all(result.axes.get(n) == v for n, v in wanted.items())]


def distinct(results: Iterable[Result], axis: str) -> list[Any]:
    return list(dict.fromkeys(result.axes[axis] for result in results))


def along(results: Iterable[Result], axis: str) -> list[Result]:
    """The longest run of configurations that differ in this axis alone, in its order."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        if result.axes.get(axis) is not None:
            groups.setdefault(repr(result.axes | {axis: None}), []).append(result)
    longest = max([[], *groups.values()], key=len)
    return sorted(longest, key=lambda result: result.axes[axis])


def rows(result: Result, method: str) -> Mapping[int, Row]:
    return result.methods[method].final if method in result.methods else {}


def values(result: Result, method: str, key: Key | None = None) -> dict[int, float]:
    """By trial, for those that have one. The default is the task's own metric."""
    key = key or result.task.metric.key
    found = {
        trial: key(row) if callable(key) else row.get(key) for trial, row in rows(result, method).items()
    }
    return {trial: value for trial, value in found.items() if value is not None}


def median(result: Result, method: str, key: Key | None = None) -> Interval | None:
    return bootstrap(list(values(result, method, key).values()))


def mean(result: Result, method: str, key: Key | None = None) -> Interval | None:
    return bootstrap(list(values(result, method, key).values()), np.mean)


def share(result: Result, method: str, event: Callable[[Row], bool]) -> Interval | None:
    return share_of(map(event, rows(result, method).values()))


def ratio(result: Result, method: str, other: str) -> Interval | None:
    """The median over trials of one method's metric divided by the other's."""
    return bootstrap(result.ratios(method, other))


def ratio_of_means(result: Result, method: str, other: str) -> Interval | None:
    """Over the trials in which both have a value."""
    both = paired([values(result, name) for name in (method, other)])
    return bootstrap(both, lambda draws, axis: np.divide(*draws.mean(axis).T))


def share_of(found: Iterable[bool]) -> Interval | None:
    flags = list(found)
    return binomial(sum(flags), len(flags))


def paired(columns: Sequence[Mapping[int, float]]) -> np.ndarray:
    """A row for each trial that is in every column."""
    trials = sorted(set(columns[0]).intersection(*columns))
    return np.array([[column[trial] for column in columns] for trial in trials]).reshape(-1, len(columns))


def exact(value: float) -> Interval:
    return Interval(value, value, value)


def exponent(xs: Sequence[float], ys: Any) -> Any:
    """The least-squares slope of log y against log x, along the last axis of `ys`."""
    centred = np.log(xs) - np.log(xs).mean()
    return np.round(np.log(ys) @ centred / (centred @ centred), 9)


def slope(
    xs: Sequence[float], results: Sequence[Result], method: str, key: Key | None = None
) -> Interval | None:
    return slope_of(xs, [values(result, method, key) for result in results])


def slope_of(xs: Sequence[float], columns: Sequence[Mapping[int, float]]) -> Interval | None:
    """The exponent of the medians. A trial has the same seeds at every x, so whole trials are resampled."""
    if len(xs) < 2:
        return None
    table = paired(columns)
    return bootstrap(table[(table > 0).all(axis=1)], lambda draws, axis: exponent(xs, np.median(draws, axis)))
