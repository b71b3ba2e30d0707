"""The tables that the terminal and the page share, as columns of text."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ilb.display.text import visible
from ilb.explain import wording
from ilb.explain.findings import Findings
from ilb.explain.wording import interval, labels, number
from ilb.io.tables.table import listed

# Names are cut to this many characters for a terminal. A page can wrap them.
_NAME = 60
# A table of sessions or of beliefs has a column for this many features.
_FEATURES = 4
_MOMENTS = 5
_COLUMNS = 40
_PARTS = "session round time arm chosen available count probability context feature outcome ignored".split()  # noqa: SIM905


@dataclass(frozen=True)
class Shown:
    title: str
    columns: dict[str, list[str]]
    # The headings of the columns that hold names.
    names: list[str]
    # How many rows there are in all, and the positions of those that are shown.
    total: int
    rows: list[int] = field(default_factory=list)


def coefficients(result: Findings, most: int, in_order: int, width: int = _NAME) -> Shown | None:
    """The largest first, if there are more than `in_order`. Without a θ, those of the best fit."""
    if (change := result.change) is not None:
        kept = largest(np.array([change.before, change.after]), most)
        columns = {"feature": labels((result.features[k] for k in kept), width)}
        columns |= {side: list(map(number, getattr(change, side)[kept])) for side in ("before", "after")}
        return Shown(wording.theta_title(result), columns, ["feature"], result.log.d, kept)
    if result.theta is None and result.best_fit is None:
        return None
    table = result.coefficients
    table = table.assign(value=result.best_fit) if result.theta is None else table
    if len(table) > in_order:
        table = table.sort_values("value", key=lambda values: -values.abs(), kind="stable")[:most]
    columns = {"feature": labels(table["feature"], width), "value": list(map(number, table["value"]))}
    if result.own_units:
        columns["standard error"] = list(map(number, table["standard_error"]))
    columns |= _intervals(table)
    return Shown(wording.theta_title(result), columns, ["feature"], result.log.d, list(table.index))


def arms(result: Findings, most: int, width: int = _NAME) -> Shown | None:
    """Best first; arms with no rank come last, the most pulled first."""
    if not len(result.arms):
        return None
    table, columns = result.arms.sort_values("pulls", ascending=False, kind="stable"), {}
    table = (table.sort_values("rank", kind="stable") if result.ranked else table)[:most]
    if result.ranked:
        columns["rank"] = ["unknown" if math.isnan(rank) else str(int(rank)) for rank in table["rank"]]
    columns["arm"] = labels(table["arm"], width)
    if result.ranked and result.verdict == "ok":
        columns |= {"reward": list(map(number, table["reward"])), **_intervals(table)}
    elif result.ranked and "rank_low" in table:
        columns["rank, 90%"] = list(map(_ranks, table["rank_low"], table["rank_high"]))
    for name in ("pulls", "offered"):
        columns |= {name: [f"{count:,}" for count in table[name]]} if name in table else {}
    title = "Top arms" if result.ranked else "Most pulled arms, which is no ranking"
    return Shown(title, columns, ["arm"], len(result.arms), list(table.index))


def sessions(result: Findings, most: int, width: int = _NAME) -> Shown | None:
    if result.sessions is None:
        return None
    rows = result.sessions[:most].to_dict("records")
    columns = {
        "session": labels((row["session"] for row in rows), width),
        "rounds": [f"{row['rounds']:,}" for row in rows],
        "verdict": [row["verdict"] for row in rows],
    }
    if result.sessions["best_arm"].notna().any():
        columns["best arm"] = labels(result.sessions["best_arm"][:most].fillna(""), width // 2)
        if any(spans := list(map(_rank_of_best, rows))):
            columns["its rank, 90%"] = spans
    if not result.independent:
        thetas = np.array(
            [np.full(result.log.d, np.nan) if row["theta"] is None else row["theta"] for row in rows]
        )
        columns |= _by_feature(result, thetas, width)
    return Shown("Each session", columns, ["session", "verdict", "best arm"], len(result.sessions))


def beliefs(result: Findings) -> Shown | None:
    """At a few rounds, evenly spaced in log t."""
    if (table := result.beliefs) is None or len(table) < 2:
        return None
    wanted = np.geomspace(max(table.index[0], 1), table.index[-1], _MOMENTS)
    table = table.iloc[np.unique(np.searchsorted(table.index, wanted).clip(max=len(table) - 1))]
    columns = {
        "round": [visible(result.round_name(max(t, 1) - 1)).removeprefix("round ") for t in table.index],
        **_by_feature(result, table.to_numpy(), _NAME),
    }
    angles = np.degrees(np.arccos(np.clip(table.to_numpy() @ table.to_numpy()[-1], -1, 1)))
    columns["degrees from the last"] = ["" if math.isnan(angle) else f"{angle:.0f}" for angle in angles]
    return Shown("How the learner's belief moved, as a direction", columns, [], len(table))


def outcomes(result: Findings, width: int = _NAME) -> Shown | None:
    if (table := result.outcomes) is None:
        return None
    columns = {"outcome": labels(table["outcome"], width), "distance": list(map(number, table["distance"]))}
    title = "Each outcome's distance from what the learner pursued (0 the same, 1.41 unrelated, 2 opposed)"
    return Shown(title, columns | _intervals(table), ["outcome"], len(table), list(table.index))


def roles(result: Findings) -> list[tuple[str, str, str]]:
    """A part, its columns and the grounds, for each group of columns. The notes say why one was left out."""
    groups = defaultdict(list)
    for role in sorted(result.roles, key=lambda role: (role["table"] == "arms", _PARTS.index(role["part"]))):
        part, basis, why = role["part"], role["basis"], role["why"]
        brief = (basis == "declared" and not why.startswith("by")) or part == "ignored"
        grounds = basis if brief else f"{basis}, {why.partition(';')[0]}"
        column = repr(role["column"]) if "," in role["column"] else visible(role["column"])
        groups[part + " (arms table)" * (role["table"] == "arms"), grounds].append(column)
    return [(part, listed(columns, _COLUMNS), visible(why)) for (part, why), columns in groups.items()]


def largest(thetas: Any, most: int) -> list[int]:
    """The features with the most weight over these rows, in their own order."""
    return sorted(np.argsort(-np.nansum(np.abs(thetas), axis=0), kind="stable")[:most].tolist())


def _by_feature(result: Findings, thetas: Any, width: int) -> dict[str, list[str]]:
    kept = largest(thetas, _FEATURES)
    names = labels((result.features[k] for k in kept), width // 3)
    return {f"θ {name}": list(map(number, thetas[:, k])) for name, k in zip(names, kept, strict=True)}


def _rank_of_best(session: dict[str, Any]) -> str:
    arms, name = session["arms"], session["best_arm"]
    if "rank_low" not in arms or name not in arms["arm"]:
        return ""
    return _ranks(*(arms[end][arms["arm"].index(name)] for end in ("rank_low", "rank_high")))


def _ranks(low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return ""
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"


def _intervals(table: pd.DataFrame) -> dict[str, list[str]]:
    cells = list(map(interval, table["low"], table["high"]))
    return {"90% interval": cells} if any(cells) else {}
