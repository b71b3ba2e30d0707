"""Drawing a plot with Matplotlib."""

import math
import textwrap
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from ilb.bench.views.report.plots import Panel, Plot
from ilb.display.style import look, saved
from ilb.display.text import wrapped

# In inches. Fixed margins take half the time of a layout engine.
LINE = 0.15
COLUMN, COLUMN_PANEL, LETTER = 3.3, 1.9, 0.062
# Where a column's panel starts and how wide it is, as shares of the column.
LEFT, WIDE = 0.19, 0.76
# The letters that fit on a line of a column's legend.
LEGEND_LETTERS = 40
# The most labels that fit side by side under a panel.
X_TICKS = 5
# The ticks in each decade, for an axis that spans more than this many.
_STEPS = ((4, (1,)), (2.5, (1, 3)), (0.8, (1, 2, 5)), (0, (1, 1.5, 2, 3, 5, 7)))
CAP: dict[str, Any] = {"marker": 6, "markersize": 6, "linestyle": "none"}


def render(plot: Plot, formats: tuple[str, ...]) -> dict[str, bytes]:
    # A name with dollar signs in it is text, not mathematics.
    with rc_context({"text.parse_math": False, "font.size": 8 if len(plot.panels) == 1 else 9}):
        figure = _column(plot) if len(plot.panels) == 1 else _grid(plot)
        with warnings.catch_warnings():
            # The page uses the SVG, whose text the browser draws.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            return {
                suffix: saved(figure, suffix, 200 if len(plot.panels) == 1 else 150) for suffix in formats
            }


def draw(axes: Axes, plot: Plot) -> None:
    with rc_context({"text.parse_math": False}):
        _panel(axes, plot.panels[0])
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.legend(handles=_handles(plot), frameon=False)


def _handles(plot: Plot) -> list[Line2D]:
    series = [series for panel in plot.panels for series in panel.series]
    handles = [
        Line2D([], [], label=wrapped(label, LEGEND_LETTERS), **look(index))
        for label, index in {s.label: s.look for s in series}.items()
    ]
    if any(s.capped for s in series):
        handles.append(Line2D([], [], label="capped: at least this", color="black", **CAP))
    return handles


def _column(plot: Plot) -> Figure:
    """One panel, as wide as a journal's column, with its legend below."""
    panel, handles = plot.panels[0], _handles(plot)
    heading = textwrap.fill(panel.title, 52)
    labels = [str(handle.get_label()) for handle in handles]
    across = max(1, min(3, int(COLUMN / (0.5 + LETTER * max(map(len, labels), default=0)))))
    legend = 0.05 + 0.165 * math.ceil(sum(label.count("\n") + 1 for label in labels) / across)
    below = (
        legend
        + 0.42
        + 0.068 * math.sin(math.radians(_slant(panel))) * min(max(map(len, panel.categories), default=0), 40)
    )
    height = below + COLUMN_PANEL + 0.12 + LINE * (heading.count("\n") + 1)
    figure = Figure(figsize=(COLUMN, height))
    axes = figure.add_axes((LEFT, below / height, WIDE, COLUMN_PANEL / height))
    _panel(axes, panel)
    axes.set(xlabel=panel.x_label or plot.x_label, ylabel=plot.y_label)
    figure.text(0.5, 1 - 0.04 / height, heading, ha="center", va="top", fontsize=7.5)
    figure.legend(
        handles=handles, loc="lower center", ncols=across, frameon=False, borderaxespad=0, columnspacing=1
    )
    return figure


def _grid(plot: Plot) -> Figure:
    columns = 2 if len(plot.panels) == 4 else min(len(plot.panels), 3)
    rows = math.ceil(len(plot.panels) / columns)
    figure = Figure(figsize=(4.6 * columns + 2, 3.9 * rows), layout="constrained")
    for number, panel in enumerate(plot.panels):
        axes = figure.add_subplot(rows, columns, number + 1)
        _panel(axes, panel)
        axes.set_title(textwrap.fill(panel.title, 54), fontsize=8.5)
        axes.set(xlabel=panel.x_label or plot.x_label, ylabel="" if number % columns else plot.y_label)
    figure.legend(handles=_handles(plot), loc="outside right upper", frameon=False, handlelength=2.8)
    return figure


