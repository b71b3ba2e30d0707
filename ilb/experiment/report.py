"""An experiment's course as one HTML page that needs no other file."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from ilb.display.style import look, saved
from ilb.experiment.status import ExperimentStatus

# More bands than this would hide each other.
DRAWN = 6


def render(status: ExperimentStatus, course: Sequence[dict[str, Any]]) -> str:
    ranked = status.ranked()[:DRAWN]
    names = [policy.policy for policy in ranked]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(files(__package__).joinpath("report.html.j2").read_text("utf-8")).render(
        status=status,
        roles={
            "leader": status.samples and status.leader,
            "runner-up": status.runner_up,
            "current": status.current,
        },
        legend=[(name, look(k)["color"]) for k, name in enumerate(names)],
        values=status.samples and _values(course, names),
        bound=status.samples and _bound(course, status),
        style=files("ilb.display").joinpath("page.css").read_text("utf-8"),
    )


def _values(course: Sequence[dict[str, Any]], names: list[str]) -> str:
    axes = Figure(figsize=(4.2, 3.0), layout="constrained").subplots()
    for k, name in enumerate(names):
        points = [(step["samples"], *step["values"][name]) for step in course if name in step["values"]]
        if points:
            samples, value, low, high = np.array(points, float).T
            axes.errorbar(samples, value, (value - low, high - value), elinewidth=0.6, capsize=2, **look(k))
            axes.fill_between(samples, low, high, color=look(k)["color"], alpha=0.1, linewidth=0)
    return _drawn(axes, "mean reward")


def _bound(course: Sequence[dict[str, Any]], status: ExperimentStatus) -> str:
    axes = Figure(figsize=(4.2, 3.0), layout="constrained").subplots()
    samples, bounds = ([step[name] for step in course] for name in ("samples", "epsilon"))
    axes.plot(samples, bounds, label="certified gap", clip_on=False, **look(0))
    if status.samples_to_go:
        ahead = status.samples + np.linspace(0, status.samples_to_go, 30)
        # The gap falls as 1/√n, and meets the goal at the forecast.
        left = (ahead**-0.5 - ahead[-1] ** -0.5) / (ahead[0] ** -0.5 - ahead[-1] ** -0.5)
        gaps = status.goal + (status.epsilon - status.goal) * left
        axes.plot(ahead, gaps, color=look(0)["color"], linestyle="--", label="forecast")
    axes.axhline(status.goal, color="black", linestyle=":", linewidth=1, label=f"goal, {status.goal:g}")
    axes.set_ylim(0, 1.15 * max(*bounds, status.goal) or 1)
    axes.legend(frameon=False)
    return _drawn(axes, "the leader may be behind by")


def _drawn(axes: Any, label: str) -> str:
    axes.set(xlabel="users scored", ylabel=label, xlim=(0, None))
    axes.locator_params(axis="x", nbins=4, integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return saved(axes.figure, "svg").decode()
