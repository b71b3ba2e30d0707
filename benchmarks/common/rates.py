"""Upper bounds on PAC samples. They leave out their constants, so only their rates can be tested."""

import math
from collections.abc import Callable, Mapping, Sequence

from benchmarks.common.claims import SLACK, Case
from benchmarks.common.measures import Row, slope_of, values
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval

# A trial's bound, from its configuration's axes and its row.
Bound = Callable[[Row, Row], float]
# For each axis, what a rate is taken in.
AXES: dict[str, tuple[str, Callable[[float], float]]] = {
    "instance.m": ("m", float),
    "instance.contexts": ("the contexts", float),
    "instance.actions": ("the actions", float),
    "d": ("d", float),
    "delta": ("log₁₀(1/δ)", lambda delta: -math.log10(delta)),
    "epsilon": ("1/ε", lambda epsilon: 1 / epsilon),
}


def positions(axis: str, sweep: Sequence[Result]) -> list[float]:
    return [AXES[axis][1](result.axes[axis]) for result in sweep]


def over_bound(result: Result, method: str, bound: Bound, times: float = 1.0) -> dict[int, float]:
    """By trial, for those that stopped."""

    def figure(row: Row) -> float | None:
        return times * row["samples"] / bound(result.axes, row) if row["status"] == "ok" else None

    return values(result, method, figure)


def rate_cases(
    sweeps: Mapping[str, Sequence[Result]], method: str, bound: Bound, control: str = ""
) -> list[Case]:
    """For each axis, the rate of the samples divided by the bound.

    The control is the samples of the method `control`, by default the same, multiplied by the axis.
    """

    def rate(axis: str, name: str, power: int) -> Interval | None:
        xs = positions(axis, sweeps[axis])
        points = zip(xs, sweeps[axis], strict=True)
        return slope_of(xs, [over_bound(result, name, bound, x**power) for x, result in points])

    swept = [axis for axis, sweep in sweeps.items() if len(sweep) > 1]
    return [
        Case(
            f"`{method}`, in {AXES[axis][0]}", rate(axis, method, 0), SLACK, rate(axis, control or method, 1)
        )
        for axis in swept
    ]
