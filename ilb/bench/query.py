"""`ilb.Results`: stored trials as data frames."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ilb.bench.jobs import Job
from ilb.bench.run.replay import Replay, replay_of
from ilb.bench.store.results import MethodResult, Result, pooled, varying
from ilb.bench.store.table import NO_VALUE, axis_names, axis_values, lines, setting_names, summary_rows
from ilb.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `ilb.run` and `ilb.load_results` return. docs/sweeps.md describes it."""

    folder: Path
    _configurations: Sequence[Result]
    # What went wrong, such as failed trials. Any of these makes `ilb run` exit 1.
    problems: Sequence[str] = ()
    # Damage that was found in the store, and results of older versions.
    warnings: Sequence[str] = ()
    # This invocation's, by configuration.
    _jobs: Mapping[str, Job] = field(default_factory=dict)
    # After a sweeper's search, which point won and how it did.
    tuned: str = ""

    def __repr__(self) -> str:
        entries = [entry for result in self._configurations for entry in result.entries]
        return (
            f"<Results in {self.folder}: {len(self._configurations)} configuration(s), "
            f"{len(entries)} result(s), {sum(entry.failed for entry in entries)} failed>"
        )

    @property
    def trials(self) -> "DataFrame":
        """The rows of trials.csv: one for each configuration, trial, method and checkpoint."""
        header, *rows = lines(self._configurations)
        return _frame(dict(zip(header, row, strict=True)) for row in rows)

    def summary(self) -> "DataFrame":
        """A row for each configuration and method, pooled over the trials' last checkpoints."""
        return _frame(summary_rows(self._configurations))

    def latex(self) -> str:
        """The leaderboard as a booktabs table."""
        from ilb.bench.views.summary import latex

        return latex(self._configurations)

    def plot(self, axes: "Axes", by: str | None = None) -> None:
        """Draws each method's score on your axes: along one configuration's run, or `by` an axis or
        "seconds".
        """
        from ilb.bench.views.report.draw import draw
        from ilb.bench.views.report.plots import chosen_plot

        draw(axes, chosen_plot(self._configurations, by))

    def where(self, **axes: Any) -> "Results":
        """Those with these values, or with any in a list. `instance__p` stands for `instance.p`."""
        kept = list(self._configurations)
        for key, value in axes.items():
            name, wanted = key.replace("__", "."), value if isinstance(value, list | tuple | set) else [value]
            require(len(wanted), f"{name}: the list of values is empty")
            _require_among("axis", name, [*self._names(), "method"])
            for each in wanted:
                _require_among(name, each, _values(kept, name))
            if name == "method" or name.startswith("method."):
                methods = (method for result in kept for method in result.methods.values())
                kept = pooled(
                    e for method in methods if _passes(method, name, wanted) for e in method.entries
                )
            else:
                kept = [result for result in kept if result.axes.get(name) in wanted]
        return replace(self, _configurations=kept)

    def ratio(self, method: str, baseline: str) -> "DataFrame":
        """For each configuration, the median over trials of the method's score divided by the baseline's."""
        for name in (method, baseline):
            _require_among("method", name, _values(self._configurations, "method"))
        rows: list[dict[str, Any]]
        names, rows = self._names(), []
        for result in self._configurations:
            variants = [m for m in result.methods.values() if method in (m.name, m.method)]
            rows += [
                axis_values(names, result, m) | _ratio(result, m.name, baseline) | {"method": m.heading}
                for m in variants
            ] or [axis_values(names, result) | _ratio(result, method, baseline)]
        return _frame(rows)

    def replay(self, trial: int = 0) -> Replay:
        """One trial of the only configuration, set up again."""
        results = self._configurations
        require(
            len(results) == 1,
            f"replay needs one configuration, not {len(results)}; "
            f"choose with where(), by {', '.join(varying(results))}",
        )
        names = [method.method for method in results[0].methods.values()]
        require(
            len(names) == len(set(names)),
            "replay needs one choice of each method's settings; "
            f"choose with where(), by {', '.join(setting_names(results)).replace('.', '__')}",
        )
        numbers = {entry.trial for entry in results[0].entries}
        require(trial in numbers, f"trial must be from 0 to {max(numbers)}, not {trial!r}")
        # The seeds hash the number's spelling, so 1.0 or a NumPy integer must become 1.
        return replay_of(results[0], int(trial), self._jobs.get(results[0].id))

    def _names(self) -> list[str]:
        return [*axis_names(self._configurations), *setting_names(self._configurations)]


def _passes(method: MethodResult, name: str, wanted: Collection[Any]) -> bool:
    """A method's setting chooses among that method's results, and keeps the other methods."""
    if name == "method":
        return method.name in wanted or method.method in wanted
    return not name.startswith(f"method.{method.method}.") or method.settings.get(name) in wanted


def _ratio(result: Result, method: str, baseline: str) -> dict[str, Any]:
    found = result.paired_ratio(method, baseline)
    sides = [side for side in map(result.find, (method, baseline)) if not isinstance(side, str)]
    (ratio, low, high), reason = (NO_VALUE, found) if isinstance(found, str) else (found, None)
    return {
        "method": method,
        "baseline": baseline,
        "ratio": ratio,
        "low": low,
        "high": high,
        "pairs": result.paired_trials(method, baseline),
        "trials": len({entry.trial for side in sides for entry in side.entries}),
        "reason": reason,
    }


def _values(results: Iterable[Result], axis: str) -> list[Any]:
    values: list[Any] = []
    for result in results:
        for method in result.methods.values():
            own = [(result.axes | method.settings).get(axis)]
            values += [method.method, method.name] if axis == "method" else own
    return [value for value in dict.fromkeys(values) if value is not None or not axis.startswith("method.")]


def _require_among(kind: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        close = difflib.get_close_matches(str(value), [c for c in choices if isinstance(c, str)], 1)
        guess = f" Did you mean {close[0]}?" if close else ""
        listed = ", ".join(map(repr, choices))
        raise InputError(f"these results have no {kind} {value!r}.{guess} They have {listed}")


def _frame(records: Iterable[dict[str, Any]]) -> "DataFrame":
    """An empty cell is NaN, as when pandas reads trials.csv."""
    # Loading pandas would slow every `ilb run`.
    from pandas import DataFrame

    return DataFrame(
        [{name: math.nan if cell in (None, "") else cell for name, cell in row.items()} for row in records]
    )
