"""A configuration's stored trials, pooled by method. Every view draws on these."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ilb.bench.jobs import digest, identity
from ilb.bench.store.statistics import Interval, binomial, bootstrap
from ilb.bench.store.store import Entry
from ilb.bench.tasks import Measure, Task, get_task
from ilb.numerics.arrays import Row

# `unscored` is a trial that ended well with an answer that the metric cannot score, such as a ranking.
OUTCOMES = ("ok", "unscored", "infeasible", "skipped", "budget", "error")


def pool(rows: Iterable[Row], measure: Measure) -> Interval | None:
    values = [row[measure.key] for row in rows if row.get(measure.key) is not None]
    if measure.pooled == "failures":
        return binomial(sum(not value for value in values), len(values))
    return bootstrap(values, measure.statistic)


@dataclass(frozen=True)
class MethodResult:
    """The trials of one version of a method, at one choice of its settings."""

    # The method, with what tells it from its other results: `guha`, or `wls c=4`.
    name: str
    task: Task
    entries: list[Entry]

    @property
    def method(self) -> str:
        return self.entries[0].method

    @property
    def heading(self) -> str:
        """The name without the settings, for tables in which those have columns."""
        return self.name.partition(" ")[0] if self.name.startswith(f"{self.method}@") else self.method

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By config key, such as `method.wls.c`."""
        return {f"method.{self.method}.{name}": value for name, value in self.entries[0].settings.items()}

    @property
    def is_reference(self) -> bool:
        return self.method in self.task.references

    @cached_property
    def digest(self) -> str:
        return digest([(entry.trial, entry.key, entry.rows) for entry in self.entries])

    @cached_property
    def final(self) -> dict[int, Row]:
        """Each trial's last row."""
        return {entry.trial: entry.rows[-1] for entry in self.entries}

    @cached_property
    def checkpoints(self) -> list[dict[int, Row]]:
        """Rows by trial at each checkpoint. Trials are lined up by position, and their last rows together."""
        earlier: dict[int, dict[int, Row]] = defaultdict(dict)
        for entry in self.entries:
            for position, row in enumerate(entry.rows[:-1]):
                earlier[position][entry.trial] = row
        return [*earlier.values(), self.final]

    @cached_property
    def value(self) -> Interval | None:
        return self._pooled(self.task.metric)

    def _pooled(self, measure: Measure) -> Interval | None:
        """A capped trial counts as above any that finished. Once `capped`, there is only a lower bound."""
        found = pool(self.final.values(), measure)
        if not (found and measure.grows and self.counts["budget"]):
            return found
        if self.capped:
            return found._replace(high=math.inf)
        endless = {measure.key: math.inf}
        return pool((r | endless if r["status"] == "budget" else r for r in self.final.values()), measure)

    def at_least(self, measure: Measure) -> bool:
        """Whether its pooled value is only a lower bound."""
        return self.capped and measure.grows

    def named(self, measure: Measure) -> str:
        """What its pooled value is called, where a number stands alone and no ≥ can mark it."""
        if measure.pooled == "failures":
            return "failure_rate"
        return measure.key + "_at_least" * self.at_least(measure)

    @property
    def answered(self) -> float:
        """The share of trials that finished with a score."""
        return self.counts["ok"] / len(self.entries)

    @cached_property
    def extras(self) -> dict[Measure, Interval]:
        pooled = {measure: self._pooled(measure) for measure in self.task.extras}
        return {measure: interval for measure, interval in pooled.items() if interval}

    @cached_property
    def curve(self) -> list[tuple[int, Interval]]:
        points = [(self.step(rows), pool(rows.values(), self.task.metric)) for rows in self.checkpoints[:-1]]
        points.append((self.step(self.final), self.value))
        return [(step, interval) for step, interval in points if interval]

    def step(self, rows: Mapping[int, Row]) -> int:
        """The median position of these rows along the task's step, or 0 if it has none."""
        steps = [row[self.task.step] for row in rows.values() if self.task.step in row]
        return int(np.median(steps)) if steps else 0

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = Counter(map(self._outcome, self.final.values()))
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @property
    def capped(self) -> bool:
        """Once half the trials with a count hit the cap, their median is only a lower bound."""
        return self.counts["budget"] >= max(self.counts["ok"], 1)

    @cached_property
    def seconds(self) -> list[float]:
        """Each trial's own time, where it was stored."""
        return [entry.seconds for entry in self.entries if entry.seconds]

    @cached_property
    def reasons(self) -> Counter[tuple[str, str]]:
        """How many trials had each outcome other than `ok`, with its reason."""
        outcomes = ((self._outcome(row), row.get("reason") or "") for row in self.final.values())
        # Each capped trial's own reason says how far it came, so no two are alike.
        shared = {"budget": "the sample cap ended the run"}
        return Counter((outcome, shared.get(outcome, why)) for outcome, why in outcomes if outcome != "ok")

    @cached_property
    def sees(self) -> str:
        return max((row.get("sees") or "" for row in self.final.values()), key=len)

    @cached_property
    def broken_promise(self) -> str | None:
        lows = {measure.key: interval.low for measure, interval in self.extras.items()}
        return self.task.broken_promise(self.entries[0].axes, lows)

    @cached_property
    def standing(self) -> float:
        """The pooled score, with every trial that gave no finished score counted as the worst."""
        key = self.task.metric.key
        scores = [row[key] if self._outcome(row) == "ok" else math.inf for row in self.final.values()]
        return math.inf if self.broken_promise else float(self.task.metric.statistic(scores))

    def _outcome(self, row: Row) -> str:
        return (
            "unscored" if row["status"] == "ok" and row.get(self.task.metric.key) is None else row["status"]
        )


