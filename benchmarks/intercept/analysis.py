"""Appendix B of the inverse paper: shifting all rewards, and estimating with no knowledge of μ."""

import numpy as np

from benchmarks.common.claims import Case, Claim, Rule
from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.measures import along, distinct, median, paired, share, values, where
from benchmarks.common.panels import POOLED, against
from benchmarks.common.text import cell, interval, learner
from ilb.bench.report.plots import Plot
from ilb.bench.results import Result
from ilb.bench.statistics import binomial, bootstrap

BLIND = "auto_without_mu"


def analyse(study: Study) -> Findings:
    names = distinct(study.results, "demonstrator")[::-1]
    groups = {name: sorted(where(study.results, demonstrator=name), key=_kind) for name in names}
    shifts, same = [], []
    for own in groups.values():
        for free in (False, True):
            sweep = along(where(own, demonstrator__free_intercept=free), "instance.intercept")
            if len(sweep) > 1:
                regrets = paired([values(result, BLIND, "regret") for result in (sweep[0], sweep[-1])])
                # Rounded, since the shift changes the last bits of the gaps.
                change = np.round(regrets[:, 1] / regrets[:, 0] - 1, 9)
                label = f"{learner(own[0])}, intercept {'free' if free else 'penalised'}"
                shifts.append(Case(label, bootstrap(change, np.mean), 0, free))
                same.append([label, interval(binomial(int(np.sum(change == 0)), len(change)))])
    results = [result for own in groups.values() for result in own]
    claims = [
        Claim(
            "inverse",
            "Appendix B",
            "Shifting the intercept leaves the distribution of the pulls unchanged.",
            "mean relative change in regret when only the intercept changes",
            Rule.EQUAL,
            shifts,
            "the learner does not penalise the intercept, which the printed algorithms do",
        ),
        Claim(
            "inverse",
            "Section 1",
            "The unified estimator works for any set of arms.",
            "share of logs on which `lp_unified` says more than that all arms are equal; the limit is 1 − δ",
            Rule.AT_LEAST,
            [_answers(result) for result in where(results, demonstrator__free_intercept=False)],
            "no θ pays all pulled arms the same, as an intercept or one-hot arms allow",
        ),
    ]
    recovered = [
        [learner(r), _label(r), cell(r, BLIND, "rank_correlation"), cell(r, BLIND), cell(r, "auto")]
        for r in results
    ]
    header = [
        "Learner",
        "Intercept",
        "Rank correlation without μ",
        "Error without μ",
        "Error with two rewards",
    ]
    return Findings(
        ("rank correlation without mu", median(results[-1], BLIND, "rank_correlation")),
        tables=[
            Table(
                "What `auto` recovers. A dash is an answer that is only a ranking, or none.",
                header,
                recovered,
            ),
            Table(
                "Pairs of runs that the shift did not change.", ["Learner", "Share with equal regret"], same
            ),
        ],
        plots={"The order of the arms survives without μ.": _plot(list(groups.values()))},
        claims=claims,
    )


def _kind(result: Result) -> tuple[bool, bool, float]:
    intercept = result.axes["instance.intercept"]
    return intercept is not None, result.axes["demonstrator.free_intercept"], intercept or 0


def _label(result: Result) -> str:
    present, free, intercept = _kind(result)
    return f"{intercept:g}, {'free' if free else 'penalised'}" if present else "none"


def _answers(result: Result) -> Case:
    answered = share(result, "lp_unified", lambda row: row["status"] == "ok")
    name = f"{learner(result)}, intercept {_label(result).partition(',')[0]}"
    return Case(name, answered, 1 - result.axes["delta"], not _kind(result)[0])


def _plot(groups: list[list[Result]]) -> Plot:
    panels = [
        against(learner(own[0]), range(len(own)), own, "rank_correlation", map(_label, own)) for own in groups
    ]
    return Plot("ranking", "intercept", f"rank correlation ({POOLED})", panels)
