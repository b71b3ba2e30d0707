"""The simple regret that a fixed number of samples leaves."""

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.headlines import against_strongest
from benchmarks.common.measures import along, distinct, mean, share, where
from benchmarks.common.panels import panel, series
from benchmarks.common.text import interval
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot


def analyse(study: Study) -> Findings:
    instances = distinct(study.results, "instance")
    sweeps = {name: along(where(study.results, instance=name), "budget") for name in instances}
    results = [result for sweep in sweeps.values() for result in sweep]
    methods = list(results[0].methods)
    header = ["Instance", *(f"`{method}`" for method in methods)]
    panels = [
        panel(name, (series("pac", m, ((r.axes["budget"], mean(r, m)) for r in sweep)) for m in methods))
        for name, sweep in sweeps.items()
    ]
    regrets = [[_name(r), *(interval(mean(r, m)) for m in methods)] for r in results]
    wrong = [
        [_name(r), *(interval(share(r, m, lambda row: not row.get("correct"))) for m in methods)]
        for r in results
    ]
    return Findings(
        ("anytime's simple regret, first setting", mean(results[0], "anytime")),
        {"Simple regret by budget.": Plot("regret", "budget", "simple regret (mean, 95% interval)", panels)},
        [
            Table("Mean simple regret.", header, regrets),
            Table("The share of trials that miss the best policy.", header, wrong),
        ],
        readme=[against_strongest("Mean simple regret with a fixed budget", results, "anytime")],
    )


def _name(result: Result) -> str:
    return f"`{result.axes['instance']}`, {result.axes['budget']:,} samples"
