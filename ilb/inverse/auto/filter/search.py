"""The learner that best predicts each choice from the earlier ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ilb.inverse.auto.filter.model import Model, Track
from ilb.inverse.auto.filter.settings import Fitted, climb
from ilb.inverse.auto.fit import Kind
from ilb.inverse.auto.thresholds import FAMILY_BEHIND, MIN_GAIN

# Steps for a first fit of a model, and for a full one.
FIRST_STEPS, FULL_STEPS = 2, 10
# The batches that people choose.
BATCHES = (5.0, 10.0, 20.0, 25.0, 32.0, 50.0, 64.0, 100.0, 200.0, 250.0, 500.0, 1000.0)
FORGETTING = (1e-5, 1e-4, 1e-3, 1e-2)
# Gradient steps shrink as 1/√t, in the usual schedule and in Adagrad's. The first is about one of these.
DECAY, STEPS = 0.5, (0.03, 0.3, 3.0)


class Family(NamedTuple):
    """A kind of learner: its own settings, and values from which to climb."""

    own: tuple[str, ...]
    starts: tuple[dict[str, float], ...]


FAMILIES = {
    Kind.GREEDY: Family((), ({"lapse": 0.02}, {"lapse": 0.2})),
    Kind.SOFTMAX: Family(("jitter_power",), tuple({"jitter": size} for size in (0.3, 1.0, 3.0))),
    Kind.LINEAR_INDEX: Family(
        ("bonus", "bonus_power"), tuple({"bonus": size} for size in (1.0, 3.0, 10.0, 30.0))
    ),
    Kind.THOMPSON: Family(("sampling",), tuple({"sampling": size} for size in (1.0, 3.0, 10.0))),
}
_COMMON = ("jitter", "lapse", "noise")
# Rewards with little noise, and clicks.
_NOISES = (0.7, 3.0)
_HABITS = ("constant", "head_start", "batch", "forgetting", "bonus", "sampling", "schedules", "spells")
_MIMICS = ("ridges", "forgetting", "forgetting_power", "head_start")


class Variant(NamedTuple):
    """Models that go beyond a fitted one, and the settings that they add to its own."""

    models: list[Model]
    free: tuple[str, ...] = ()


def best_of(track: Track, models: Iterable[Model]) -> Model:
    return max(models, key=lambda model: track.filter(model).total)


def families(track: Track, base: Model, kinds: Iterable[Kind], *free: str) -> list[tuple[Kind, Fitted]]:
    """Each kind of learner in its plain form, the best first. `free` names more settings to fit."""
    fits = [(kind, first_fit(track, base, kind, free, FIRST_STEPS)) for kind in kinds]
    least = (1 + FAMILY_BEHIND) * max(fit.log_posterior for _, fit in fits) - MIN_GAIN
    fits = [(kind, refit(track, fit, FULL_STEPS) if fit.log_posterior > least else fit) for kind, fit in fits]
    # A greedy learner is a case of each other kind, so they must earn their setting.
    return sorted(fits, key=lambda pair: -pair[1].log_posterior - MIN_GAIN * (pair[0] is Kind.GREEDY))


def first_fit(
    track: Track, base: Model, kind: Kind, free: Sequence[str] = (), steps: int = FIRST_STEPS + 1
) -> Fitted:
    own, starts = FAMILIES[kind]
    models = (base.but(noise=noise, **start) for start in starts for noise in _NOISES)
    return climb(track, best_of(track, models), (*own, *free, *_COMMON), steps)


def standing(track: Track, base: Model, *free: str) -> Fitted:
    """A chooser who acts on θ from the first round, with normal errors and lapses."""
    models = (base.but(batch=math.inf, jitter=jitter) for jitter in (0.1, 0.5, 2.0))
    return climb(track, best_of(track, models), ("jitter", "lapse", *free), FULL_STEPS)


def refit(track: Track, fit: Fitted, steps: int) -> Fitted:
    return climb(track, fit.model, fit.free, steps)


def vary(track: Track, fit: Fitted, variant: Variant) -> Fitted:
    """The variant's best fit. It is finished only if a first step shows a gain."""
    free = tuple(dict.fromkeys((*fit.free, *variant.free)))
    found = climb(track, best_of(track, variant.models), free, 1)
    return refit(track, found, FULL_STEPS) if found.log_posterior > fit.log_posterior + 1 else found


def improve(track: Track, fit: Fitted, variant: Variant) -> Fitted:
    found = vary(track, fit, variant)
    return found if found.log_posterior > fit.log_posterior + MIN_GAIN else fit


def elaborate(track: Track, fit: Fitted) -> Fitted:
    """Add each habit of real learners that earns its place."""
    for name in _HABITS:
        for variant in _variants(name, track, fit):
            fit = improve(track, fit, variant)
    return fit


def or_gradient(track: Track, plain: Fitted, full: Fitted) -> Fitted:
    """`full`, or the same way of choosing in a learner that takes gradient steps, if that predicts better.

    Own ridges, forgetting and a head start can each mimic such steps, but then extrapolate θ wrongly.
    """
    ridge = plain.model.ridge / np.exp(np.log(plain.model.ridge[plain.model.used]).mean())
    learner = full.model.learner._replace(decay=DECAY, forgetting=0.0, head_start=0.0, noise=1.0)
    free = [name for name in full.free if name not in _MIMICS]
    found = climb(track, best_of(track, (Model(learner, ridge / step) for step in STEPS)), free, FULL_STEPS)
    return found if found.log_posterior > full.log_posterior else full


def _variants(name: str, track: Track, fit: Fitted) -> Iterator[Variant]:
    model, learner = fit.model, fit.model.learner
    longest = np.bincount(track.rounds.session, track.rounds.counts).max()
    if name == "constant" and track.space.varies.all():
        yield Variant([model.with_ridge(-1, np.median(model.ridge[model.used]))])
    elif name == "head_start":
        yield Variant([model.but(head_start=rounds) for rounds in (10.0, 100.0, 1000.0)], (name,))
    elif name == "batch" and (sizes := [size for size in BATCHES if 2 * size < longest]):
        yield Variant([model.but(batch=size) for size in sizes])
    elif name == "forgetting":
        models = [model.but(forgetting=rate) for rate in FORGETTING]
        yield Variant(models, (name, "forgetting_power"))
    elif name in ("bonus", "sampling") and name not in fit.free:
        yield Variant([model.but(**{name: size * learner.noise}) for size in (0.3, 1.0)], (name,))
    elif name == "schedules":
        yield Variant([model], ("jitter_power", "lapse_power"))
    elif name == "spells" and learner.lapse > 0.01:
        yield Variant([model.but(spells=0.5), model.but(spells=0.95)], (name,))