def _panel(axes: Axes, panel: Panel) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    if not panel.series:
        axes.text(0.5, 0.5, "no trial has a score", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    shared = len({x for series in panel.series for x, _ in series.points}) < sum(
        len(s.points) for s in panel.series
    )
    for number, series in enumerate(panel.series):
        x = np.array([position for position, _ in series.points], dtype=float)
        value, low, high = np.array([interval for _, interval in series.points]).T
        capped, style = np.isin(x, series.capped), look(series.look)
        # An end that is unknown is not drawn.
        low, high = (np.where(np.isfinite(end) & ~capped, end, value) for end in (low, high))
        if panel.categories and shared:
            x += 0.7 * ((number + 0.5) / len(panel.series) - 0.5)
        if panel.categories or len(x) == 1:
            axes.vlines(x, low, high, color=style["color"], linewidth=1.2)
            style["linestyle"] = "none"
        else:
            axes.fill_between(x, low, high, color=style["color"], alpha=0.13, linewidth=0)
        axes.plot(x, value, **style)
        above = offset_copy(axes.transData, axes.figure.figure, y=7, units="points")
        axes.plot(
            x[capped],
            value[capped],
            color=style["color"],
            transform=above,
            clip_on=False,
            in_layout=False,
            scalex=False,
            scaley=False,
            **CAP,
        )

    xs = sorted({x for series in panel.series for x, _ in series.points})
    ys = [y for series in panel.series for _, interval in series.points for y in interval if math.isfinite(y)]
    if panel.categories:
        axes.set_xticks(range(len(panel.categories)), panel.categories, rotation=_slant(panel), ha="right")
        axes.set_xlim(-0.5, len(panel.categories) - 0.5)
    else:
        if xs[0] > 0 and xs[-1] >= 4 * xs[0]:
            axes.set_xscale("log")
        _ticks(axes.xaxis, xs)
        gaps = np.diff(axes.xaxis.get_transform().transform(np.array(xs, dtype=float)))
        apart = len(xs) <= X_TICKS and (gaps >= gaps.sum() / X_TICKS).all()
        if apart and all(float(f"{x:.4g}") == x or x == int(x) for x in xs):
            axes.set_xticks(xs)
    if min(ys) > 0 and max(ys) >= 2 * min(ys):
        axes.set_yscale("log")
    _ticks(axes.yaxis, ys)
    axes.grid(color="#e6e6e6", linewidth=0.6)
    axes.set_axisbelow(True)


def _slant(panel: Panel) -> int:
    """In degrees. Steeper names take less width."""
    count, reach = len(panel.categories), LETTER * math.cos(math.radians(30)) / COLUMN
    fit = all(reach * len(name) <= LEFT + WIDE * (k + 0.5) / count for k, name in enumerate(panel.categories))
    return 30 if fit and count <= X_TICKS + 2 else 60


def _ticks(axis: Axis, values: list[float]) -> None:
    across = isinstance(axis, XAxis)
    if axis.get_scale() == "log":
        decades = math.log10(max(values) / min(values))
        # Labels side by side need more room than those above each other.
        crowded = decades * (2 if across else 1)
        steps = next(steps for least, steps in _STEPS if crowded > least)
        axis.set_major_locator(LogLocator(subs=steps, numticks=X_TICKS + 1 if across else 12))
        axis.set_minor_locator(NullLocator())
    elif across:
        axis.set_major_locator(MaxNLocator(X_TICKS - 1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))


def _tick(value: float) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e4:
        return f"{value:.4g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}·{power}"
