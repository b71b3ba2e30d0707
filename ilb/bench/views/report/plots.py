"""What each figure shows, as plain data that can be hashed, and sent to a worker to be drawn."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ilb.bench.jobs import digest
from ilb.bench.store.results import Result, by_task, pool, spell, title, varying
from ilb.bench.store.statistics import Interval, bootstrap
from ilb.bench.store.sweeps import sweeps
from ilb.bench.tasks import get_task
from ilb.display.text import shortened
from ilb.errors import require
from ilb.plugins.catalog import Catalog

# File names are cut to about this many characters.
LONGEST_NAME = 120
# A method's name under an axis is cut to this many. The legend has it whole.
LONGEST_TICK = 24


@dataclass(frozen=True)
class Curve:
    label: str
    # An index into the style's looks.
    look: int
    points: list[tuple[float, Interval]]
    # The positions at which the value is only a lower bound.
    capped: tuple[float, ...] = ()


@dataclass(frozen=True)
class Panel:
    title: str
    series: list[Curve]
    # Names for the positions 0, 1, … of an axis that is not a number.
    categories: tuple[str, ...] = ()
    # In place of the plot's.
    x_label: str = ""


@dataclass(frozen=True)
class Plot:
    name: str
    x_label: str
    y_label: str
    panels: list[Panel]


def looks(task: str, methods: Sequence[str] = ()) -> dict[str, int]:
    """A look for each method. A built-in's is the same in every folder."""
    nodes = Catalog().of_task("methods", task)
    built_in = sorted(nodes, key=lambda name: (not nodes[name].get("default", True), name))
    return {name: index for index, name in enumerate(dict.fromkeys((*built_in, *sorted(methods))))}


def plot_name(result: Result) -> str:
    parts = [
        result.axes["task"],
        *(result.axes[group] or "" for group in result.task.components),
        *(f"{name}{spell(result.axes[name])}" for name in ("d", "T", "delta") if result.axes.get(name)),
        result.id[:8],
    ]
    return file_name("-".join(filter(None, parts)))


def configuration_plot(result: Result, shown: Sequence[str], look: Mapping[str, int]) -> Plot:
    """The metric along the task's step or, if there is nothing to follow, for each method."""
    methods = [method for method in result.ranking if method.curve]
    heading, y_label = title(result, shown), _y_label(result)
    if result.task.step and any(len(method.curve) > 1 for method in methods):
        series = [Curve(method.name, look[method.name], list(method.curve)) for method in methods]
        return Plot(plot_name(result), result.task.step, y_label, [Panel(heading, series)])
    series = [
        Curve(m.name, look[m.name], [(x, m.curve[-1][1])], (x,) * m.capped) for x, m in enumerate(methods)
    ]
    panel = Panel(heading, series, tuple(shortened(method.name, LONGEST_TICK) for method in methods))
    return Plot(plot_name(result), "method", y_label, [panel])


def sweep_plots(results: Sequence[Result], look: Mapping[str, int]) -> Iterator[Plot]:
    """The final metric against each swept axis of one task, a figure for each setting of the others."""
    swept = varying(results)
    by_axis = {
        axis: [_sweep_panel(group, axis, swept, look) for group in groups]
        for axis, groups in sweeps(results).items()
    }
    for axis, panels in (by_axis | _setting_panels(results, swept, look)).items():
        for panel in panels:
            held = "-" + panel.title.replace("=", "").replace(" ", "-") if len(panels) > 1 else ""
            name = _sweep_name(results[0], axis) + held
            if len(name) > LONGEST_NAME or sum(other.title == panel.title for other in panels) > 1:
                name = (
                    f"{name[:LONGEST_NAME]}"
                    f"-{digest([panel.title, panel.categories, panels.index(panel)])[:8]}"
                )
            yield Plot(file_name(name), axis, _y_label(results[0]), [panel])


