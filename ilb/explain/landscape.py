"""The page's plots of a score for each arm over one or two features."""

from itertools import pairwise

import numpy as np

from ilb.display.style import PALETTE
from ilb.explain import charts
from ilb.explain.charts import Chart
from ilb.explain.findings import Findings
from ilb.explain.wording import labels
from ilb.numerics.arrays import Floats, Ints

# From the most to the least, darkest first, so that the order survives grey print and colour blindness.
_SHADES = ("#440154", "#3b528b", "#21918c", "#5ec962", "#e6cf1f")
_PULLS = ((100, "100 pulls or more"), (10, "10 to 99"), (2, "2 to 9"), (1, "1"), (0, "none"))
_LABEL = 200


def plots(result: Findings) -> list[Chart]:
    """None unless the method gave scores, and at most two features vary."""
    if "score" not in result.arms:
        return []
    varying = np.flatnonzero(np.ptp(result.log.features, axis=0))
    if len(varying) not in (1, 2):
        return []
    points = result.log.features[:, varying].T
    axes = list(map(charts.linear, labels((result.features[k] for k in varying), _LABEL), points))
    if len(axes) == 1:
        return [_line(result, axes[0], points[0])]
    ranks, pulls = result.arms["rank"].to_numpy(), result.arms["pulls"].to_numpy()
    edges = np.unique(np.linspace(0, len(ranks), len(_SHADES) + 1).round().astype(int))
    bands = [
        f"rank {high}" if low + 1 == high else f"ranks {low + 1} to {high}" for low, high in pairwise(edges)
    ]
    often = (pulls[:, None] < [least for least, _ in _PULLS]).sum(axis=1)
    return [
        _map(axes, points, np.searchsorted(edges, ranks) - 1, bands, _SHADES),
        _map(axes, points, often, [name for _, name in _PULLS], (*_SHADES[:-1], "#d9d9d9")),
    ]


def _map(
    axes: list[charts.Axis], points: Floats, groups: Ints, names: list[str], shades: tuple[str, ...]
) -> Chart:
    chart = Chart(axes[0], axes[1])
    for group in np.unique(groups):
        chart.add("dots", names[group], shades[group], *points[:, groups == group])
    return chart


def _line(result: Findings, axis: charts.Axis, places: Floats) -> Chart:
    table = result.arms.assign(place=places).sort_values("place")
    ticks = np.unique(np.linspace(1, len(table), 5).round())
    # From the last rank up to the first.
    ranks = charts.Axis("Rank, with the best on top", -len(table), -1, [(-t, f"{t:,.0f}") for t in ticks])
    chart, xs = Chart(axis, ranks), table["place"].to_numpy()
    if "rank_low" in table:
        ends = np.append(table["rank_low"], table["rank_high"].to_numpy()[::-1])
        chart.add("area", "90% interval", "#cfe3f0", np.append(xs, xs[::-1]), -ends)
    chart.add("line", "estimated rank", PALETTE[0], xs, -table["rank"].to_numpy())
    return chart
