"""The stored rows and their summary as tables, in an order that depends on nothing but the rows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ilb.bench.store.results import MethodResult, Result
from ilb.bench.store.statistics import Interval

NO_VALUE = Interval(math.nan, math.nan, math.nan)


def axis_names(results: Sequence[Result]) -> list[str]:
    own = dict.fromkeys(name for result in results for name in result.axes if "." not in name)
    return [*own, *sorted({name for result in results for name in result.axes if "." in name})]


def setting_names(results: Sequence[Result]) -> list[str]:
    """Format 1 has some of them among its axes."""
    names = {name for result in results for method in result.methods.values() for name in method.settings}
    return sorted(names.difference(axis_names(results)))


def lines(results: Sequence[Result], origins: bool = False) -> Iterator[list[Any]]:
    """The header, then a line for each configuration, trial, method and checkpoint."""
    axes = [*axis_names(results), *setting_names(results)]
    own = ["trial", "method", "final"]
    fixed = ["status", "reason", *dict.fromkeys(name for result in results for name in result.task.columns)]
    seen = {name for result in results for entry in result.entries for row in entry.rows for name in row}
    columns = [*fixed, *sorted(seen.difference(fixed, axes, own))]

    yield [*axes, *own, *columns, *(("key", "date", "command") if origins else ())]
    for result in results:
        entries = [(entry, method) for method in result.methods.values() for entry in method.entries]
        for entry, method in sorted(entries, key=lambda pair: pair[0].trial):
            start = [*map((result.axes | method.settings).get, axes), entry.trial, method.heading]
            end = (entry.key, entry.date, entry.provenance["command"]) if origins else ()
            for row in entry.rows:
                yield [*start, row is entry.rows[-1], *map(row.get, columns), *end]


def summary_rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    names = [*axis_names(results), *setting_names(results)]
    return [axis_values(names, result, m) | _pooled(m) for result in results for m in result.methods.values()]


def axis_values(names: Sequence[str], result: Result, method: MethodResult | None = None) -> dict[str, Any]:
    values = result.axes | (method.settings if method else {})
    return {name: values.get(name) for name in names}


def _pooled(method: MethodResult) -> dict[str, Any]:
    median, low, high = method.value or NO_VALUE
    extras = {
        "failure_rate" if measure.pooled == "failures" else measure.key: interval.value
        for measure, interval in method.extras.items()
    }
    score = {"measure": method.task.metric.key, "median": median, "low": low, "high": high}
    trials = {"at_least": method.capped, "share_answered": method.answered, "trials": len(method.entries)}
    return {"method": method.heading, **score, **trials, **method.counts, **extras}
