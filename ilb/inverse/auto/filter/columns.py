"""The learner's prior for each column: in the file's units, in others, or none because it is not used."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilb.inverse.auto.filter.model import GRAM_ROWS, Model, Track
from ilb.inverse.auto.filter.search import FAMILIES, Variant, elaborate, families, improve, or_gradient
from ilb.inverse.auto.filter.settings import Fitted
from ilb.inverse.auto.fit import Kind
from ilb.inverse.auto.thresholds import IDLE, MIN_GAIN, PRIOR_GAIN
from ilb.numerics.arrays import Floats

# A ridge further than this factor from the standard one changes no choice, and would cost precision.
FURTHEST = 1e8

Ranked = list[tuple[Kind, Fitted]]


def in_units(track: Track, scales: Floats) -> Model:
    """A learner whose ridge, in the log's units, is the square of each column's scale."""
    ridge = np.clip((scales * track.space.factors) ** 2, 1 / FURTHEST, FURTHEST)
    return Model.plain(track.d).with_ridge(slice(-1), ridge)


def scales_of(track: Track, model: Model) -> Floats:
    return np.sqrt(model.ridge[:-1]) / track.space.factors


def unused(model: Model) -> list[int]:
    return np.flatnonzero(np.isinf(model.ridge[:-1])).tolist()


def _columns(track: Track, fit: Fitted) -> list[int]:
    """Those that could be left out."""
    columns = [k for k in fit.model.used if k < track.d and track.space.varies[k]]
    return columns if len(columns) > 1 else []


def suspects(track: Track, fit: Fitted) -> list[list[int]]:
    """Columns that may be unused: all flags together, as a category has several, and the likeliest one."""
    model, rows = fit.model, track.rounds.features[: track.rounds.offsets[-2] or None][:GRAM_ROWS]
    gained = {
        k: track.filter(model.with_ridge(k, np.inf)).total - fit.found.total for k in _columns(track, fit)
    }
    flags = [k for k in gained if np.isin(rows[:, k], (0, 1)).all()]
    single = [k for k, gain in gained.items() if gain == max(gained.values()) > -np.inf]
    return [flags] * (1 < len(flags) < len(gained)) + [single[:1]] * bool(single)


def fit_columns(track: Track, ranked: Ranked, free: Sequence[str]) -> tuple[Ranked, Fitted]:
    """The kinds of learner without the unused columns, and the best with its own ridges and habits."""
    while True:
        fit = ranked[0][1]
        used = _columns(track, fit)
        tries = (_without(track, fit, columns, free) for columns in suspects(track, fit))
        if better := next(
            (tried for tried in tries if tried[0][1].log_posterior > fit.log_posterior + PRIOR_GAIN), None
        ):
            ranked = better
            continue
        full = elaborate(
            track, improve(track, fit, Variant([fit.model], ("ridge", "ridges"))) if used else fit
        )
        # Columns that belong together, such as a category's levels, gain little when they go one by one.
        ridges = full.model.ridge[:-1]
        idle = [k for k in used if ridges[k] > IDLE * np.min(ridges[used])]
        if idle and "ridges" in full.free:
            without = _without(track, fit, idle, free)
            if without[0][1].log_posterior > max(
                full.log_posterior - MIN_GAIN, fit.log_posterior + PRIOR_GAIN
            ):
                ranked = without
                continue
        changing = len(track.rounds.offsets) > 2
        return ranked, or_gradient(track, fit, full) if changing else full


def _without(track: Track, fit: Fitted, columns: list[int], free: Sequence[str]) -> Ranked:
    """The columns may have hidden the kind of learner, so every kind is tried again."""
    fresh = Model.plain(track.d, between=fit.model.learner.between, batch=fit.model.learner.batch)
    base = replace(fresh, ridge=fit.model.with_ridge(columns, np.inf).ridge)
    return families(track, base, FAMILIES, *free, "ridge")
