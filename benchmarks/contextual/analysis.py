"""`auto` against the logits and against seeing the rewards, on changing offers."""

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.headlines import against_strongest, strongest, with_rewards
from benchmarks.common.measures import mean, median, ratio
from benchmarks.common.panels import POOLED, panel, series
from benchmarks.common.text import cell, interval, learner
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

METHODS = ("auto", "logit", "logit_late", "lp_unified", "icb", "forward")
GRADIENT = ("sgd_greedy", "adagrad_softmax", "reinforce")
# `icb` is slow, so it has logs of its own.
SHORT = 1000


def analyse(study: Study) -> Findings:
    results = sorted(study.results, key=lambda r: (-r.axes["T"], _group(r), _setting(r)))
    lines = [series("inverse", m, [(k, median(r, m)) for k, r in enumerate(results)]) for m in METHODS]
    plot = Plot("error", "log", f"direction error ({POOLED})", [panel("", lines, map(_setting, results))])
    single = [result for result in results if result.axes["T"] > SHORT]
    groups = {name: [r for r in single if _group(r) == name] for name in map(_group, single)}
    errors = [[_setting(r), *(cell(r, method) for method in METHODS)] for r in results]
    header = ["Log", "Strongest rival", "`auto` / that", "`auto` / `forward`", "Coverage"]
    gaps = (ratio(result, "auto", "forward") for result in single)
    return Findings(
        ("auto / forward, worst single run", max(filter(None, gaps), default=None)),
        {"Direction error.": plot},
        [
            Table("Direction error.", ["Log", *(f"`{method}`" for method in METHODS)], errors),
            Table(
                "`auto` against the others, its 90% intervals, and the later choices that θ foretells.",
                [*header, "Later choices, `auto`", "Later choices, the rival"],
                [_comparison(result) for result in results],
            ),
        ],
        readme=[
            against_strongest(
                f"Direction error on changing offers: {name}", own, "auto", beside=with_rewards(own)
            )
            for name, own in groups.items()
        ],
    )


def _comparison(result: Result) -> list[str]:
    rival = strongest(result) or "none"
    return [
        _setting(result),
        f"`{rival}`",
        *(interval(ratio(result, "auto", other)) for other in (rival, "forward")),
        interval(mean(result, "auto", "theta_coverage")),
        *(cell(result, method, "later_choices") for method in ("auto", rival)),
    ]


def _group(result: Result) -> str:
    if result.axes["demonstrator"] in GRADIENT:
        return "learners that take gradient steps"
    return f"ridge learners, {'skewed' if result.axes['instance.skew'] else 'even'} candidates"


def _setting(result: Result) -> str:
    axes = result.axes
    sessions = f", {axes['sessions']} sessions of {axes['T']}" * (axes["sessions"] > 1)
    if axes["sessions"] == 1 and axes["T"] < SHORT:
        sessions = f", {axes['T']} rounds"
    kinds = ", skewed" * bool(axes["instance.skew"]) + ", clicks" * (axes["rewards"] == "two_valued")
    return learner(result) + kinds + sessions
