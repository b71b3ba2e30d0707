"""Regret against the inverse error, for regret minimisers and a PAC algorithm."""

from itertools import cycle

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.measures import along, distinct, median, rows, share, values, where
from benchmarks.common.panels import ERROR, panel
from benchmarks.common.text import cell, learner
from ilb.bench.store.results import Result, spell
from ilb.bench.views.report.plots import Curve, Plot

METHODS = ("auto", "lp_unified", "mean_pull", "forward")
# Learners take the looks of methods that this study does not show.
LOOKS = (3, 4, 2, 7, 5, 6)


def analyse(study: Study) -> Findings:
    names = distinct(study.results, "demonstrator")
    sweeps = [along(where(study.results, demonstrator=name), "T") for name in names]
    panels = [
        panel(f"read by {m}", (_line(sweep, m, look) for sweep, look in zip(sweeps, cycle(LOOKS))))
        for m in METHODS
    ]
    longest = [sweep[-1] for sweep in sweeps]
    [rage] = where(longest, demonstrator="rage")
    cells = [
        [learner(r), spell(r.axes["T"]), cell(r, "forward", "regret"), *(cell(r, m) for m in METHODS)]
        for r in longest
    ]
    caption = "A line is a learner as its log grows, drawn where at least half of the logs got an estimate."
    return Findings(
        ("share of RAGE's logs that auto answers", share(rage, "auto", lambda row: row["status"] == "ok")),
        {caption: Plot("regret", "regret (median)", ERROR, panels)},
        [Table("The longest logs.", ["Learner", "T", "Regret", *(f"`{m}`" for m in METHODS)], cells)],
    )


def _line(sweep: list[Result], method: str, look: int) -> Curve:
    answered = [result for result in sweep if 2 * len(values(result, method)) >= len(rows(result, method))]
    points = ((median(result, method, "regret"), median(result, method)) for result in answered)
    return Curve(
        learner(sweep[0]), look, [(regret.value, error) for regret, error in points if regret and error]
    )
