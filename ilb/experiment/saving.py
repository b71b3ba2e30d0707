"""An experiment as the content of a file, and back from every released format."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ilb.errors import InputError, require
from ilb.experiment.candidates import Named, Rules, actions_of
from ilb.experiment.ledger import Assignment, Ledger, PastLog
from ilb.experiment.rows import Rows
from ilb.experiment.settings import Declarations
from ilb.io.tables.table import listed, quoted
from ilb.pac.offpolicy import History

# A model that differs for 1 user in 100 is then noticed 99 times in 100.
_PROBE_ROWS = 500


def content_of(
    candidates: Named | Rules, declared: Declarations, ledger: Ledger, probe: Any
) -> dict[str, Any]:
    return {
        "candidates": candidates.saved(),
        "declared": vars(declared),
        "entries": [vars(entry) for entry in ledger.entries],
        "course": ledger.course,
        "probe": probe,
    }


def restored(
    content: dict[str, Any], given: Mapping[str, Any]
) -> tuple[Named | Rules, Declarations, Ledger, Any]:
    saved = content["candidates"]
    unknown = [name for name in given if name not in saved.get("policies", ())]
    require(not unknown, f"it has no policy {listed(map(quoted, unknown))}")
    candidates = Named({**saved["policies"], **given}) if "policies" in saved else Rules(**saved)
    if "evidence" in content:
        return candidates, *_from_format_2(content, candidates), None
    _check_models(content["probe"], given)
    entries = [
        Assignment(**entry)
        if "token" in entry
        else PastLog(**entry | {"history": History(*entry["history"])})
        for entry in content["entries"]
    ]
    return (
        candidates,
        Declarations(**content["declared"]),
        Ledger(entries, content["course"]),
        content["probe"],
    )


def probe_of(candidates: Named | Rules, rows: Rows) -> dict[str, Any] | None:
    """Some of these users, and what each model does for them. A file holds no code to compare."""
    models = {
        name: p for name, p in getattr(candidates, "policies", {}).items() if not isinstance(p, str | None)
    }
    if not models:
        return None
    frame, buffer = rows.frame(), io.BytesIO()
    some = np.unique(np.linspace(0, len(rows) - 1, _PROBE_ROWS).astype(int))
    try:
        frame.iloc[some].to_parquet(buffer)
        frame = pd.read_parquet(buffer)
        twice = {name: [actions_of(name, model, frame) for _ in "12"] for name, model in models.items()}
    except (AttributeError, InputError, pa.ArrowException, ValueError):
        # Not a pandas frame, or cells that no file can hold.
        return None
    # A model that draws at random cannot be recognised.
    actions = {name: first for name, (first, second) in twice.items() if first == second}
    return {"users": np.frombuffer(buffer.getvalue(), np.uint8), "actions": actions}


def _check_models(probe: dict[str, Any] | None, given: Mapping[str, Any]) -> None:
    for name, saved in probe["actions"].items() if probe else ():
        if probe and not isinstance(model := given.get(name), str | None):
            frame = pd.read_parquet(io.BytesIO(probe["users"].tobytes()))
            differ = sum(a != b for a, b in zip(actions_of(name, model, frame), saved, strict=True))
            require(
                not differ,
                f"the model {quoted(name)} acts differently from the saved one, for {differ} of"
                f" {len(saved)} users. Give the same model; a changed one needs a new experiment",
            )


def _from_format_2(content: dict[str, Any], candidates: Named | Rules) -> tuple[Declarations, Ledger]:
    """It kept assignments row by row, and history only in the test's sums. None was declared held out."""
    settings, evidence = dict(content["settings"]), content["evidence"]
    declared, sums = Declarations(**settings.pop("goal"), **settings), evidence["attributes"]
    (low, high), listed_ = declared.reward_range, isinstance(candidates, Named)
    row_of = {context.tobytes(): row for row, context in enumerate(evidence["contexts"])}
    counts, earned, ledger = sums["counts"].copy(), sums["totals"].copy(), Ledger(course=content["course"])
    for saved in content["assignments"]:
        old = Assignment(**saved)
        if old.stage == "scored":
            default = np.nan if declared.default_reward is None else declared.default_reward
            rewards = (np.nan_to_num(old.rewards, nan=default) - low) / (high - low)
            cells = np.array([row_of[context.tobytes()] for context in old.contexts])[old.codes], old.actions
            np.subtract.at(counts, cells, np.isfinite(rewards))
            np.subtract.at(earned, cells, np.nan_to_num(rewards))
            old.stage = "closed"
        old.contexts, numbers = _renumbered(old.contexts, old.probabilities.shape[1], listed_)
        design = np.zeros((len(numbers), numbers.max() + 1))
        np.add.at(design, (np.arange(len(numbers))[:, None], numbers), old.probabilities)
        old.probabilities, old.actions = design, numbers[old.codes, old.actions]
        ledger.entries.append(old)
    # What is left of the sums came from A/B tests.
    left = np.nonzero(counts > 0.5)
    rest: Any = *left, np.ones(len(left[0])), earned[left] / counts[left], counts[left]
    rows, actions, weights, rewards, times = History._make(
        map(np.concatenate, zip(sums["history"], rest, strict=True))
    )
    if len(rows):
        contexts, numbers = _renumbered(evidence["contexts"], counts.shape[1], listed_)
        taken = (evidence["contexts"][rows] == actions[:, None]).any(axis=1) if listed_ else True
        history = History(rows, numbers[rows, actions], weights * taken, low + (high - low) * rewards, times)
        ledger.entries.insert(
            0, PastLog(contexts, None, history, False, content["seen"]["files"], {"": content["seen"]["ids"]})
        )
    if sums["certified"] <= declared.epsilon:
        ledger.course[-1]["certified"] = candidates.name(sums["leader"])
    return declared, ledger


def _renumbered(contexts: Any, width: int, listed_: bool) -> tuple[Any, Any]:
    """Format 2 numbered an action by the first policy to take it. Gives the contexts, and the new numbers."""
    numbers = np.tile(np.arange(width), (len(contexts), 1))
    if listed_:
        firsts = np.pad(contexts == np.arange(contexts.shape[1]), ((0, 0), (0, 1)))
        numbers = np.cumsum(firsts, axis=1) - 1
        contexts = np.take_along_axis(numbers, contexts.astype(int), axis=1).astype(np.uint8)
    return np.pad(contexts, ((0, 0), (0, 1))), numbers
