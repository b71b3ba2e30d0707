"""`anytime` against a fixed A/B/n test, and the failure rate of an experiment on untidy files."""

from joblib import Parallel, delayed

from benchmarks.clicks import runs
from benchmarks.common.findings import Findings, Headline, Study, Table
from benchmarks.common.measures import ratio, rows, share, share_of
from benchmarks.common.panels import SAMPLES, against
from benchmarks.common.text import cell, interval, number, span
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import bootstrap
from ilb.bench.views.report.plots import Plot

# For each trial of the study. Revenue is slow to play, and a small failure rate needs many runs.
REVENUE_RUNS, UNTIDY_RUNS = 0.2, 2


def analyse(study: Study) -> Findings:
    results = sorted(study.results, key=lambda result: result.axes["instance.others"])
    trials = len(rows(results[0], "anytime"))
    parallel = Parallel(-1 if trials > 1 else 1)
    clicks = [
        [
            f"clicks, {_name(r)}",
            *(cell(r, method) for method in ("abn", "anytime")),
            interval(ratio(r, "anytime", "abn")),
            interval(share(r, "anytime", lambda row: not row.get("correct"))),
        ]
        for r in results
    ]
    revenue = []
    for result in results:
        rates, seeds = _rates(result), range(max(round(REVENUE_RUNS * trials), 1))
        found, size = (
            parallel(delayed(runs.on_revenue)(rates, seed) for seed in seeds),
            runs.fixed_size(rates),
        )
        samples = [interval(bootstrap([status.samples / unit for status in found])) for unit in (1, size)]
        wrong = share_of(status.leader != 0 for status in found)
        revenue.append([f"revenue, {_name(result)}", number(size), *samples, interval(wrong)])
    errors = parallel(delayed(runs.errs_on_untidy_files)(seed) for seed in range(UNTIDY_RUNS * trials))
    ratios = [ratio(result, "anytime", "abn") for result in results]
    panel = against("", range(len(results)), results, "samples", map(_name, results))
    return Findings(
        ("anytime / A/B/n test, four arms", ratios[0]),
        {"Users needed at click rates.": Plot("samples", "rates", SAMPLES, [panel])},
        [
            Table(
                "Users needed, and how often `anytime` named a worse action.",
                ["Rewards", "A/B/n test", "`anytime`", "Ratio", "Failure rate"],
                clicks + revenue,
            ),
            Table(
                "False certificates on sorted, late and repeated files.",
                ["Runs", "False", "Rate", "δ"],
                [[f"{len(errors):,}", str(sum(errors)), interval(share_of(errors)), number(runs.DELTA)]],
            ),
        ],
        readme=[
            Headline(
                "Users for a certificate at click rates, over the rival's",
                span(ratios),
                "1 for a fixed A/B/n test, which is told the true gap",
                f"{sum(found.value < 1 for found in ratios if found)} of {len(ratios)}",
            )
        ],
    )


def _rates(result: Result) -> list[float]:
    best, rate, rivals, low, others = (
        result.axes[f"instance.{key}"] for key in ("best", "rate", "rivals", "low", "others")
    )
    return [best] + [rate] * rivals + [low] * others


def _name(result: Result) -> str:
    rates = _rates(result)
    return ", ".join(f"{rates.count(rate)} at {rate:.1%}" for rate in dict.fromkeys(rates))
