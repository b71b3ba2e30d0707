"""Sensitivity to κ, δ, d, T and noise, with the fitted rates beside the theorems'."""

import math
from dataclasses import replace

from benchmarks.common.claims import Case, Claim, Rule
from benchmarks.common.course import BOUND_RATE, Course, rates_table
from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.measures import along, distinct, exact, exponent, paired, slope, values, where
from benchmarks.common.panels import ERROR, POOLED, against, against_axis
from benchmarks.common.text import cell, interval, learner
from benchmarks.common.theory import allowed_factor
from benchmarks.parts.misled import EXCESS
from benchmarks.parts.stale import READ
from ilb.bench.store.results import Result, spell
from ilb.bench.store.statistics import Interval, bootstrap
from ilb.bench.views.report.plots import Curve, Panel, Plot

AXES = {"kappa": "κ", "delta": "log₁₀(1/δ)", "d": "d", "noise": "noise"}
METHODS = ("auto", "lp_unified", "mean_pull", "forward")
FACTOR = "max_over_bound"
# The look of no method in this study.
THEOREM = 9


def analyse(study: Study) -> Findings:
    plots, rates, kappas, factors, longer = {}, [], [], [], {}
    for name in reversed(distinct(study.results, "demonstrator")):
        own, panels = where(study.results, demonstrator=name), []
        for axis, label in AXES.items():
            sweep = along(own, axis)
            if len(sweep) < 2:
                continue
            panels.append(replace(against(learner(own[0]), _positions(sweep, axis), sweep), x_label=label))
            if axis == "kappa":
                kappas += [_kappa_term(sweep[0], result) for result in sweep[1:]]
                sweep = [result for result in sweep if result.axes[axis]]
            xs = _positions(sweep, axis)
            rates.append([learner(own[0]), label, *(interval(slope(xs, sweep, m)) for m in METHODS)])
            if axis in ("delta", "d"):
                factors.append(_factor(f"{learner(own[0])}, in {label}", xs, sweep, "top_arm"))
        plots[f"Error under {learner(own[0])}."] = Plot(name, "", ERROR, panels)
        for d in sorted(distinct(own, "d")):
            if len(sweep := along(where(own, d=d), "T")) > 1:
                longer[f"{learner(own[0])}, d = {d}, {sweep[0].axes['instance.arms']:,} arms"] = sweep
    courses = {name: Course.of_sweep(sweep) for name, sweep in longer.items()}
    plots["Error against T. The theorems' rate starts from `lp_unified`'s first point."] = Plot(
        "rates", "T", ERROR, [_with_theorem(*item, None, BOUND_RATE) for item in longer.items()]
    )
    plots["The factor against T, with the theorems' rate."] = Plot(
        "factor",
        "T",
        f"error / bound ({POOLED})",
        [_with_theorem(*item, FACTOR, 0) for item in longer.items()],
    )
    errors = [
        [name, spell(result.axes["T"]), *(cell(result, method) for method in METHODS)]
        for name, sweep in longer.items()
        for result in sweep
    ]
    claims = [
        _in_rounds(longer, "phased_elimination", "Under Phased Elimination"),
        _in_rounds(longer, "linucb", "Under LinUCB"),
        _matches(
            "The LP's error matches the lower bound up to the stated factors in d and log(1/δ).",
            "`top_arm`, which uses only the most pulled arm",
            factors,
            remark="These factors grow so fast that an estimator that ignores most pulls stays within them.",
        ),
        Claim(
            "inverse",
            "Theorem 7",
            "Knowing the best reward only to within κ costs at most √d·κ.",
            "median rise in `lp_unified`'s largest reward error over that at κ = 0, in units of √d·κ",
            Rule.AT_MOST,
            f"the same estimator, told a best reward that is too high by a further {EXCESS}√d·κ",
            kappas,
        ),
    ]
    names = [f"`{method}`" for method in METHODS]
    return Findings(
        ("rate in T of auto, LinUCB", [*courses.values()][-1].rate("auto") if courses else None),
        plots,
        [
            rates_table("Rates of the relative error in T.", courses, METHODS),
            Table("The relative errors behind them.", ["Logs", "T", *names], errors),
            Table("Rates of the relative error on the other axes.", ["Learner", "Axis", *names], rates),
        ],
        claims,
    )


def _positions(sweep: list[Result], axis: str) -> list[float]:
    return [-math.log10(result.axes[axis]) if axis == "delta" else result.axes[axis] for result in sweep]


def _factor(name: str, xs: list[float], sweep: list[Result], control: str, inside: bool = True) -> Case:
    allowed = exponent(xs, [allowed_factor(result.axes) for result in sweep])
    return Case(
        name, slope(xs, sweep, "lp_unified", FACTOR), allowed, slope(xs, sweep, control, FACTOR), inside
    )


def _matches(statement: str, control: str, cases: list[Case], condition: str = "", remark: str = "") -> Claim:
    measure = "rate of `lp_unified`'s factor; the limit is the rate of the theorems' factor"
    return Claim(
        "inverse", "Theorems 2 to 7", statement, measure, Rule.AT_MOST, control, cases, condition, remark
    )


def _in_rounds(sweeps: dict[str, list[Result]], demonstrator: str, under: str) -> Claim:
    cases = []
    for name, sweep in sweeps.items():
        if sweep[0].axes["demonstrator"] == demonstrator:
            saturated = Course.of_sweep(sweep).saturated
            label = name + " (saturated)" * saturated
            cases.append(_factor(label, _positions(sweep, "T"), sweep, "control_stale", not saturated))
    return _matches(
        f"{under}, the LP's error matches the lower bound up to log T.",
        f"the same LP on the first {READ:,} rounds alone",
        cases,
        "the instance has not saturated",
        "The theorems hide a constant, so a factor that grows too fast over these T could still level off.",
    )


def _with_theorem(name: str, sweep: list[Result], key: str | None, bound_rate: float) -> Panel:
    title = name + " (saturated)" * Course.of_sweep(sweep).saturated
    panel = against_axis(title, sweep, "T", key)
    allowed = {r.axes["T"]: allowed_factor(r.axes) * r.axes["T"] ** bound_rate for r in sweep}
    anchors = (line.points[0] for line in panel.series if line.label == "lp_unified")
    lines = [
        Curve(
            "the theorems' rate",
            THEOREM,
            [(t, exact(y.value * at / allowed[x])) for t, at in allowed.items()],
        )
        for x, y in anchors
    ]
    return replace(panel, series=[*panel.series, *lines])


def _kappa_term(base: Result, result: Result) -> Case:
    unit = math.sqrt(result.axes["d"]) * (result.axes["kappa"] - base.axes["kappa"])

    def rise(method: str) -> Interval | None:
        errors = paired([values(each, method, "max_reward_error") for each in (base, result)])
        return bootstrap((errors[:, 1] - errors[:, 0]) / unit)

    name = f"{learner(result)}, κ = {result.axes['kappa']:g}"
    return Case(name, rise("lp_unified"), 1, rise("control_misled"))
