"""The inverse task, as the suite sees it."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, GetPydanticSchema

from ilb.bench.jobs import Job
from ilb.bench.tasks import Measure, Task
from ilb.bench.tasks.schema import NUMBER, WHOLE, Count, Names, Node, SuiteConfig
from ilb.errors import InputError, require
from ilb.inverse import trial
from ilb.inverse.access import HINTS, declarations
from ilb.inverse.knowledge import Kappa, Noise
from ilb.inverse.offers import ContextualInstance
from ilb.inverse.protocols import (
    Budgeted,
    Demonstrator,
    OfferDemonstrator,
    RecordedSource,
    Shaped,
    Source,
)
from ilb.inverse.rewards import law_of
from ilb.inverse.types import MAX_ROUNDS, Demonstration, NonlinearInstance
from ilb.numerics.arrays import Floats, Row, Seeds

DEFAULT_ROUNDS = 100_000
DEFAULT_OFFERS = 3000
DEFAULT_NONLINEAR = 2000
DEFAULT_NOISE = 0.2
# Peak bytes, rounded up from measurements.
BYTES_PER_REQUEST = 120
COPIES_OF_ARMS = 12
COPIES_OF_OFFERS = 10


def _hints(names: list[str]) -> list[str]:
    require(set(names) <= set(HINTS), f"hints must be among {', '.join(HINTS)}, not {names}")
    return sorted(set(names))


# The user must give these. `complete` sets them to None where they do not apply.
GivenCount = Annotated[int | None, GetPydanticSchema(lambda _, schema: schema(Count))]
Delta = Annotated[float, Field(gt=0, lt=1)] | Literal["1/T"]
GivenDelta = Annotated[float | str | None, GetPydanticSchema(lambda _, schema: schema(Delta))]


class InverseConfig(SuiteConfig):
    demonstrator: Node
    d: GivenCount
    T: Annotated[int, Field(ge=1, le=MAX_ROUNDS), WHOLE] | None = Field(description="lie between 1 and 2^62")
    sessions: Count
    phases: GivenCount
    kappa: Annotated[Kappa, NUMBER]
    delta: GivenDelta = Field(description="lie strictly between 0 and 1, or be 1/T")
    noise: Annotated[Noise, NUMBER] | None
    rewards: str
    reward: Node
    score: Literal["relative_error", "direction_error", "rank_error"] | None
    checkpoints: Annotated[int, Field(ge=1, le=1000), WHOLE]
    hints: Annotated[Names, AfterValidator(_hints)]
    lower_bound_runs: Annotated[int, Field(ge=0), WHOLE]

    @property
    def phased(self) -> bool:
        """A demonstrator declares by a `phases` setting that it ends by itself, whatever its attributes."""
        return "phases" in self.demonstrator


class InverseTask(Task):
    schema = InverseConfig
    components = ("instance", "demonstrator")
    named = MappingProxyType({"rewards": "reward"})
    code = "ilb.inverse.trial"
    metric = Measure("relative_error", "relative error")
    extras: tuple[Measure, ...] = (
        Measure("direction_error", "direction error", shown="unscored"),
        Measure("scale_free_error", "scale-free error", shown="never"),
        Measure("rank_correlation", "rank correlation", shown="unscored", higher=True),
        Measure("coverage", "coverage", "mean", higher=True),
        Measure("interval_width", "interval width", shown="never"),
        Measure("max_over_bound", "worst error / bound"),
        Measure("median_over_bound", "median error / bound", shown="never"),
        Measure("theta_coverage", "coverage of θ", "mean", shown="never", higher=True),
        Measure("rank_coverage", "coverage of ranks", "mean", shown="never", higher=True),
        Measure("max_reward_error", "largest reward error", shown="never"),
        Measure("regret", "regret", shown="never"),
    )
    step = "rounds"
    columns = ("rounds", "relative_error")
    baselines: tuple[str, ...] = ("guha", "top_arm")
    references = ("forward",)
    counted = ("infeasible", "skipped")
    decides = MappingProxyType(
        {
            "demonstrator": ("phases", "T"),
            "instance": ("noise", "score", "T"),
            "sessions": ("score",),
            "T": ("phases", "delta"),
            "rewards": ("noise",),
        }
    )
    headline = ("instance", "demonstrator", "d")

    def at(self, axes: Mapping[str, Any]) -> Task:
        return _BY_SCORE.get(axes.get("score", ""), self)

    def complete(self, config: InverseConfig, source: Any, given: set[str]) -> None:
        if isinstance(source, RecordedSource):
            self._complete_recorded(config, source, given)
            return
        require(isinstance(source, Source), "an instance's target must return an object with sample(rng)")
        self._complete_nonlinear(config, source, given)
        offers = _offers_of(source)
        require(offers is None or config.score != "rank_error", "score=rank_error needs fixed arms")
        if offers is not None or config.sessions > 1:
            config.score = config.score or "direction_error"
            require(not config.lower_bound_runs, "lower_bound_runs needs fixed arms and one session")
            require(
                offers is None or not config.kappa, "kappa needs fixed arms: changing offers have no best"
            )
            config.T = config.T or DEFAULT_OFFERS
        config.score = config.score or "relative_error"
        if isinstance(source, Shaped):
            config.d = source.shape[1]
        if config.rewards == "two_valued":
            config.noise = None
        elif config.noise is None:
            config.noise = getattr(source, "noise", DEFAULT_NOISE)
        if not config.phased:
            config.T = config.T or DEFAULT_ROUNDS
        if config.T is not None:
            config.phases = None
        if config.delta == "1/T":
            if config.T is None:
                raise InputError("delta=1/T needs a T, since a phased run has none by default")
            config.delta = 1 / config.T
            require(config.delta < 1, "delta=1/T needs a T above 1, since delta must lie below 1")

    def _complete_nonlinear(self, config: InverseConfig, source: Source, given: set[str]) -> None:
        if not isinstance(_sample_of(source), NonlinearInstance):
            return
        why = "this instance's rewards are not linear"
        require(config.score in (None, "rank_error"), f"score={config.score} needs a θ, and {why}")
        require(not config.lower_bound_runs, f"lower_bound_runs needs a θ, and {why}")
        require(
            "d" not in given or config.instance.get("d") in (config.d, "${d}", None),
            "this instance has a dimension of its own; set instance.d in place of d",
        )
        config.score, config.T = "rank_error", config.T or DEFAULT_NONLINEAR

    def _complete_recorded(self, config: InverseConfig, source: RecordedSource, given: set[str]) -> None:
        """Recorded logs were played already: a trial is a log, and nothing of a demonstrator applies."""
        unused = {"demonstrator", "d", "phases", "delta", "rewards", "reward", "sessions", "lower_bound_runs"}
        clashes = sorted(key for key in given if key.partition(".")[0] in unused)
        require(not clashes, f"{', '.join(clashes)} cannot be set for logs that were already recorded")
        count = len(source.recorded)
        require("trials" not in given or config.trials <= count, f"trials={config.trials}, but logs: {count}")
        config.trials = config.trials if "trials" in given else count
        sizes = {recorded.log.d for recorded in source.recorded}
        config.d = sizes.pop() if len(sizes) == 1 else None
        fixed = all(isinstance(recorded.log, Demonstration) for recorded in source.recorded)
        config.score = config.score or ("relative_error" if fixed else "direction_error")
        config.demonstrator, config.phases, config.delta = {}, None, None

    def check(self, job: Job) -> int:
        for component in job.methods.values():
            require(callable(component.build()), f"method {component.name} must be callable")
        if "demonstrator" not in job.components:
            return 0
        demonstrator = job.components["demonstrator"].build()
        if "reward" in job.components:
            law_of(job.components["reward"].build())
        if (offers := _offers_of(job.source)) is not None:
            require(
                isinstance(demonstrator, OfferDemonstrator),
                f"demonstrator {job.axes['demonstrator']} has no play_offers method, so it cannot play "
                "changing offers; linucb, thompson, epsilon_greedy, softmax and the gradient learners can",
            )
            return (
                job.axes["T"] * job.axes["sessions"] * (BYTES_PER_REQUEST + COPIES_OF_OFFERS * offers.nbytes)
            )
        require(
            isinstance(demonstrator, Demonstrator),
            f"demonstrator {job.axes['demonstrator']} needs a play method",
        )
        arms, d = job.source.shape if isinstance(job.source, Shaped) else (1, job.axes["d"])
        requests = job.axes["T"] or 0
        if isinstance(demonstrator, Budgeted):
            requests = demonstrator.requests(job.axes["T"], arms, d)
        return BYTES_PER_REQUEST * requests * job.axes["sessions"] + 8 * (
            COPIES_OF_ARMS * (arms + d) * d + 64 * arms
        )

    def setup(self, axes: Mapping[str, Any], parts: Mapping[str, Any], seeds: Seeds, number: int) -> Any:
        settings = replace(settings_of(axes), rewards=parts.get("reward", axes["rewards"]))
        return trial.setup(parts["instance"], parts.get("demonstrator"), settings, seeds, number)

    def shared_settings(self, axes: Mapping[str, Any]) -> object:
        return replace(settings_of(axes), kappa=0.0)

    def adapt(self, world: Any, axes: Mapping[str, Any]) -> Any:
        return world.at_kappa(axes["kappa"])

    def score(self, world: Any, method: Any) -> list[Row]:
        return trial.score(world, method)

    def sees(self, method: Any) -> str:
        needs, hints = declarations(method)
        offered = [f"{name} if given" for name in hints if name in HINTS]
        return ", ".join(["pulls", "best reward", *needs, *offered])


class _ByDirection(InverseTask):
    """Changing offers and sessions, where few methods know the scale."""

    metric = Measure("direction_error", "direction error")
    extras = (
        Measure("relative_error", "relative error"),
        Measure("later_choices", "later choices foretold", "mean", higher=True),
        Measure("theta_coverage", "coverage of θ", "mean", higher=True),
        Measure("regret", "regret", shown="never"),
    )
    baselines = ("logit",)


class _ByRank(InverseTask):
    """Rewards that are not linear, where there is no θ to compare."""

    metric = Measure("rank_error", "rank error")
    extras = (
        Measure("rank_correlation", "rank correlation", higher=True),
        Measure("top_regret", "regret of the top arm", "mean"),
        Measure("rank_coverage", "coverage of ranks", "mean", higher=True),
        Measure("rank_interval_width", "width of ranks", shown="never"),
        Measure("regret", "regret", shown="never"),
    )
    baselines = ("top_arm",)


def _sample_of(source: Source) -> object:
    try:
        return source.sample(np.random.default_rng(0))
    except Exception:
        # The trials will meet the fault again, and report it with its traceback.
        return None


def _offers_of(source: Source) -> Floats | None:
    """One round's candidates if the source's offers change, and else None."""
    instance, rng = _sample_of(source), np.random.default_rng(0)
    return instance.offers(1, rng)[0] if isinstance(instance, ContextualInstance) else None


def settings_of(axes: Mapping[str, Any]) -> trial.Settings:
    names = ("kappa", "noise", "rewards", "checkpoints", "lower_bound_runs", "sessions")
    return trial.Settings(
        axes["T"], hints=tuple(axes["hints"].split()), **{name: axes[name] for name in names}
    )


TASK = InverseTask()
_BY_SCORE: dict[str, Task] = {"direction_error": _ByDirection(), "rank_error": _ByRank()}
