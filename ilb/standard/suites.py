"""What a standard suite is: its tasks, which conf/experiment/ lists, and how a trial is scored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ilb.bench.jobs import Job
from ilb.bench.plan.compose import plan
from ilb.bench.tasks import get_task
from ilb.numerics.arrays import Row

# The seed of the reference results.
SEED = 0
# The relative error of answering −θ, and the most that a direction or a ranking can err.
WORST_ERROR = 2.0
# A round number above the PAC paper's own algorithms, of which CODA takes 10⁴ times the bound on clicks.
WORST_SAMPLES = 100_000.0


class TrialScore(NamedTuple):
    """`ratio` is to the `yardstick`, which is NaN if the trial does not tell it."""

    ratio: float
    yardstick: float
    answered: bool
    wrong: bool = False


@dataclass(frozen=True)
class StandardTask:
    family: str
    # The overrides that tell it from the suite's other tasks.
    name: str
    job: Job


class Suite(ABC):
    name: str
    # Raised whenever a task's trials or the scoring change. Scores of two versions do not compare.
    version: int
    # The method whose result on the same trial is the yardstick, if one is.
    baseline: str | None = None
    # For the tables: what is averaged, which trials count as the worst case, and what that is.
    ratio: str
    unanswered: str
    worst: str
    # What a method may see without being marked.
    granted: tuple[str, ...] = ()

    @cached_property
    def tasks(self) -> list[StandardTask]:
        """From the built-in YAML alone, so that no file of the user's can change them."""
        return [
            StandardTask(point.config.hydra.job.name, _name(point.overrides), point.job)
            for point in plan([f"experiment={self.name}"]).points
        ]

    @property
    def title(self) -> str:
        return f"{self.name}, version {self.version}"

    @abstractmethod
    def score(self, axes: Mapping[str, Any], row: Row, baseline: Row) -> TrialScore:
        """No answer scores worse than none, so that holding one back never helps."""


class InverseSuite(Suite):
    name, version, baseline = "standard_inverse", 1, "forward"
    ratio = "error over that of forward"
    unanswered = "A trial without an answer"
    worst = f"an error of {WORST_ERROR:g}"

    def score(self, axes: Mapping[str, Any], row: Row, baseline: Row) -> TrialScore:
        key = get_task("inverse").at(axes).metric.key
        error, yardstick = _value(row, key), _value(baseline, key)
        answered = not math.isnan(error)
        return TrialScore(
            (min(error, WORST_ERROR) if answered else WORST_ERROR) / yardstick, yardstick, answered
        )


class PacSuite(Suite):
    name, version = "standard_pac", 1
    ratio = "samples over the lower bound"
    unanswered = "A trial without a right answer"
    worst = f"{WORST_SAMPLES:,.0f} times the bound"
    granted = ("outcomes only", "context distribution")

    def score(self, axes: Mapping[str, Any], row: Row, baseline: Row) -> TrialScore:
        ratio, bound = _value(row, "ratio"), row.get("lower_bound") or math.nan
        if math.isnan(ratio):
            return TrialScore(WORST_SAMPLES, bound, False)
        # Otherwise a method would gain by guessing at once in a share δ of its trials.
        wrong = not row["correct"]
        return TrialScore(WORST_SAMPLES if wrong else min(ratio, WORST_SAMPLES), bound, True, wrong)


def _value(row: Row, key: str) -> float:
    return row[key] if row["status"] == "ok" and row.get(key) is not None else math.nan


def _name(overrides: list[str]) -> str:
    words = (word for word in overrides if not word.startswith(("hydra.", "experiment=", "trials=")))
    # Hydra spells 1e4 as 10000.0.
    return " ".join(word.removesuffix(".0") for word in words)


SUITES: dict[str, Suite] = {suite.name: suite for suite in (InverseSuite(), PacSuite())}
