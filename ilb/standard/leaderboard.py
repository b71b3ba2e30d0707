"""`ilb.score`: a folder's methods, ranked among the reference results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ilb.bench.store.statistics import Interval
from ilb.errors import option, require
from ilb.numerics.arrays import Floats
from ilb.standard import statistics
from ilb.standard.entrants import Entrant, read_references, rounded
from ilb.standard.folder import read_folder
from ilb.standard.suites import SEED, SUITES, Suite

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Yardsticks that differ by more than this share are of different trials. A lower bound is known to 0.5%.
SAME_TRIAL = 0.01


@dataclass(frozen=True, eq=False)
class Standing:
    entrant: Entrant
    score: Interval
    families: dict[str, Interval]
    # Why it has no rank, if it has none.
    unranked: str | None
    # How its trials differ from the references', if they do. It then displaces no other method.
    other_trials: str | None

    @cached_property
    def ratios(self) -> list[Floats]:
        return _ratios(self.entrant)

    @property
    def answered(self) -> float:
        return float(np.mean([np.mean([trial.answered for trial in task]) for task in self.entrant.trials]))

    @property
    def wrong(self) -> int:
        return sum(trial.wrong for task in self.entrant.trials for trial in task)

    @property
    def is_reference(self) -> bool:
        return self.entrant.source == "reference"


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """What `ilb.score` returns. docs/standard.md describes it."""

    suite: Suite = field(repr=False)
    entrants: Sequence[Entrant] = field(repr=False)

    @cached_property
    def weights(self) -> list[Floats]:
        # A trial's random streams derive from its instance's name, so such tasks are not independent.
        jobs = [task.job for task in self.suite.tasks]
        return statistics.stratified_weights([j.trials for j in jobs], [j.axes["instance"] for j in jobs])

    @cached_property
    def standings(self) -> list[Standing]:
        """Best first, and those without a rank last."""
        return sorted(map(self._standing, self.entrants), key=lambda s: (bool(s.unranked), s.score.value))

    def rank(self, standing: Standing) -> int | None:
        counted = (other for other in self.standings if not (other.unranked or other.other_trials))
        return (
            None
            if standing.unranked
            else 1 + sum(other.score.value < standing.score.value for other in counted)
        )

    def chance(self, ours: Standing, theirs: Standing) -> Interval:
        return _rounded(statistics.chance_of_beating(ours.ratios, theirs.ratios, self.weights))

    def as_dict(self) -> dict[str, Any]:
        """What `ilb score --json` prints."""
        suite = self.suite
        return {
            "suite": suite.name,
            "version": suite.version,
            "ratio": suite.ratio,
            "worst_case": suite.worst,
            "tasks": [{"family": t.family, "task": t.name, "trials": t.job.trials} for t in suite.tasks],
            "methods": [self._record(standing) for standing in self.standings],
        }

    def __str__(self) -> str:
        from ilb.standard.tables import text

        return text(self)

    def latex(self) -> str:
        """The ranking and each family's score, as two booktabs tables."""
        from ilb.standard.tables import latex

        return latex(self)

    def markdown(self) -> str:
        """The ranking and each family's score, as two tables."""
        from ilb.standard.tables import markdown

        return markdown(self)

    def figure(self) -> "Figure":
        """The performance profile, at a page's width."""
        from ilb.standard.figure import profile_figure

        return profile_figure(self)

    def _standing(self, entrant: Entrant) -> Standing:
        ratios, families = _ratios(entrant), {}
        for family in dict.fromkeys(task.family for task in self.suite.tasks):
            own = [i for i, task in enumerate(self.suite.tasks) if task.family == family]
            mean = statistics.interquartile_mean([ratios[i] for i in own], [self.weights[i] for i in own])
            families[family] = _rounded(mean)
        score = _rounded(statistics.interquartile_mean(ratios, self.weights))
        return Standing(entrant, score, families, self._unranked(entrant), self._other_trials(entrant))

    def _unranked(self, entrant: Entrant) -> str | None:
        wrong = [sum(trial.wrong for trial in task) for task in entrant.trials]
        if not any(wrong):
            return None
        tasks, sizes = self.suite.tasks, list(map(len, entrant.trials))
        counts = [f"{w} of {n} trials of {t.name}" for w, n, t in zip(wrong, sizes, tasks, strict=True)]
        counts.append(f"{sum(wrong)} of {sum(sizes)} trials")
        failed = statistics.too_often_wrong(wrong, sizes, delta := tasks[0].job.axes["delta"])
        found = [count for count, fails in zip(counts, failed, strict=True) if fails]
        return f"wrong in {found[-1]}, which δ = {delta:g} does not allow" if found else None

    def _other_trials(self, entrant: Entrant) -> str | None:
        """Settings cannot show an edit to ilb's own code, but the yardsticks of the trials do."""
        if entrant.seed != SEED:
            return f"ran on seed={entrant.seed}, and the references on seed={SEED}"
        own = _yardsticks(entrant)
        theirs = np.array([_yardsticks(other) for other in self.entrants if other.source == "reference"])
        if not (count := np.count_nonzero((np.abs(own - theirs) > SAME_TRIAL * own).any(axis=0))):
            return None
        return (
            f"met other trials than the references did, in {count} of {len(own)}: "
            "ilb's code or the processor's rounding is not the same"
        )

    def _record(self, standing: Standing) -> dict[str, Any]:
        entrant = standing.entrant
        rivals = [other for other in self.standings if other is not standing and not standing.is_reference]
        return {
            "method": entrant.method,
            **_keyed("score", standing.score),
            "rank": self.rank(standing),
            "source": entrant.source,
            "seed": entrant.seed,
            "sees": list(entrant.sees),
            "answered": rounded(standing.answered),
            "wrong": standing.wrong,
            "unranked": standing.unranked,
            "other_trials": standing.other_trials,
            "families": {name: _keyed("score", mean) for name, mean in standing.families.items()},
            "beats": [
                {"method": other.entrant.method, "source": other.entrant.source, "seed": other.entrant.seed}
                | _keyed("chance", self.chance(standing, other))
                for other in rivals
            ],
        }


def score(
    folder: str | os.PathLike[str] | None = None, suite: str | None = None, methods: Sequence[str] = ()
) -> Leaderboard:
    """`ilb score`: rank the folder's runs of a standard suite among the references. It writes nothing."""
    require(isinstance(methods, list | tuple), f"methods must be a list of names, not {methods!r}")
    require(suite in (None, *SUITES), f"{option('suite')} must be {' or '.join(SUITES)}, not {suite!r}")
    if folder is None:
        require(suite and not methods, f"give a results folder, or only {option('suite')} for its references")
        chosen, own = SUITES[str(suite)], list[Entrant]()
    else:
        chosen, own = read_folder(Path(folder), suite, methods)
    return Leaderboard(chosen, [*own, *read_references(chosen)])


def _ratios(entrant: Entrant) -> list[Floats]:
    return [np.array([trial.ratio for trial in task]) for task in entrant.trials]


def _yardsticks(entrant: Entrant) -> Floats:
    return np.array([trial.yardstick for task in entrant.trials for trial in task])


def _rounded(interval: Interval) -> Interval:
    return Interval(*map(rounded, interval))


def _keyed(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, "low", "high"), interval, strict=True))
