"""`auto` on learners and worlds that it does not model."""

from collections import Counter
from collections.abc import Callable, Sequence

from benchmarks.common.findings import Findings, Headline, Study, Table
from benchmarks.common.measures import Row, mean, rows, share, share_of
from benchmarks.common.panels import panel, series
from benchmarks.common.text import cell, interval
from benchmarks.parts import held_out
from benchmarks.parts.misfits import KINDS
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

WITHOUT_LEARNER = {"popular", "steady", "loyal", "dealing"}
# Curved, drifting or unrelated to the features.
WITHOUT_THETA = {
    "changing",
    "mixed",
    "unrelated",
    "habit",
    "rotating",
    "shifts",
    "bored",
    "curved",
    "restless",
}
WITHOUT_THETA |= {"kernel_ucb", "kernel_thompson"}
HELD_OUT = {*held_out.KINDS, "kernel_ucb", "kernel_thompson"}
SHORT = 100


def analyse(study: Study) -> Findings:
    results = sorted((r for r in study.results if r.axes["T"] * r.axes.get("sessions", 1) > SHORT), key=_name)
    short = [result for result in study.results if result not in results]
    held = [result for result in results if _kind(result) in HELD_OUT]
    developed = [result for result in results if _kind(result) in KINDS and result not in held]
    sound = [result for result in results if result not in held and result not in developed]
    header = ["Kind", "What it is", "Vouched for", "Learner named", "Coverage", "Error", "Failed checks"]
    groups = {"The held-out kinds.": held, "The kinds that the checks were developed on.": developed}
    tables = [
        Table(caption, header, [_row(result) for result in group])
        for caption, group in (groups | {"Sound logs of learners that `auto` models.": sound}).items()
    ]
    wrong = _pooled([result for result in held if _kind(result) in WITHOUT_THETA], _wrong)
    named = _pooled([result for result in held if _kind(result) in WITHOUT_LEARNER], _named)
    far = _pooled(short, lambda row: (row.get("relative_error") or 0) > 0.5)
    shares = {
        "A learner is named in a held-out log without one (target: at most 5%)": named,
        "A held-out curved or drifting log is vouched for and wrong (at most 10%)": wrong,
        "A sound log is `ok`, with a learner named": _pooled(sound, lambda r: r.get("verdict") == "ok"),
        "A log of 25 rounds is `ok`, with an error above 0.5": far,
    }
    pooled = [[what, _count(flags), interval(share_of(flags))] for what, flags in shares.items() if flags]
    return Findings(
        ("vouched for and wrong, held out", share_of(wrong)),
        {"The share of logs that `auto` vouches for.": _plot(held + developed)},
        [Table("In all.", ["Event", "Logs", "Share"], pooled), *tables],
        readme=[
            Headline(
                "Held-out curved or drifting logs that `auto` vouches for and gets wrong",
                _count(wrong),
                beside=f"It names a learner in {_count(named)} logs without one",
            )
        ],
    )


def _kind(result: Result) -> str:
    return str(result.axes.get("demonstrator.kind") or result.axes["demonstrator"])


def _name(result: Result) -> str:
    return _kind(result) + " in sessions" * (result.axes.get("sessions", 1) > 1)


def _vouched(row: Row) -> bool:
    return row.get("verdict") in ("ok", "ranking_only") and not row.get("failed_checks")


def _wrong(row: Row) -> bool:
    return _vouched(row) and row["rank_correlation"] < 0.9


def _named(row: Row) -> bool:
    return row.get("learner") not in (None, "", "a standing preference")


def _pooled(results: Sequence[Result], event: Callable[[Row], bool]) -> list[bool]:
    return [event(row) for result in results for row in rows(result, "auto").values()]


def _count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _row(result: Result) -> list[str]:
    kind, coverage = _kind(result), mean(result, "auto", "coverage")
    true = kind not in WITHOUT_THETA | WITHOUT_LEARNER
    failed = Counter(
        name for row in rows(result, "auto").values() for name in (row.get("failed_checks") or "").split()
    )
    return [
        _name(result).replace(kind, f"`{kind}`"),
        (KINDS[kind].__doc__ or "") if kind in KINDS else "–",
        _count(_pooled([result], _vouched)),
        _count(_pooled([result], _named)),
        f"{coverage.value:.2f}" if true and coverage else "–",
        cell(result, "auto") if true else "–",
        ", ".join(f"{name} {count}" for name, count in sorted(failed.items())) or "–",
    ]


def _plot(results: Sequence[Result]) -> Plot:
    false = [result for result in results if _kind(result) in WITHOUT_THETA | WITHOUT_LEARNER]
    groups = {"No single θ, or no learner": false, "A true θ": [r for r in results if r not in false]}
    panels = [
        panel(
            title,
            [series("inverse", "auto", [(k, share(r, "auto", _vouched)) for k, r in enumerate(group)])],
            [_name(result) for result in group],
        )
        for title, group in groups.items()
    ]
    return Plot("answered", "kind", "share vouched for (95% interval)", panels)