def pairs(ours: Mapping[int, Row], theirs: Mapping[int, Row], key: str) -> np.ndarray:
    """A row (ours, theirs) for each trial in which both have a value."""
    both = ((row.get(key), theirs.get(trial, {}).get(key)) for trial, row in ours.items())
    return np.array([pair for pair in both if None not in pair], dtype=float).reshape(-1, 2)


def ratios(ours: Mapping[int, Row], theirs: Mapping[int, Row], key: str) -> np.ndarray:
    """A capped trial never finished, so it counts as endless. Two of them have no ratio."""
    ours, theirs = (
        {t: row | {key: math.inf} if row["status"] == "budget" else row for t, row in side.items()}
        for side in (ours, theirs)
    )
    both = pairs(ours, theirs, key)
    both = both[(both[:, 1] > 0) & np.isfinite(both).any(axis=1)]
    return both[:, 0] / both[:, 1]


def _ratio_of_means(draws: np.ndarray, axis: int) -> np.ndarray:
    """Two means of 0 are equal."""
    ours, theirs = draws.mean(axis=axis).T
    return np.divide(ours, theirs, out=np.where(ours > 0, np.inf, 1.0), where=theirs > 0)


@dataclass(frozen=True)
class Result:
    axes: dict[str, Any]
    task: Task
    methods: dict[str, MethodResult]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Result":
        [result] = pooled(entries)
        return result

    def find(self, name: str) -> MethodResult | str:
        """The result of this name or method, or why there is none. Of several, that of the YAML's values."""
        found = [m for m in self.methods.values() if name in (m.name, m.method)]
        if len(found) > 1:
            usual = [m for m in found if not m.entries[0].overridden]
            return usual[0] if len(usual) == 1 else f"{name} has several results here; name one of them"
        return found[0] if found else f"{name} was not run"

    @cached_property
    def id(self) -> str:
        return identity(self.axes)

    @property
    def entries(self) -> list[Entry]:
        return [entry for method in self.methods.values() for entry in method.entries]

    @cached_property
    def ranking(self) -> list[MethodResult]:
        def place(m: MethodResult) -> tuple[Any, ...]:
            return m.standing, not m.value, m.capped, -m.counts["ok"] * m.capped, m.value or (), m.name

        return sorted(self.methods.values(), key=place)

    @cached_property
    def _eligible(self) -> list[MethodResult]:
        return [m for m in self.ranking if not m.is_reference and m.standing < math.inf]

    @property
    def winners(self) -> list[MethodResult]:
        """Those with the best median. Two methods that compute the same differ by rounding."""
        return [
            m for m in self._eligible if math.isclose(m.standing, self._eligible[0].standing, rel_tol=1e-9)
        ]

    @property
    def best(self) -> MethodResult | None:
        return next(iter(self.winners), None)

    @property
    def runner_up(self) -> MethodResult | None:
        return next(iter(self._eligible[len(self.winners) :]), None)

    def ratio(self, method: MethodResult, baseline: str) -> Interval | str:
        """The median of the paired ratios at the end, or the ratio of the means, or why there is none."""
        return self._ratios[method.name, baseline]

    @cached_property
    def _ratios(self) -> dict[tuple[str, str], Interval | str]:
        return {
            (name, baseline): self.paired_ratio(name, baseline)
            for name in self.methods
            for baseline in self.task.baselines
        }

    def ratios(self, method: str, baseline: str) -> np.ndarray:
        """The method's score over the baseline's, in each trial where both have one and that is defined."""
        return ratios(*self._finals(method, baseline), self.task.metric.key)

    def paired_trials(self, method: str, baseline: str) -> int:
        """How many trials `paired_ratio` rests on."""
        compare = pairs if self.task.metric.pooled == "mean" else ratios
        return len(compare(*self._finals(method, baseline), self.task.metric.key))

    def _finals(self, method: str, baseline: str) -> tuple[dict[int, Row], dict[int, Row]]:
        sides = self.find(method), self.find(baseline)
        ours, theirs = ({} if isinstance(side, str) else side.final for side in sides)
        return ours, theirs

    def paired_ratio(self, method: str, baseline: str) -> Interval | str:
        for side in (self.find(baseline), self.find(method)):
            if isinstance(side, str):
                return side
            if side.value is None:
                (outcome, reason), _ = side.reasons.most_common(1)[0]
                return f"{side.name} was {outcome}: {reason}"
            if side.capped:
                return (
                    f"{side.name} ran out of samples in {side.counts['budget']} of {len(side.entries)} trials"
                )
        if self.task.metric.pooled == "mean":
            both = pairs(*self._finals(method, baseline), self.task.metric.key)
            return (
                both[:, 1].any() and bootstrap(both, _ratio_of_means)
            ) or f"{baseline} scored 0 throughout"
        paired = self.ratios(method, baseline)
        return bootstrap(paired) or f"no trial has a score for both this method and {baseline}"

    def difference(self, method: MethodResult, other: MethodResult) -> Interval | None:
        """The paired differences at the end, pooled like the score."""
        both = pairs(method.final, other.final, self.task.metric.key)
        return bootstrap(both[:, 0] - both[:, 1], self.task.metric.statistic)


