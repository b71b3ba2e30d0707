from itertools import pairwise

import numpy as np
import pytest
from matplotlib import rc_context
from scipy import stats

from ilb.bench.store.results import Result
from ilb.bench.store.statistics import Interval, binomial, bootstrap
from ilb.bench.store.store import Entry
from ilb.bench.store.sweeps import sweeps
from ilb.bench.views.report.draw import _column
from ilb.bench.views.report.plots import Curve, Panel, Plot, configuration_plot
from ilb.bench.views.report.table import measures, text_table
from ilb.bench.views.report.words import verdict
from ilb.bench.views.summary import latex
from ilb.bench.views.trials import trials_csv


def result(errors, **axes):
    axes = {"task": "inverse", "instance": "sphere", "demonstrator": "linucb", "d": 2} | axes
    entries = []
    for method, values in errors.items():
        for trial, value in enumerate(values):
            row = (
                {"status": "infeasible", "reason": value}
                if isinstance(value, str)
                else {"status": "ok", "relative_error": value}
            )
            entries.append(Entry(axes, method, trial, "", [row | {"rounds": 9}], {}, {}))
    return Result.of(entries)


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    reference = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap(values, np.mean) == pytest.approx((values.mean(), *reference), rel=0.02)
    for events in (0, 7, 50):
        assert binomial(events, 50)[1:] == pytest.approx(tuple(stats.binomtest(events, 50).proportion_ci()))


def test_ratios_and_differences_are_paired_by_trial():
    made = result({"guha": [1.0, 10.0, 100.0, "none"], "mine": [2.0, 5.0, 10.0, 1.0]})
    mine, guha = made.methods["mine"], made.methods["guha"]
    assert made.ratio(mine, "guha").value == 0.5
    assert made.difference(mine, guha).value == -5
    assert made.ratio(mine, "top_arm") == "top_arm was not run"


def test_a_method_cannot_win_by_failing_its_hard_trials_or_by_seeing_rewards():
    made = result(
        {"lucky": [0.01, "no", "no"], "steady": [0.3, 0.4, 0.5], "forward": [0.001] * 3, "ranker": [None] * 3}
    )
    assert made.best.name == "steady"
    assert made.methods["lucky"].counts["infeasible"] == 2
    assert made.methods["ranker"].counts["unscored"] == 3


def test_text_stays_text_in_the_terminal_and_the_csv():
    made = result({"=evil": ["\x1b[2J", "@cmd"]})
    assert "\x1b" not in text_table([made])
    assert ",'=evil,True,infeasible,'@cmd," in trials_csv([made])


def test_a_sweep_holds_the_other_axes_still():
    made = [result({"m": [1.0]}, d=d, kappa=kappa) for d, kappa in ((2, 0.0), (16, 0.0), (4, 0.0), (2, 0.5))]
    found = sweeps(made)
    assert [[r.axes["d"] for r in group] for group in found["d"]] == [[2, 4, 16]]
    assert [[r.axes["kappa"] for r in group] for group in found["kappa"]] == [[0.0, 0.5]]


def test_an_algorithm_cannot_win_by_being_wrong():
    axes = {"task": "pac", "instance": "hard", "delta": 0.1}
    made = Result.of(
        [
            Entry(
                axes,
                name,
                trial,
                "",
                [{"status": "ok", "samples": samples, "correct": trial >= wrong}],
                {},
                {},
            )
            for name, samples, wrong in (("hasty", 10, 10), ("careful", 1000, 3))
            for trial in range(20)
        ]
    )
    assert made.best.name == "careful"
    assert "significantly above δ" in text_table([made])


def test_a_tie_is_a_tie_and_few_trials_claim_nothing():
    tied = text_table([result({"one": [0.1] * 8, "other": [0.1] * 8, "guha": [0.4] * 8})])
    assert "Best: one and other, in a tie" in tied and "0.25 [0.25, 0.25] times guha's" in " ".join(
        tied.split()
    )
    single = text_table([result({"one": [0.1], "guha": [0.4]})])
    assert (
        "[" not in single
        and "beyond chance" not in single
        and "fewer than 6 trials" in " ".join(single.split())
    )
    assert max(map(len, tied.split("\n"))) <= 100


