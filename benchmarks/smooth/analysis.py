"""`smooth` against smoothed counts, linear methods and seeing the rewards."""

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.headlines import against_strongest
from benchmarks.common.measures import mean, median, share
from benchmarks.common.panels import POOLED, against
from benchmarks.common.text import by_method, cell, interval, learner, span
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

KEY = "rank_correlation"


def analyse(study: Study) -> Findings:
    columns = dict(sorted((_setting(result), result) for result in study.results))
    results = list(columns.values())
    own = [
        [
            name,
            interval(share(result, "smooth", lambda row: row["status"] == "ok")),
            interval(mean(result, "smooth", "rank_coverage")),
            cell(result, "smooth", "rank_interval_width"),
            interval(mean(result, "smooth", "top_regret")),
        ]
        for name, result in columns.items()
    ]
    panel = against("", range(len(results)), results, categories=columns)
    forward = span(median(result, "forward", KEY) for result in results)
    return Findings(
        (
            "smooth's rank correlation, worst setting",
            min(filter(None, (median(r, "smooth", KEY) for r in results)), default=None),
        ),
        {
            "Rank error, which is 1 minus the rank correlation.": Plot(
                "error", "log", f"rank error ({POOLED})", [panel]
            )
        },
        [
            by_method("Rank correlation with the true rewards.", columns, KEY),
            Table(
                "`smooth`'s answers, and its 90% intervals for the ranks.",
                ["Log", "Answered", "Coverage", "Width, in ranks", "Mean regret of the top arm"],
                own,
            ),
        ],
        readme=[
            against_strongest(
                "Rank correlation where rewards are not linear, 2,000 rounds",
                results,
                "smooth",
                KEY,
                beside=f"{forward} with the rewards in hand",
            )
        ],
    )


def _setting(result: Result) -> str:
    sparing = ", sparing" * (result.axes["demonstrator.scale"] < 1)
    return f"{learner(result)}{sparing}, ℓ = {result.axes['instance.length_scale']:g}"
