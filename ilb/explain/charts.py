"""Charts as positions in percent. The browser draws them, so text has its fonts and its size at any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

# As many labels as fit on a phone.
_TICKS = 4


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    logarithmic: bool = False

    def at(self, values: Any) -> Any:
        """In percent from the low end."""
        scale: Any = np.log if self.logarithmic else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.round(100 * (scale(np.clip(values, self.low, self.high)) - low) / (high - low), 2)


class Trace(NamedTuple):
    kind: Literal["line", "dashed", "area", "dots"]
    label: str
    colour: str
    # An SVG path in a square of side 100.
    path: str


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: list[Trace] = field(default_factory=list)

    def add(
        self, kind: Literal["line", "dashed", "area", "dots"], label: str, colour: str, xs: Any, ys: Any
    ) -> None:
        known = np.isfinite(xs) & np.isfinite(ys)
        points = np.column_stack(
            [self.x.at(np.asarray(xs)[known]), 100 - self.y.at(np.asarray(ys)[known])]
        ).round(2)
        if kind == "dots":
            # A million arms make no more dots than can be told apart.
            path = "".join(f"M{x:g} {y:g}h.01" for x, y in np.unique(points.round(), axis=0))
        else:
            path = "M" * bool(len(points)) + "L".join(f"{x:g} {y:g}" for x, y in points)
        self.series.append(Trace(kind, label, colour, path + "Z" * (kind == "area")))


def linear(title: str, values: Any, most: int = _TICKS) -> Axis:
    """From one round number to another, around the finite values."""
    values = np.asarray(values, float).ravel()
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        low, high = (min(low, 0), max(high, 0)) if low else (0, 1)
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks[np.abs(ticks) < 1e-9 * (high - low)] = 0
    return Axis(title, ticks[0], ticks[-1], [(tick, f"{tick:.10g}".replace("-", "−")) for tick in ticks])


def shares(title: str) -> Axis:
    return Axis(title, 0, 1, [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)])


def counting(title: str, low: float, high: float) -> Axis:
    """A logarithmic axis of whole numbers."""
    high = max(high, 2 * low)
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    ticks: Sequence[int] = ()
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [s * 10**p for p in powers if p >= 0 for s in steps if low <= s * 10**p <= high]
        if len(ticks) <= _TICKS + 1:
            break
    ticks = ticks[:: max(1, math.ceil(len(ticks) / (_TICKS + 1)))]
    names = [
        f"{tick:,}" if tick < 10**6 else f"{tick:.0e}".replace("e+0", "e").replace("+", "") for tick in ticks
    ]
    return Axis(title, low, high, list(zip(ticks, names, strict=True)), logarithmic=True)
