"""What MLflow is told of one method in one configuration."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import yaml

from ilb.bench.jobs import digest
from ilb.bench.store.contents import Contents, updates
from ilb.bench.store.results import MethodResult, Result, by_task, exact, overrides, ratios, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.store.store import Entry
from ilb.bench.views.report.plots import Plot

# Axes that the command line takes as a list, and the store keeps as words.
LISTS = ("hints",)


@dataclass(frozen=True)
class WantedRun:
    """One method in one configuration, as MLflow should have it."""

    result: Result
    method: MethodResult
    name: str
    # The keys that the runs of its older versions have.
    earlier: frozenset[str]
    figure: Path
    figure_digest: str

    @property
    def key(self) -> str:
        """Outlives a change of version or of the number of trials."""
        return _key(self.method.entries[0])

    @cached_property
    def digest(self) -> str:
        """Of all that MLflow cannot rewrite."""
        metrics = [metric for metric in self.metrics() if metric[0] != "seconds"]
        return digest([self.method.digest, self.parameters(), metrics])

    @property
    def experiment(self) -> str:
        return max(entry.experiment or "" for entry in self.result.entries) or self.result.axes["task"]

    def parameters(self) -> dict[str, str]:
        axes = {name: value for name, value in self.result.axes.items() if value is not None}
        axes |= {name: f"[{','.join(axes[name].split())}]" for name in LISTS if name in axes}
        own = {"method": self.method.method, "trials": len(self.method.entries), **self.method.settings}
        return {name: exact(value) for name, value in (axes | own).items()}

    def tags(self) -> dict[str, str]:
        origins = [entry.provenance for entry in self.method.entries]
        tags = {
            "sees": self.method.sees,
            "command": origins[-1]["command"][:4000],
            "mlflow.source.git.commit": " ".join(sorted({origin["commit"] for origin in origins})),
            "versions": ", ".join(f"{name} {version}" for name, version in origins[-1]["versions"].items()),
        }
        if self.method.is_reference:
            tags["reference"] = "true"
        for baseline in self.result.task.baselines:
            if isinstance(ratio := self.result.ratio(self.method, baseline), str):
                tags[f"ratio_to_{baseline}_reason"] = ratio[:4000]
        return tags

    def metrics(self) -> list[tuple[str, float, int]]:
        """Name, value and step. A series with no value at the end is left out: its last would pass for it."""
        task, method = self.result.task, self.method
        last = method.step(method.final)
        metrics = [(f"trials_{outcome}", float(count), last) for outcome, count in method.counts.items()]
        metrics.append(("share_answered", method.answered, last))
        if method.seconds:
            metrics.append(("seconds", float(np.median(method.seconds)), last))
        if method.value:
            metrics += [(task.metric.key, interval.value, step) for step, interval in method.curve[:-1]]
            metrics += _with_bounds(method.named(task.metric), method.value, last)[
                : 1 if method.capped else 3
            ]
        for measure, interval in method.extras.items():
            bounded = _with_bounds(method.named(measure), interval, last)
            metrics += bounded if measure.pooled == "failures" else bounded[:1]
        for baseline in task.baselines:
            ratio, other = self.result.ratio(method, baseline), self.result.find(baseline)
            if isinstance(ratio, Interval) and isinstance(other, MethodResult):
                name, theirs = f"ratio_to_{baseline}", other.checkpoints
                for ours, others in zip(method.checkpoints[:-1], theirs[:-1], strict=False):
                    if len(paired := ratios(ours, others, task.metric.key)):
                        metrics.append((name, float(np.median(paired)), method.step(ours)))
                metrics += _with_bounds(name, ratio, last)
        return [metric for metric in metrics if np.isfinite(metric[1])]

    def config(self) -> str:
        entry = self.method.entries[-1]
        axes = {name: value for name, value in entry.axes.items() if "." not in name}
        parts = {}
        for key, settings in entry.components.items():
            group = key.partition(".")[0]
            parts[group] = {"name": axes.get(group, entry.method), **settings}
        if "instance.sha256" in entry.axes:
            parts["instance"]["sha256"] = entry.axes["instance.sha256"]
        return yaml.safe_dump(axes | {"trials": len(self.method.entries)} | parts, sort_keys=False)


def wanted_runs(contents: Contents, plots: Mapping[str, Plot], figures: Path) -> Iterator[WantedRun]:
    """`plots` are by configuration."""
    older = {entry.key: entry for entry in contents.older}.values()
    for group in by_task(contents.results):
        swept = varying(group)
        for result in group:
            figure, drawn = figures / f"{plots[result.id].name}.png", digest(repr(plots[result.id]))
            for method in result.methods.values():
                roles = ["(reference)"] * method.is_reference + ["(capped)"] * method.capped
                name = " ".join(filter(None, [method.name, *roles, overrides(result, swept)]))[:230]
                earlier = frozenset(_key(old) for old in older if updates(method.entries[0], old))
                yield WantedRun(result, method, name, earlier, figure, drawn)


def _key(entry: Entry) -> str:
    variant = f"/{digest(entry.overridden)}" if entry.version and entry.overridden else ""
    return f"{entry.configuration}/{entry.method}{variant}"


def _with_bounds(name: str, interval: Interval, step: int) -> list[tuple[str, float, int]]:
    ends = zip(("", "_low", "_high"), interval, strict=True)
    return [(name + suffix, value, step) for suffix, value in ends if math.isfinite(value)]
