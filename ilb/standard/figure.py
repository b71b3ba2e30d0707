"""The performance profile: for each ratio, the share of trials in which a method did as well or better."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ilb.display.style import look
from ilb.display.text import wrapped
from ilb.standard.statistics import profile
from ilb.standard.tables import OTHER_TRIALS, SEES, label

if TYPE_CHECKING:
    from ilb.standard.leaderboard import Leaderboard

POINTS = 300
# The letters on a line of the legend. More would squeeze the curves.
LEGEND_LETTERS = 26


def _draw(axes: Axes, board: "Leaderboard", names: list[str]) -> None:
    """The folder's methods are bold, and have 95% bands."""
    everything = np.concatenate([task for standing in board.standings for task in standing.ratios])
    # A lucky trial or two would otherwise stretch the axis by a decade.
    limits = np.geomspace(np.quantile(everything[everything > 0], 0.002), 1.2 * everything.max(), POINTS)
    lines = []
    for index, standing in enumerate(board.standings):
        share, low, high = profile(standing.ratios, board.weights, limits)
        style: dict[str, Any] = look(index) | {"markevery": (3 * index, POINTS // 6)}
        if not standing.is_reference:
            style |= {"linewidth": 2.6, "linestyle": "-", "zorder": 3}
            axes.fill_between(limits, low, high, color=style["color"], alpha=0.2, linewidth=0)
        lines += axes.plot(limits, share, **style)
    axes.set(xscale="log", xlim=limits[[0, -1]], ylim=(-0.01, 1.01))
    axes.set(xlabel=board.suite.ratio, ylabel="trials at or below this ratio")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    # The score is the mean of each curve's ratios between these lines.
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.grid(axis="y", color="0.9")
    axes.legend(
        lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handlelength=3
    )


def profile_figure(board: "Leaderboard") -> Figure:
    labels = (label(s, "ours") + ", not ranked" * bool(s.unranked) for s in board.standings)
    names = [wrapped(name, LEGEND_LETTERS).replace("$", r"\$") for name in labels]
    lines = sum(name.count("\n") + 1 for name in names)
    figure = Figure(figsize=(6.8, max(3.4, 0.8 + 0.19 * lines)), layout="constrained")
    axes = figure.subplots()
    _draw(axes, board, names)
    axes.set_title(board.suite.title, loc="left", fontsize=10)
    marks = {
        f"{SEES} sees more than the others": any(standing.entrant.sees for standing in board.standings),
        f"{OTHER_TRIALS} ran on other trials": any(standing.other_trials for standing in board.standings),
    }
    axes.set_title("\n".join(mark for mark, used in marks.items() if used), loc="right", fontsize=7)
    return figure
