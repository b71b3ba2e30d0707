"""Numbers and names as the tables show them."""

import math
from collections.abc import Iterable, Sequence

from benchmarks.common.findings import Table
from benchmarks.common.measures import Key, mean, median, rows, values
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval

LEARNERS = {
    "phased_elimination": "Phased Elimination",
    "linucb": "LinUCB",
    "thompson": "Thompson sampling",
    "epsilon_greedy": "ε-greedy",
    "kernel_ucb": "kernel UCB",
    "kernel_thompson": "kernel Thompson",
    "sgd_greedy": "ε-greedy by SGD",
    "adagrad_softmax": "softmax by Adagrad",
    "reinforce": "REINFORCE",
    "ucb": "UCB",
    "successive_elimination": "successive elimination",
    "rage": "Contextual RAGE",
}


def number(value: float) -> str:
    rounded = float(f"{value:.3g}") + 0.0
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e9 else f"{rounded:g}"


def interval(figure: Interval | Sequence[float] | None) -> str:
    if figure is None:
        return "–"
    value, low, high = map(number, figure)
    unknown = math.isinf(figure[1]) and math.isinf(figure[2])
    return value if low == high or unknown else f"{value} [{low}, {high}]"


def span(figures: Iterable[Interval | None]) -> str:
    """The least and the greatest value, to two digits."""
    found = [figure.value for figure in figures if figure]
    ends = [number(float(f"{end(found):.2g}")) for end in (min, max) if found]
    return " to ".join(dict.fromkeys(ends)) or "–"


def cell(result: Result, method: str, key: Key | None = None) -> str:
    """The median, and how many trials it rests on: always for an error, and else if some have no value."""
    scored, trials = len(values(result, method, key)), len(rows(result, method))
    error = str(key or result.task.metric.key).endswith(("_error", "_over_bound"))
    counted = trials and (error or 0 < scored < trials)
    return interval(median(result, method, key)) + (f" ({scored} of {trials})" if counted else "")


def answered(result: Result, method: str, other: str) -> str:
    """How many trials a ratio of these two rests on."""
    return f"({len(result.ratios(method, other))} of {len(rows(result, method))})"


def by_method(caption: str, columns: dict[str, Result], key: Key | None = None) -> Table:
    """A row for each method that has a value anywhere, and a column for each configuration."""
    names = sorted(
        {name for result in columns.values() for name in result.methods if values(result, name, key)}
    )
    cells = [[f"`{name}`", *(cell(result, name, key) for result in columns.values())] for name in names]
    return Table(caption, ["Method", *columns], cells)


def with_means(caption: str, columns: dict[str, Result]) -> Table:
    """`by_method` with each mean under its median, for where a paper reports means."""
    medians = by_method(caption, columns)
    cells = []
    for name, *row in medians.rows:
        means = (interval(mean(result, name.strip("`"))) for result in columns.values())
        cells += [[name, "median", *row], ["", "mean", *means]]
    return Table(caption, ["Method", "", *columns], cells)


def learner(result: Result) -> str:
    return LEARNERS.get(result.axes["demonstrator"], result.axes["demonstrator"])


def sphere(result: Result) -> str:
    return (
        f"d = {result.axes['d']}, ℓ{result.axes['instance.p']:g}"
        + ", normalised" * result.axes["instance.normalize"]
    )
