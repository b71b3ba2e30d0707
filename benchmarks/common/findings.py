"""What an analysis is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.common.claims import Claim
from ilb import Results
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report.plots import Plot


@dataclass(frozen=True)
class Study:
    run: Results

    @property
    def results(self) -> list[Result]:
        """A configuration each."""
        return list(self.run._configurations)

    def replay(self, result: Result, trial: int = 0) -> Any:
        return replace(self.run, _configurations=[result]).replay(trial)

    def each_trial(self, result: Result, measure: Callable[[Any], Any], most: int | None = None) -> list[Any]:
        """For what the stored rows do not hold: `measure` gets each trial's replay."""
        trials = sorted({entry.trial for entry in result.entries})[:most]
        replays = [self.replay(result, trial) for trial in trials]
        # One trial is not worth starting workers for.
        parallel = Parallel(-1 if len(replays) > 1 else 1)
        return parallel(delayed(on_one_thread(measure))(replay) for replay in replays)


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]


class Headline(NamedTuple):
    """A row of the README's table. `headlines.against_strongest` makes one from a study's results."""

    what: str
    ours: str
    rival: str = ""
    # In how many of the row's settings ilb has the better median.
    leads: str = ""
    # A figure that gives the others a scale, and is no rival's.
    beside: str = ""


@dataclass(frozen=True)
class Findings:
    # The study's row in `dvc metrics show`: what was measured, and its value.
    headline: tuple[str, Interval | None]
    # By caption.
    plots: dict[str, Plot] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    readme: list[Headline] = field(default_factory=list)


def on_one_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    """The number of BLAS threads changes the last bits of a result."""

    def limited(*arguments: Any) -> Any:
        with threadpool_limits(1):
            return function(*arguments)

    return limited
