"""The PAC paper's bounds for the class of all policies, and for linear policies."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.common.claims import CORRECTED, HASTY, Case, Claim, Rule
from benchmarks.common.findings import Findings, Study
from benchmarks.common.measures import Row, along, mean, values, where
from benchmarks.common.panels import POOLED, panel, series
from benchmarks.common.rates import AXES, Bound, over_bound, positions, rate_cases
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval, bootstrap
from ilb.bench.views.report.plots import Plot

MULTIPLIED = "the same samples multiplied by the axis"
STOPPERS = ("anytime", "coda")
# The proof of Theorem 2.9 takes a lead of 8ε, and ends at (A − 1)·C/(5·8²·ε²).
PROOF_LEAD = 8
Sweeps = dict[str, list[Result]]


def analyse(study: Study) -> Findings:
    proof = where(study.results, instance="one_good_action", instance__lead=PROOF_LEAD)
    good = [r for r in where(study.results, instance="one_good_action") if r not in proof]
    trivial = {axis: along(good, axis) for axis in ("instance.contexts", "instance.actions", "epsilon")}
    linear = where(study.results, instance="linear")
    agnostic = {axis: along(linear, axis) for axis in ("instance.actions", "epsilon", "delta")}
    tested: dict[str, tuple[Sweeps, str, Bound]] = {
        "Corollary 2.8": (trivial, "coda", _trivial_bound),
        "Corollary 2.11": (agnostic, "coda", _agnostic_bound),
        "Theorem 2.14": (agnostic | {"d": along(linear, "d")}, "rage_elimination_linear", _realisable_bound),
    }

    def upper(source: str, statement: str, remark: str = "") -> Claim:
        measure, cases = "rate of the samples divided by that bound", rate_cases(*tested[source])
        return Claim("pac", source, statement, measure, Rule.AT_MOST, MULTIPLIED, cases, CORRECTED, remark)

    by_context = [case for r in where(study.results, instance="trivial") for case in _by_context(study, r)]
    claims = [
        upper(
            "Corollary 2.8",
            "For the class of all policies, the samples grow no faster than "
            "min(A/ε², max_c Σ Δ⁻²/ν)·(C·log A + log(1/δ))·log(1/max(ε, gap)).",
        ),
        Claim(
            "pac",
            "Theorem 2.9",
            "For that class, no algorithm averages fewer than max_c (Σ Δ⁻²/ν)·log(1/(2.4δ)) samples.",
            "mean ratio of the samples to that bound, on `trivial` at ε = 0",
            Rule.AT_LEAST,
            HASTY,
            by_context,
        ),
        Claim(
            "pac",
            "Theorem 2.9",
            "On some instance, every algorithm averages at least A·C/ε² samples.",
            "mean samples on the proof's instance; the limit is the proof's own bound, (A − 1)·C/(320ε²)",
            Rule.AT_LEAST,
            HASTY,
            [_minimax(result, method) for result in proof for method in STOPPERS],
            "the bound has the constant of its proof",
            "As printed, with no constant, it is not testable: no run refutes a supremum over instances.",
        ),
        upper(
            "Corollary 2.11",
            "For linear policies and any rewards, the samples grow no faster than "
            "ρ·(d·log(1/ε) + log(1/δ))·log(1/max(ε, gap)).",
            "The growth in d is not tested: it comes from a cover of about ε⁻ᵈ policies, and the study's "
            "has 200. The last factor is taken as log(1/ε), which is no smaller.",
        ),
        upper(
            "Theorem 2.14",
            "With linear rewards, the samples grow no faster than "
            "ρ_lin·(min(d·log(1/ε), log|Π|) + log(1/δ))·log(1/max(ε, gap)).",
            "The last factor is taken as log(1/ε), which is no smaller.",
        ),
    ]
    plots = {
        f"Samples over the bound of {source}.": _plot(source, *parts) for source, parts in tested.items()
    }
    headline = by_context[0].figure if by_context else None
    return Findings(("anytime / bound of Theorem 2.9", headline), plots, claims=claims)


def sum_of_hardest_context(replay: Any) -> float:
    """The largest Σ Δ⁻²/ν, with the sum over a context's worse actions."""
    means, mass = replay.instance.means, replay.instance.context_probabilities
    gaps = np.sort(means.max(axis=1, keepdims=True) - means, axis=1)[:, 1:]
    return float(((gaps**-2).sum(axis=1) / mass).max())


def _by_context(study: Study, result: Result) -> list[Case]:
    sums, nats = study.each_trial(result, sum_of_hardest_context), -math.log(2.4 * result.axes["delta"])

    def figure(method: str) -> Interval | None:
        return bootstrap([n / (sums[trial] * nats) for trial, n in values(result, method).items()], np.mean)

    return [Case(f"`{method}`", figure(method), 1, figure("control_hasty")) for method in STOPPERS]


def _minimax(result: Result, method: str) -> Case:
    contexts, actions, epsilon = (
        result.axes[n] for n in ("instance.contexts", "instance.actions", "epsilon")
    )
    bound = (actions - 1) * contexts / (5 * (PROOF_LEAD * epsilon) ** 2)
    return Case(f"`{method}`", mean(result, method), bound, mean(result, "control_hasty"))


def _trivial_bound(axes: Row, row: Row) -> float:
    contexts, actions, epsilon = (axes[n] for n in ("instance.contexts", "instance.actions", "epsilon"))
    lead = axes["instance.lead"] * epsilon
    complexity = min(actions / epsilon**2, contexts * (actions - 1) / lead**2)
    nats = contexts * math.log(actions) - math.log(axes["delta"])
    return complexity * nats * -math.log(max(epsilon, lead / contexts))


def _cover(axes: Row) -> float:
    """The log of the size of an ε-cover. The instance's own d is 3."""
    return (axes["d"] or 3) * -math.log(axes["epsilon"])


def _agnostic_bound(axes: Row, row: Row) -> float:
    return row["rho"] * (_cover(axes) - math.log(axes["delta"])) * -math.log(axes["epsilon"])


def _realisable_bound(axes: Row, row: Row) -> float:
    nats = min(_cover(axes), math.log(axes["instance.directions"])) - math.log(axes["delta"])
    return row["rho_lin"] * nats * -math.log(axes["epsilon"])


def _plot(source: str, sweeps: Sweeps, method: str, bound: Bound) -> Plot:
    panels = []
    for axis, sweep in sweeps.items():
        figures = (bootstrap(list(over_bound(result, method, bound).values())) for result in sweep)
        line = series("pac", method, zip(positions(axis, sweep), figures, strict=True))
        panels += [replace(panel("", [line]), x_label=AXES[axis][0])] * (len(sweep) > 1)
    name = source.lower().replace(" ", "_").replace(".", "_")
    return Plot(name, "", f"samples / bound ({POOLED})", panels)