def test_a_capped_method_has_no_ratio_and_ranks_last():
    axes = {"task": "pac", "instance": "hard", "delta": 0.1, "epsilon": 0}
    runs = {"coda": [1400] * 6, "uniform": [900, 1000, 1400, 1400, 1400, 1400], "anytime": [700] * 6}
    made = Result.of(
        [
            Entry(axes, name, trial, "", [{"status": "budget" if n == 1400 else "ok", "samples": n}], {}, {})
            for name, counts in runs.items()
            for trial, n in enumerate(counts)
        ]
    )
    assert [method.name for method in made.ranking] == ["anytime", "uniform", "coda"]
    assert "ran out of samples" in made.ratio(made.methods["coda"], "uniform")
    assert "≥ 1,400" in text_table([made])


def test_latex_keeps_a_name_as_text():
    table = latex([result({"a_b & 50% \\input{x}": [1e-5] * 6, "guha": [0.4] * 6})])
    assert r"\textbf{a\_b \& 50\% \textbackslash{}input\{x\}}" in table and r"1$\cdot 10^{-5}$" in table


def pac_method(capped, finished, failed=0):
    axes = {"task": "pac", "instance": "hard", "delta": 0.1, "epsilon": 0}
    rows = [{"status": "budget", "samples": 1, "regret": 5, "rho": 32, "duality_gap": 0.1}] * capped
    rows += [{"status": "ok", "samples": n, "ratio": n / 10, "rho": 32} for n in finished]
    rows += [{"status": "error"}] * failed
    return Result.of([Entry(axes, "coda", t, "", [row], {}, {}) for t, row in enumerate(rows)]).ranking[0]


def test_a_capped_trial_counts_as_longer_than_any_that_finished():
    method = pac_method(2, (10, 20, 30))
    assert (method.value.value, method.answered, method.capped) == (30, 0.6, False)
    assert measures(method, method.task.extras)["over lower bound"] == "3"


@pytest.mark.parametrize("failed", [0, 7])
def test_only_what_grows_with_the_samples_is_marked_as_at_least(failed):
    method = pac_method(6, (), failed)
    line = measures(method, method.task.extras)
    assert (line["regret"], line["ρ"], line["duality gap"]) == ("≥ 5", "32", "0.1")
    assert set(map(method.named, method.extras)) == {"regret_at_least", "rho", "duality_gap"}
    assert method.value == (1, 1, np.inf)
    assert method.reasons["budget", "the sample cap ended the run"] == 6


@pytest.mark.parametrize(
    "xs",
    [
        (1e4, 1.1e4, 1e6),
        (1.25e4, 3.1e4),
        (1e-4, 2.5e-4),
        (1, 1e12),
        (1e4, 1.7e5),
        (0, 0.001, 1),
        (1e-4, 17e-4),
    ],
)
def test_ticks_do_not_overlap(xs):
    curve = Curve("m", 0, [(x, Interval(1, 1, 1)) for x in xs])
    with rc_context({"font.size": 8}):
        figure = _column(Plot("p", "x", "y", [Panel("t", [curve])]))
        figure.draw_without_rendering()
    [axes] = figure.axes
    low, high = axes.get_xlim()
    boxes = [t.get_window_extent() for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
    assert len(boxes) >= 2 and not any(one.overlaps(other) for one, other in pairwise(boxes))


def test_a_long_name_stays_inside_its_figure():
    name = "regularised_weighted_least_squares_with_late_pulls_v2 ridge=0.5"
    plot = configuration_plot(result({name: [0.1], "guha": [0.4]}), (), {name: 0, "guha": 1})
    with rc_context({"font.size": 8}):
        figure = _column(plot)
        figure.draw_without_rendering()
    [axes], [legend] = figure.axes, figure.legends
    assert legend.get_texts()[0].get_text().replace("\n", "") == name
    for part in (legend, *axes.get_xticklabels()):
        assert 0 <= part.get_window_extent().x0 < part.get_window_extent().x1 <= figure.bbox.x1
    assert not legend.get_window_extent().overlaps(axes.xaxis.label.get_window_extent())


def test_the_verdicts_ratio_counts_the_configurations_that_the_baseline_wins():
    made = [result({"mine": [0.1], "guha": [0.4]}), result({"mine": [0.8], "guha": [0.4]}, d=3)]
    assert "0.25 to 1 times guha's, in the 2 where both have a score" in verdict(made)
