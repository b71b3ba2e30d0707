"""Regret against the inverse error, for regret minimisers and a PAC algorithm."""

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.measures import along, distinct, median, where
from benchmarks.common.panels import ERROR, panel
from benchmarks.common.text import cell, learner
from ilb.bench.report.plots import Plot, Series
from ilb.bench.results import Result, spell

METHODS = ("auto", "lp_unified", "forward")


def analyse(study: Study) -> Findings:
    names = distinct(study.results, "demonstrator")
    sweeps = [along(where(study.results, demonstrator=name), "T") for name in names]
    panels = [panel(f"read by {m}", (_line(sweep, m, i) for i, sweep in enumerate(sweeps))) for m in METHODS]
    longest = [sweep[-1] for sweep in sweeps]
    rows = [
        [learner(r), spell(r.axes["T"]), cell(r, "forward", "regret"), *(cell(r, m) for m in METHODS)]
        for r in longest
    ]
    caption = "Each line is a learner, and its points are logs of growing length."
    return Findings(
        ("error of auto on RAGE", median(where(longest, demonstrator="rage")[0], "auto")),
        {caption: Plot("regret", "regret (median)", ERROR, panels)},
        [Table("The longest logs.", ["Learner", "T", "Regret", *(f"`{m}`" for m in METHODS)], rows)],
    )


def _line(sweep: list[Result], method: str, look: int) -> Series:
    points = ((median(result, method, "regret"), median(result, method)) for result in sweep)
    return Series(
        learner(sweep[0]), look, [(regret.value, error) for regret, error in points if regret and error]
    )
