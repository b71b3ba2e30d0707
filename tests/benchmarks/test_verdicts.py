import numpy as np
import pytest

import ilb
from benchmarks.common.claims import (
    CONDITIONAL,
    FAILS,
    HOLDS,
    INCONCLUSIVE,
    RARE,
    UNTESTABLE,
    Case,
    Claim,
    Rule,
)
from benchmarks.common.course import Course
from benchmarks.common.findings import Study
from benchmarks.common.headlines import against_strongest, strongest
from benchmarks.common.measures import slope_of
from benchmarks.common.text import cell, interval
from benchmarks.realisable.analysis import trivial_bounds
from ilb import AllPolicies, PacInstance
from ilb.bench.store.statistics import Interval, binomial, bootstrap

UNDER, ACROSS, OVER = Interval(0.5, 0.4, 0.6), Interval(0.9, 0.8, 1.1), Interval(2, 1.5, 3)


@pytest.mark.parametrize(
    ("rule", "outcomes"),
    [
        (Rule.BELOW, [HOLDS, INCONCLUSIVE, FAILS, FAILS]),
        (Rule.AT_MOST, [HOLDS, INCONCLUSIVE, FAILS, HOLDS]),
        (Rule.AT_LEAST, [FAILS, INCONCLUSIVE, HOLDS, HOLDS]),
        (Rule.EQUAL, [FAILS, INCONCLUSIVE, FAILS, HOLDS]),
    ],
)
def test_a_rule_needs_the_whole_interval(rule, outcomes):
    assert [rule.judge(figure, 1) for figure in (UNDER, ACROSS, OVER, Interval(1, 1, 1))] == outcomes
    assert rule.judge(None, 1) == INCONCLUSIVE


def test_fewer_trials_never_make_a_claim_hold():
    assert [Rule.AT_MOST.judge(binomial(0, n), 0.01) for n in (367, 368)] == [INCONCLUSIVE, HOLDS]
    assert [Rule.NEVER.judge(binomial(0, n), RARE) for n in (3, 40)] == [INCONCLUSIVE, HOLDS]
    assert Rule.NEVER.judge(binomial(1, 1000), RARE) == FAILS
    assert [Rule.BELOW.judge(bootstrap([0.5] * n), 1) for n in (1, 2, 20)] == [INCONCLUSIVE] * 2 + [HOLDS]


@pytest.mark.parametrize(
    ("inside", "outside", "condition", "verdict"),
    [
        ([UNDER, UNDER], [], "", HOLDS),
        ([UNDER, ACROSS], [], "", INCONCLUSIVE),
        ([OVER, ACROSS], [], "", FAILS),
        ([UNDER], [UNDER], "bounded", HOLDS),
        ([UNDER], [OVER], "bounded", CONDITIONAL),
        ([UNDER], [ACROSS], "bounded", CONDITIONAL),
        ([UNDER], [], "corrected", CONDITIONAL),
        ([UNDER, OVER], [UNDER], "bounded", FAILS),
        ([], [OVER], "bounded", INCONCLUSIVE),
    ],
)
def test_the_verdict_follows_from_the_cases(inside, outside, condition, verdict):
    cases = [Case("", f, 1, OVER) for f in inside] + [Case("", f, 1, OVER, False) for f in outside]
    assert Claim("pac", "", "", "", Rule.BELOW, "a control", cases, condition).verdict == verdict


@pytest.mark.parametrize(
    ("figure", "name", "controls", "verdict"),
    [
        (UNDER, "a control", [UNDER], UNTESTABLE),
        (UNDER, "", [None], UNTESTABLE),
        (UNDER, "a control", [ACROSS], INCONCLUSIVE),
        (UNDER, "a control", [None], INCONCLUSIVE),
        (UNDER, "a control", [OVER, UNDER], INCONCLUSIVE),
        (OVER, "a control", [UNDER], FAILS),
    ],
)
def test_a_pass_counts_only_if_the_control_fails(figure, name, controls, verdict):
    cases = [Case("", figure, 1, control) for control in controls]
    assert Claim("pac", "", "", "", Rule.BELOW, name, cases).verdict == verdict


def test_a_slope_is_paired_by_trial():
    xs, levels = [10, 100, 1000], np.random.default_rng(0).lognormal(size=30)
    columns = [dict(enumerate(levels * x**-0.5)) for x in xs]
    # An unpaired fit would be thrown by the trial that one column lacks, and have a wide interval.
    del columns[1][int(levels.argmax())]
    assert slope_of(xs, columns) == pytest.approx((-0.5, -0.5, -0.5))
    assert slope_of(xs, [{}, *columns[1:]]) is None


def test_the_trivial_bound_on_two_actions():
    # ρ = 4/Δ², against 2/Δ² for the worse action alone.
    instance = PacInstance([1.0], [[0.7, 0.4]], AllPolicies(1, 2))
    assert trivial_bounds(instance) == pytest.approx({"worse": 2, "all": 1, "unweighted": 1}, rel=1e-3)


def test_figures_have_three_digits():
    assert interval(Interval(0.012345, -0.0, 12345.0)) == "0.0123 [0, 12,300]"
    assert interval(Interval(2, 2, 2)) == "2"


def test_a_headline_names_the_best_rival_even_where_it_wins_and_counts_refusals(tmp_path):
    methods = "methods=[top_arm,guha_every,mean_pull,guo,forward]"
    run = ilb.run(
        [methods, "d=3", "phases=1,6", "trials=3", "n_jobs=1", f"output={tmp_path}"], True, views=False
    )
    short, long = results = sorted(Study(run).results, key=lambda result: result.axes["phases"])
    # After one phase `guha_every` has no answer, and `forward` is never a rival.
    assert strongest(short, ["guha_every"]) is None
    assert strongest(long) == "guha_every"
    lost = against_strongest("", [long], "top_arm")
    assert lost.leads == "0 of 1"
    assert lost.rival.endswith("for `guha_every` (also sees phases, eliminated); 3 of 3 answered")
    assert against_strongest("", results, "guha_every").ours.endswith("; 3 of 6 answered")
    assert cell(short, "guha_every") == "– (0 of 3)"


@pytest.mark.parametrize(("widths", "saturated"), [((1, 0.5, 0.25), False), ((1, 0.1, 0.09), True)])
def test_an_instance_is_saturated_once_the_width_stops_falling(widths, saturated):
    rows = [{0: {"diagnostics.width": width, "relative_error": 2.0**-k}} for k, width in enumerate(widths)]
    course = Course([1, 16, 256], {"forward": rows})
    assert (course.saturated, course.rate("forward").value) == (saturated, -0.25)