def time_plot(results: Sequence[Result], look: Mapping[str, int]) -> Plot | None:
    """Each method's score against its time, over the trials of all configurations, if it ran in them all."""
    series = []
    for name in results[0].methods:
        methods = [result.methods[name] for result in results if name in result.methods]
        seconds = bootstrap([time for method in methods for time in method.seconds])
        if seconds and len(methods) == len(results) and all(method.value for method in methods):
            score = pool((row for method in methods for row in method.final.values()), results[0].task.metric)
            assert score
            series.append(
                Curve(
                    name,
                    look[name],
                    [(seconds.value, score)],
                    (seconds.value,) * any(m.capped for m in methods),
                )
            )
    heading = title(results[0], ()) if len(results) == 1 else f"all {len(results)} configurations"
    plot = Plot(
        _sweep_name(results[0], "seconds"),
        "seconds per trial",
        _y_label(results[0]),
        [Panel(heading, series)],
    )
    return plot if series else None


def chosen_plot(results: Sequence[Result], by: str | None) -> Plot:
    require(len(by_task(results)) == 1, "these results have several scores; choose one with where()")
    look = looks(results[0].axes["task"], [name for result in results for name in result.methods])
    if by is None:
        plots = [configuration_plot(result, (), look) for result in results]
    elif by == "seconds":
        plots = [plot for plot in [time_plot(results, look)] if plot]
    else:
        plots = [plot for plot in sweep_plots(results, look) if plot.x_label == by.replace("__", ".")]
    swept = ", ".join(varying(results)) or "none"
    require(plots, f"these results have no figure by {by}; the axes that vary are {swept}")
    require(
        len(plots) == 1, f"that would be {len(plots)} figures; fix the other axes with where(), among {swept}"
    )
    return plots[0]


def _sweep_name(result: Result, axis: str) -> str:
    """A task's configurations may be judged by several metrics, each with its own figures."""
    task, metric = result.axes["task"], result.task.metric
    return f"{task}-by-{axis}" if metric == get_task(task).metric else f"{task}-{metric.key}-by-{axis}"


def _setting_panels(
    results: Sequence[Result], swept: Sequence[str], look: Mapping[str, int]
) -> dict[str, list[Panel]]:
    """For each numeric setting of a method, a line wherever it alone changes."""
    panels = defaultdict(list)
    for result in results:
        lines = defaultdict(list)
        for method in result.methods.values():
            for key, value in method.settings.items():
                if method.value and type(value) in (int, float) and math.isfinite(value):
                    held = (w for w in method.name.split(" ") if not w.startswith(f"{key.split('.', 2)[2]}="))
                    lines[key, " ".join(held)].append((value, method.value, method.name))
        series = defaultdict(list)
        for (key, label), points in lines.items():
            if len(points) > 1:
                series[key].append(Curve(label, look[points[0][2]], sorted(p[:2] for p in points)))
        for key, own in series.items():
            panels[key].append(Panel(title(result, swept), own))
    return panels


def _sweep_panel(group: Sequence[Result], axis: str, swept: Sequence[str], look: Mapping[str, int]) -> Panel:
    values = [result.axes[axis] for result in group]
    moving = set(varying(group))
    numeric = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    series = []
    for name in sorted({name for result in group for name in result.methods}):
        placed = [
            (values[i] if numeric else i, r.methods[name]) for i, r in enumerate(group) if name in r.methods
        ]
        if points := [(x, method.value) for x, method in placed if method.value]:
            series.append(Curve(name, look[name], points, tuple(x for x, method in placed if method.capped)))
    details = [name for name in group[0].axes if name in moving and name.startswith(f"{axis}.")]
    categories = () if numeric else tuple(_category(result, axis, details) for result in group)
    held = [word for word in title(group[0], swept).split(" ") if word.partition("=")[0] not in moving]
    held = [word for word in held if not word.startswith(f"{axis}.")]
    return Panel(" ".join(held), series, categories)


def _category(result: Result, axis: str, details: Sequence[str]) -> str:
    value = PurePath(result.axes[axis]).name if axis.endswith("path") else spell(result.axes[axis])
    settings = [f"{n.partition('.')[2]}={spell(result.axes[n], n)}" for n in details if n in result.axes]
    return " ".join([value, *settings])


def _y_label(result: Result) -> str:
    return f"{result.task.metric.label} ({result.task.metric.pooled})"


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]", "_", text)
