"""How a method's error falls as the log grows, and whether the log still had anything to tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.common.findings import Table
from benchmarks.common.measures import Row, paired, rows, slope_of
from benchmarks.common.text import interval
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval

# The lower bound's rate on a dense ℓ2 sphere. sensitivity/README.md derives it.
BOUND_RATE = -0.25


@dataclass(frozen=True)
class Course:
    """Each method's rows, by trial, at rising numbers of rounds."""

    rounds: list[int]
    rows: Mapping[str, Sequence[Mapping[int, Row]]]

    @classmethod
    def of_sweep(cls, sweep: Sequence[Result]) -> "Course":
        found = {name: [rows(result, name) for result in sweep] for name in sweep[0].methods}
        return cls([result.axes["T"] for result in sweep], found)

    @classmethod
    def of_checkpoints(cls, result: Result, last: int) -> "Course":
        found = {name: method.checkpoints[-last:] for name, method in result.methods.items()}
        name, method = next(iter(result.methods.items()))
        return cls([method.step(point) for point in found[name]], found)

    def columns(self, method: str, key: str = "relative_error") -> list[dict[int, float]]:
        points = self.rows.get(method, [{}] * len(self.rounds))
        return [{trial: row[key] for trial, row in point.items() if key in row} for point in points]

    def rate(self, method: str, key: str = "relative_error") -> Interval | None:
        return slope_of(self.rounds, self.columns(method, key))

    @property
    def width_rate(self) -> Interval | None:
        """Over the last step."""
        return slope_of(self.rounds[-2:], self.columns("forward", "diagnostics.width")[-2:])

    @property
    def saturated(self) -> bool:
        return bool((rate := self.width_rate) and rate.value > BOUND_RATE / 2)


def rates_table(caption: str, courses: Mapping[str, Course], methods: Sequence[str]) -> Table:
    return Table(
        f"{caption} A rate is the slope of log error against log T. The width, √trace(V⁻¹), says how well "
        f"the rewards would fix θ, and has the rate {BOUND_RATE} on a dense sphere. If it falls less than "
        "half as fast over the last step, the instance is *saturated*: few arms are left in play, so a "
        "longer log tells little more.",
        ["Logs", "T", *(f"`{method}`" for method in methods), "Width, last step"],
        [
            [
                name,
                f"{course.rounds[0]:,} to {course.rounds[-1]:,}",
                *(_cell(course, method) for method in methods),
                interval(course.width_rate) + " **saturated**" * course.saturated,
            ]
            for name, course in courses.items()
        ],
    )


def _cell(course: Course, method: str) -> str:
    if not (rate := course.rate(method)):
        return "–"
    counts = f" ({len(paired(course.columns(method)))} of {len(course.rows[method][-1])})"
    return interval(rate) + counts + (", no gain shown" if rate.high >= 0 else "")
