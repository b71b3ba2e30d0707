"""An explanation as one HTML page that needs no other file and no network."""

from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined

from ilb import __version__
from ilb.explain import charts, figures, landscape, tables, wording
from ilb.explain.findings import Findings
from ilb.explain.items import items_of

_OPEN = 20
_LISTED = 1000
_NAME = 1000


class Dots(NamedTuple):
    """A dot with its interval for each row of a table, in percent of the axis. None for what is unknown."""

    axis: charts.Axis
    rows: list[list[float | None]]


def render(result: Findings) -> str:
    arms = tables.arms(result, _LISTED, _NAME)
    coefficients = tables.coefficients(result, _LISTED, _OPEN, _NAME)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8"))
    return template.render(
        result=result,
        wording=wording,
        arms=arms,
        arm_dots=arms and _arm_dots(result, arms.rows[:_OPEN]),
        coefficients=coefficients,
        coefficient_dots=coefficients and _coefficient_dots(result, coefficients.rows[:_OPEN]),
        sessions=tables.sessions(result, _LISTED, _NAME),
        outcomes=tables.outcomes(result, _NAME),
        outcome_dots=_outcome_dots(result),
        roles=tables.roles(result),
        landscape=landscape.plots(result),
        pulls=figures.pulls_over_time(result),
        tastes=figures.tastes(result),
        beliefs=figures.beliefs(result),
        fit=figures.fit(result),
        first=_OPEN,
        version=__version__,
        style=files("ilb.display").joinpath("page.css").read_text("utf-8"),
    )


def _dots(title: str, numbers: Any, zero: bool) -> Dots:
    axis = charts.linear(title, np.append(numbers, [0] * zero), 3)
    return Dots(axis, np.where(np.isfinite(numbers), axis.at(numbers), np.array(None)).tolist())


def _arm_dots(result: Findings, rows: list[int]) -> Dots | None:
    table = result.arms.loc[rows]
    if "score" in table and "rank_low" in table:
        return _dots("rank", table[["rank", "rank_low", "rank_high"]].to_numpy(), zero=False)
    if result.theta is None or not result.ranked:
        return None
    scores = items_of(result.log, len(result.arms)).features[rows] @ result.theta
    numbers = np.column_stack([np.where(table["rank"].isna(), np.nan, scores), table["low"], table["high"]])
    return _dots("reward" if result.verdict == "ok" else "score, with an arbitrary zero", numbers, zero=False)


def _outcome_dots(result: Findings) -> Dots | None:
    if result.outcomes is None:
        return None
    return _dots("distance", result.outcomes[["distance", "low", "high"]].to_numpy(), zero=True)


def _coefficient_dots(result: Findings, rows: list[int]) -> Dots | None:
    if result.change is not None:
        return None
    table = result.coefficients
    table = table.assign(value=result.best_fit) if result.theta is None else table
    return _dots("weight", table.loc[rows, ["value", "low", "high"]].to_numpy(), zero=True)
