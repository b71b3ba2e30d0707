"""Panels of the studies' figures. A method has the same look as in the suite's own report."""

from collections.abc import Iterable, Sequence
from functools import cache

from benchmarks.common.measures import Key, median
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report.plots import Curve, Panel, looks

POOLED = "median, 95% interval"
ERROR = f"relative error ({POOLED})"
SAMPLES = f"samples ({POOLED})"


def series(task: str, method: str, points: Iterable[tuple[float, Interval | None]]) -> Curve:
    return Curve(method, _look(task, method), [(x, y) for x, y in points if y])


def panel(title: str, lines: Iterable[Curve], categories: Iterable[str] = ()) -> Panel:
    return Panel(title, [line for line in lines if line.points], tuple(categories))


def over_rounds(title: str, result: Result) -> Panel:
    return panel(title, (series("inverse", name, result.methods[name].curve) for name in _drawn(result)))


def against(
    title: str,
    xs: Iterable[float],
    results: Sequence[Result],
    key: Key | None = None,
    categories: Iterable[str] = (),
) -> Panel:
    """The methods that every one of these configurations ran, with a configuration at each x."""
    points = list(zip(xs, results, strict=True))
    names = [name for result in results[:1] for name in _drawn(result)]
    lines = (
        series(results[0].axes["task"], name, ((x, median(result, name, key)) for x, result in points))
        for name in names
        if all(name in result.methods for result in results)
    )
    return panel(title, lines, categories)


def against_axis(title: str, results: Sequence[Result], axis: str, key: Key | None = None) -> Panel:
    return against(title, (result.axes[axis] for result in results), results, key)


def _drawn(result: Result) -> list[str]:
    """A control is wrong by design, and appears only beside its claim."""
    return [name for name in result.methods if not name.startswith("control_")]


@cache
def _look(task: str, method: str) -> int:
    return looks(task, [method])[method]
