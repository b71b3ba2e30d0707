"""The PAC task, as the suite sees it."""

from collections.abc import Mapping
from dataclasses import fields
from types import MappingProxyType
from typing import Any, Literal

from ilb.bench.jobs import Job
from ilb.bench.tasks import Measure, Task
from ilb.bench.tasks.schema import Number, SuiteConfig, Whole
from ilb.errors import InputError, require
from ilb.numerics.arrays import Row, Seeds
from ilb.pac import trial
from ilb.pac.policies import PolicyTable
from ilb.pac.problem import PacProblem

# The default of `budget`.
_NO_CAP = 10**12
_USES = {
    "uses_contexts": "the contexts beforehand",
    "uses_features": "the features beforehand",
    "uses_true_gap": "the true gap",
}


class PacConfig(SuiteConfig):
    """The limits are the library's, which `check` applies."""

    d: Whole | None
    delta: Number
    epsilon: Number | None
    noise: Number | None
    offline: Whole | None
    budget: Whole
    score: Literal["samples", "simple_regret"]


class PacTask(Task):
    schema = PacConfig
    components = ("instance",)
    code = "ilb.pac.trial"
    metric = Measure("samples", "samples", grows=True)
    extras: tuple[Measure, ...] = (
        Measure("ratio", "over lower bound", grows=True),
        Measure("correct", "failure rate", "failures", higher=True),
        Measure("regret", "regret", grows=True),
        Measure("oracle_calls", "oracle calls", grows=True),
        Measure("gap", "gap", "mean", shown="never"),
        Measure("rho", "ρ", shown="never"),
        Measure("batches", "batches", shown="never", grows=True),
        Measure("duality_gap", "duality gap", shown="never"),
        Measure("iterations", "iterations", shown="never", grows=True),
    )
    step = None
    columns: tuple[str, ...] = ("samples", "correct", "rho")
    baselines: tuple[str, ...] = ("uniform", "abn")
    references = ("abn",)
    counted: tuple[str, ...] = ("skipped", "budget")
    decides = MappingProxyType({"instance": ("epsilon", "d"), "score": ("epsilon",)})
    headline: tuple[str, ...] = ("instance", "delta", "epsilon")

    def at(self, axes: Mapping[str, Any]) -> Task:
        return _FIXED_BUDGET if axes.get("score") == "simple_regret" else self

    def complete(self, config: PacConfig, source: Any, given: set[str]) -> None:
        require(config.d is None or "d" in config.instance, "d applies only to an instance that has a d")
        if config.score == "simple_regret":
            require(
                config.budget < _NO_CAP, "score=simple_regret needs the samples to spend, as in budget=5000"
            )
            # A method that certified the instance's ε would leave some of the budget unspent.
            config.epsilon = config.epsilon or 0.0
            if not config.methods:
                config.always = [*config.always, "sequential_halving"]
        if config.epsilon is None:
            config.epsilon = float(getattr(source, "epsilon", 0))

    def check(self, job: Job) -> int:
        trial.check(job.source, _settings(job.axes))
        for name, method in job.methods.items():
            require(method.partial, f"{name}.yaml needs `_partial_: true`, since ilb passes the problem")
            _check_settings(method.build(), name)
        # Instances refuse sizes that would not fit, and a trial holds counts rather than samples.
        return 0

    def setup(self, axes: Mapping[str, Any], parts: Mapping[str, Any], seeds: Seeds, number: int) -> Any:
        return trial.setup(parts["instance"], _settings(axes), seeds)

    def score(self, world: Any, method: Any) -> list[Row]:
        return trial.score(world, method)

    def sees(self, method: Any) -> str:
        return ", ".join(["outcomes", *(what for use, what in _USES.items() if trial.declares(method, use))])

    def broken_promise(self, axes: Mapping[str, Any], lows: Mapping[str, float]) -> str | None:
        return "its failure rate is significantly above δ" if lows.get("correct", 0) > axes["delta"] else None


class _FixedBudget(PacTask):
    # Most trials find the best policy, so the median would be 0 for every method.
    metric = Measure("simple_regret", "simple regret", "mean")
    extras = (
        Measure("correct", "failure rate", "failures", higher=True),
        Measure("samples", "samples"),
        Measure("regret", "regret"),
        Measure("oracle_calls", "oracle calls", shown="never"),
    )
    columns = ("simple_regret", "correct")
    baselines = ("uniform",)
    counted = ("skipped",)
    headline = ("instance", "budget")

    def broken_promise(self, axes: Mapping[str, Any], lows: Mapping[str, float]) -> str | None:
        return None


def _check_settings(method: Any, name: str) -> None:
    """An algorithm checks its settings when it is built, so build it once on a small problem."""
    problem = PacProblem(
        PolicyTable([[0], [1]]),
        epsilon=0.1,
        delta=0.1,
        reward_range=(0, 1),
        context_probabilities=[1.0],
        features=[[[1.0, 0.0], [0.0, 1.0]]],
    )
    try:
        method(problem)
    except InputError as error:
        raise InputError(f"method {name}: {error}") from error
    except Exception:
        # It may not suit this small problem; its trials will say.
        return


def _settings(axes: Mapping[str, Any]) -> trial.PacSettings:
    return trial.PacSettings(**{field.name: axes[field.name] for field in fields(trial.PacSettings)})


TASK, _FIXED_BUDGET = PacTask(), _FixedBudget()
