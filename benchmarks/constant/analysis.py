"""Figure 1 of the inverse paper, and the feasibility that Theorem 2 promises."""

from benchmarks.common.claims import Case, Claim, Rule
from benchmarks.common.findings import Findings, Study
from benchmarks.common.measures import ratio, share, where
from benchmarks.common.panels import ERROR, over_rounds
from benchmarks.common.text import answered, sphere, with_means
from benchmarks.common.theory import AGAINST_FORWARD, BOUNDED_ARMS, has_bounded_arms
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

MEASURE = "median ratio of `lp_phase`'s final relative error to that with the fixed constant"
VERTEX = "the program with the fixed constant returns the solver's own point, a vertex, and not the centre"
POINTS = {"lp_fixed_vertex": "a vertex", "lp_fixed": "the centre"}


def analyse(study: Study) -> Findings:
    results = [result for result in study.results if "lp_phase" in result.methods]
    feasibility = [result for result in study.results if "control_tight" in result.methods]
    shown = [_gain(result, fixed) for result in where(results, instance__p=2) for fixed in POINTS]
    others = [_gain(r, fixed) for r in results if r.axes["instance.p"] != 2 for fixed in POINTS]
    claims = [
        Claim(
            "inverse",
            "Figure 1",
            "On the ℓ2 sphere, the least constant beats the fixed one.",
            MEASURE,
            Rule.BELOW,
            AGAINST_FORWARD,
            shown,
            VERTEX,
        ),
        Claim(
            "inverse",
            "Section 5",
            "The least constant does better in practice, beyond the sphere of Figure 1.",
            MEASURE,
            Rule.BELOW,
            AGAINST_FORWARD,
            others,
            VERTEX,
            "The paper accepts any feasible point. A fixed constant leaves a large feasible set, so the "
            "choice matters: a solver stops at a corner of it, whereas `lp_fixed` returns its centre.",
        ),
        Claim(
            "inverse",
            "Theorem 2",
            "The LP with the fixed constant is feasible with probability 1 − δ.",
            "share of trials in which `lp_fixed` is infeasible; the limit is δ",
            Rule.AT_MOST,
            "the same program with a constant of 1 in place of 8",
            [_infeasible(result) for result in feasibility],
            BOUNDED_ARMS,
        ),
    ]
    plot = Plot("error", "rounds", ERROR, [over_rounds(sphere(result), result) for result in results])
    errors = with_means("Final relative error.", {sphere(result): result for result in results})
    headline = "lp_phase / lp_fixed", (shown or others)[-1].figure
    return Findings(headline, {"Error at the end of each phase.": plot}, [errors], claims)


def _gain(result: Result, fixed: str) -> Case:
    own, control = (ratio(result, "lp_phase", other) for other in (fixed, "forward"))
    name = f"{sphere(result)}, {POINTS[fixed]} {answered(result, 'lp_phase', fixed)}"
    return Case(name, own, 1, control, fixed == "lp_fixed_vertex")


def _infeasible(result: Result) -> Case:
    own, control = (
        share(result, method, lambda row: row["status"] == "infeasible")
        for method in ("lp_fixed", "control_tight")
    )
    return Case(sphere(result), own, result.axes["delta"], control, has_bounded_arms(result))