def pooled(entries: Iterable[Entry]) -> list[Result]:
    """A result for each configuration. Entries with different keys are never pooled."""
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.trial):
        groups[entry.configuration, entry.method, entry.key].append(entry)
    by_method = defaultdict(list)
    for group in groups.values():
        by_method[group[0].axes["task"], group[0].method].append(group)
    results: dict[str, Result] = {}
    for _, own in sorted(by_method.items()):
        own.sort(key=lambda group: (order(group[0].settings), group[0].key))
        for name, group in zip(_names([group[0] for group in own]), own, strict=True):
            axes, task = group[0].axes, get_task(group[0].axes["task"]).at(group[0].axes)
            result = results.setdefault(group[0].configuration, Result(axes, task, {}))
            result.methods[name] = MethodResult(name, task, group)
    return sorted(results.values(), key=lambda result: order(result.axes))


def _names(firsts: Sequence[Entry]) -> list[str]:
    """For each of one method's results, a name that no result with other settings or code has."""
    # A setting that only follows an axis, as `delta: ${delta}` does, tells nothing apart.
    chosen = {name for entry in firsts for name in (*entry.given, *entry.overridden)}
    shown = [name for name in sorted(chosen) if len({entry.settings.get(name) for entry in firsts}) > 1]
    words = [
        [f"{n}={exact(entry.settings[n]).removesuffix('.0')}" for n in shown if n in entry.settings]
        for entry in firsts
    ]
    alike = Counter((entry.configuration, *own) for entry, own in zip(firsts, words, strict=True))
    mixed = len({bool(entry.version) for entry in firsts}) > 1
    names = []
    for entry, own in zip(firsts, words, strict=True):
        release = "@format1" if mixed and not entry.version else ""
        version = f"@{entry.key[:8]}" if alike[entry.configuration, *own] > 1 else release
        names.append(" ".join([entry.method + version, *own]))
    return names


def by_task(results: Iterable[Result]) -> list[list[Result]]:
    """In groups that share a metric and baselines, and so can share a table or a figure."""
    groups = defaultdict(list)
    for result in results:
        groups[result.axes["task"], result.task.metric, result.task.baselines].append(result)
    return list(groups.values())


def order(axes: Mapping[str, Any]) -> list[tuple[str, int, Any]]:
    """A key that sorts configurations by their axes, numbers as numbers."""
    return [
        (name, 0, 0) if value is None else (name, 2 if isinstance(value, str) else 1, value)
        for name, value in axes.items()
    ]


def varying(results: Sequence[Result]) -> list[str]:
    """The axes that take more than one value among the configurations that have them."""
    values = defaultdict(set)
    for result in results:
        for name, value in result.axes.items():
            values[name].add(value)
    names = [name for name, seen in values.items() if len(seen) > 1]
    # A hash tells files apart only when their paths do not.
    files = {(r.axes.get("instance.path"), r.axes.get("instance.sha256")) for r in results}
    return [n for n in names if n != "instance.sha256" or len(files) > len({path for path, _ in files})]


def title(result: Result, shown: Iterable[str]) -> str:
    """The task's headline axes, and those in `shown`."""
    return overrides(result, dict.fromkeys((*result.task.headline, *shown)))


def overrides(result: Result, names: Iterable[str]) -> str:
    values = {name: result.axes.get(name) for name in names}
    return " ".join(
        f"{name}={spell(value, name)}" for name, value in values.items() if value not in (None, "")
    )


def exact(value: Any) -> str:
    """As the command line spells it, and with no digit lost."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def spell(value: Any, axis: str = "") -> str:
    if axis.endswith("sha256"):
        return value[:8]
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value >= 10_000 and float(f"{value:.0e}") == value:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e")
    return f"{value:.6g}" if isinstance(value, float) else str(value)
