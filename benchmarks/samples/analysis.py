"""Samples against the lower bound, δ and ε, and failure rates beside δ."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.common.claims import CORRECTED, FAILS, HASTY, HOLDS, Case, Claim, Rule
from benchmarks.common.findings import Findings, Headline, Study, Table
from benchmarks.common.headlines import against_strongest
from benchmarks.common.measures import Row, along, mean, median, ratio, share, values, where
from benchmarks.common.panels import POOLED, SAMPLES, against, panel, series
from benchmarks.common.rates import AXES, positions, rate_cases
from benchmarks.common.text import by_method, cell, interval, number, span
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report.plots import Plot

PAPER = ("rage_elimination", "rage_gaps", "coda")
# Those that stop by the anytime test, and by a likelihood ratio.
BETTING = ("anytime", "uniform", "exp4", "coda_anytime")
PEERS = ("track_and_stop", "top_two")
FOLKLORE = tuple(f"{name}_folklore" for name in PEERS)
PROVED = (*BETTING, *PEERS, *PAPER)
DRAWN = ("anytime", "uniform", "coda_anytime", "track_and_stop", "track_and_stop_folklore", "coda")
# The targets: `anytime` over the bound at the largest m, and `coda` over `coda_anytime`.
NEAR_BOUND, SAVING = 20, 10


def analyse(study: Study) -> Findings:
    stressed = [result for result in study.results if "control_hasty" in result.methods]
    instances = [r for r in study.results if "track_and_stop" in r.methods]
    instances.sort(key=lambda r: (r.axes["instance"] != "hard", r.axes["instance"], r.axes["noise"] or 0))
    gaussian = along(where(instances, instance="hard", noise=1), "instance.m")
    hard = where(study.results, instance="hard", noise=None, offline=None)
    sweeps = {
        axis: [r for r in along(hard, axis) if r.axes[axis]] for axis in ("instance.m", "delta", "epsilon")
    }
    panels = [
        replace(against("hard", positions(axis, sweep), sweep), x_label=AXES[axis][0])
        for axis, sweep in sweeps.items()
        if axis != "instance.m" and len(sweep) > 1
    ]
    on_hard = where(instances, instance="hard")
    overview = [
        panel(
            "",
            (series("pac", m, enumerate(median(r, m, "ratio") for r in group)) for m in DRAWN),
            (_name(r).replace("`", "") for r in group),
        )
        for group in (on_hard, instances[len(on_hard) :])
    ]
    trees = {_name(result): result for result in where(study.results, instance="digits_trees")}
    return Findings(
        ("anytime / lower bound, largest hard", median(gaussian[-1], "anytime", "ratio")),
        {
            "Samples over the lower bound.": Plot(
                "ratio", "instance", f"samples / bound ({POOLED})", overview
            ),
            "Samples against δ and ε.": Plot("samples", "", SAMPLES, panels),
        },
        [
            _table("Samples over the lower bound: medians.", instances, (*BETTING, *PEERS), _median),
            _table(
                "The same for the paper's algorithms, and the unproved thresholds.",
                instances,
                (*PAPER, *FOLKLORE),
                _median,
            ),
            _table(
                "Their means, which are what the lower bound is about.",
                instances,
                (*PROVED, *FOLKLORE),
                _mean,
            ),
            _targets(instances, gaussian[-1]),
            by_method("Samples to find a decision tree for the digits.", trees),
            _table(
                "Failure rates, to set beside δ. The claims page has those of the paper's algorithms.",
                stressed,
                (*BETTING, *PEERS, *FOLKLORE),
                lambda result, method: interval(_failures(result, method)),
            ),
        ],
        _claims(stressed, sweeps),
        _headlines(instances, gaussian),
    )


def _claims(stressed: list[Result], sweeps: dict[str, list[Result]]) -> list[Claim]:
    return [
        Claim(
            "pac",
            "Theorem 2.2",
            "No algorithm averages fewer than ρ·log(1/(2.4δ)) samples.",
            "mean ratio of the samples to that bound, at ε = 0 with unit Gaussian noise",
            Rule.AT_LEAST,
            HASTY,
            [
                Case(f"`{m}`, {_name(r)}", mean(r, m, "ratio"), 1, mean(r, "control_hasty", "ratio"))
                for r in where(stressed, noise=1)
                for m in PROVED
            ],
        ),
        Claim(
            "pac",
            "Theorems 3.2 and 3.3",
            "Contextual RAGE and CODA return a policy within ε of the best with probability 1 − δ.",
            "share of runs that end without such a policy; the limit is δ",
            Rule.AT_MOST,
            HASTY,
            [
                Case(f"`{m}`, {_name(r)}", _failures(r, m), r.axes["delta"], _failures(r, "control_hasty"))
                for m in PAPER
                for r in stressed
            ],
            CORRECTED,
        ),
        Claim(
            "pac",
            "Theorems 2.4, 3.2 and 3.3",
            "Their samples grow no faster than ρ·log(|Π|/δ)·log(1/max(ε, gap)).",
            "rate of the samples divided by that bound, on `hard`",
            Rule.AT_MOST,
            "`rage_elimination`'s samples multiplied by the axis",
            [case for method in PAPER for case in rate_cases(sweeps, method, _upper_bound, PAPER[0])],
            CORRECTED,
        ),
    ]


def _headlines(instances: list[Result], gaussian: list[Result]) -> list[Headline]:
    coda = f"{span(median(result, 'coda', 'ratio') for result in gaussian)} for the paper's CODA"
    # `anytime` and the unproved thresholds are compared only where both apply.
    listed = [result for result in instances if values(result, FOLKLORE[0])]
    what = "PAC samples over the lower bound, on the paper's hard instance with unit noise"
    return [
        against_strongest(what, gaussian, "anytime", "ratio", PROVED[1:], coda),
        against_strongest(
            "The same on all instances, each with its own noise", instances, "anytime", "ratio", PROVED[1:]
        ),
        against_strongest(
            "The same against methods that guarantee nothing", listed, "anytime", "ratio", FOLKLORE
        ),
    ]


def _targets(instances: list[Result], largest: Result) -> Table:
    def row(target: str, result: Result, figure: Interval | None, rule: Rule, limit: float) -> list[str]:
        outcome = {HOLDS: "met", FAILS: "**missed**"}.get(rule.judge(figure, limit), "not shown either way")
        return [target, _name(result), interval(figure), outcome]

    near = f"`anytime` takes at most {NEAR_BOUND} times the lower bound"
    peer = "`anytime` over `track_and_stop` is at most 1"
    saving = f"`coda` over `coda_anytime` is at least {SAVING}"
    rows = [row(near, largest, median(largest, "anytime", "ratio"), Rule.AT_MOST, NEAR_BOUND)]
    rows += [
        row(peer, r, figure, Rule.AT_MOST, 1) for r in instances if (figure := ratio(r, "anytime", PEERS[0]))
    ]
    rows += [
        row(saving, r, ratio(r, "coda", "coda_anytime"), Rule.AT_LEAST, SAVING)
        for r in where(instances, instance="hard")
    ]
    caption = "The project's targets. One is met or missed only if its whole interval says so."
    return Table(caption, ["Target", "Instance", "Median", "Outcome"], rows)


def _table(
    caption: str, results: list[Result], methods: Sequence[str], entry: Callable[[Result, str], str]
) -> Table:
    rows = [[_name(result), *(entry(result, method) for method in methods)] for result in results]
    return Table(caption, ["Instance", *(f"`{method}`" for method in methods)], rows)


def _median(result: Result, method: str) -> str:
    return cell(result, method, "ratio")


def _mean(result: Result, method: str) -> str:
    return number(found.value) if (found := mean(result, method, "ratio")) else "–"


def _name(result: Result) -> str:
    axes = result.axes
    settings = {
        "m": axes.get("instance.m"),
        "ε": axes["epsilon"],
        "noise": axes["noise"],
        "offline": axes["offline"],
    }
    return ", ".join([f"`{axes['instance']}`", *(f"{name} = {x:g}" for name, x in settings.items() if x)])


def _failures(result: Result, method: str) -> Interval | None:
    """A run that reached the sample cap counts as a failure."""
    return share(result, method, lambda row: not row.get("correct"))


def _upper_bound(axes: Row, row: Row) -> float:
    gap = max(axes["epsilon"], 2 * axes["instance.gap"] / axes["instance.m"])
    return row["rho"] * math.log(axes["instance.m"] / axes["delta"]) * math.log(1 / gap)
