"""Figure 2 (g, h) of the inverse paper."""

from pathlib import Path

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.headlines import against_strongest, with_rewards
from benchmarks.common.measures import median
from benchmarks.common.panels import ERROR, over_rounds
from benchmarks.common.text import with_means
from benchmarks.common.theory import beats_baseline, fallbacks
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

PAPERS_WAY = "users and items are sampled and the factors are not normalised, as in the paper"


def analyse(study: Study) -> Findings:
    results = sorted(study.results, key=_name)
    sets = {_name(result): result for result in results if not _as_in_paper(result)}
    raw = {f"{_name(result)}, the paper's way": result for result in results if _as_in_paper(result)}
    plot = Plot("error", "rounds", ERROR, [over_rounds(name, result) for name, result in sets.items()])
    sources = {name: study.replay(result).source for name, result in sets.items()}
    sizes = [
        [name, f"{len(source.users):,}", f"{len(source.arms):,}", f"`{source.sha256[:12]}`"]
        for name, source in sources.items()
    ]
    errors = [error for result in sets.values() if (error := median(result, "auto"))]
    return Findings(
        ("error of auto, worst normalised set", max(errors, default=None)),
        {"Error at the end of each phase.": plot},
        [
            Table("What was factorised.", ["Set", "Users", "Items", "SHA-256 of the file"], sizes),
            with_means("Final relative error.", sets | raw),
            fallbacks(sets | raw),
        ],
        beats_baseline("Figure 2, g and h", "on real ratings", raw | sets, PAPERS_WAY, _as_in_paper),
        [
            against_strongest(what, own.values(), "auto", beside=with_rewards(own.values()))
            for what, own in (
                ("The same on two small sets of real ratings, normalised", sets),
                ("The same ratings, prepared the paper's way", raw),
            )
        ],
    )


def _as_in_paper(result: Result) -> bool:
    return not result.axes["instance.normalize"]


def _name(result: Result) -> str:
    return Path(result.axes["instance.path"]).name.partition(".")[0]
