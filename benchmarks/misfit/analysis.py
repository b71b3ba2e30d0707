"""`auto` on learners and worlds that it does not model."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from benchmarks.common.findings import Findings, Headline, Study, Table
from benchmarks.common.measures import mean, rows, share, share_of
from benchmarks.common.panels import panel, series
from benchmarks.common.text import cell, interval
from benchmarks.parts import held_out
from benchmarks.parts.misfits import KINDS
from ilb.bench.store.results import Result
from ilb.bench.views.report.plots import Plot

WITHOUT_THETA = {
    "changing",
    "mixed",
    "unrelated",
    "habit",
    "popular",
    "rotating",
    "shifts",
    "bored",
    "curved",
}


def analyse(study: Study) -> Findings:
    short = [result for result in study.results if "demonstrator.kind" not in result.axes]
    kinds = {r.axes["demonstrator.kind"]: r for r in study.results if "demonstrator.kind" in r.axes}
    kinds = dict(sorted(kinds.items(), key=lambda pair: (pair[0] not in WITHOUT_THETA, pair[0])))
    header = ["Kind", "What it is", "Has a θ", "Answered", "Coverage", "Relative error", "Failed checks"]
    tables = [
        Table(
            caption,
            header,
            [_row(kind, result) for kind, result in kinds.items() if (kind in held_out.KINDS) == late],
        )
        for caption, late in (
            ("The kinds that the checks were developed on.", False),
            ("The held-out kinds.", True),
        )
    ]
    wrong = [interval(share(r, "auto", lambda row: row.get("relative_error", 0) > 0.5)) for r in short]
    tables.append(
        Table("Logs of 25 rounds.", ["`ok` with an error above 0.5"], [[figure] for figure in wrong])
    )
    points = [(k, share(result, "auto", _answered)) for k, result in enumerate(kinds.values())]
    names = [kind + " (no θ)" * (kind in WITHOUT_THETA) for kind in kinds]
    panels = [
        panel(
            title,
            [series("inverse", "auto", [(k - start, p) for k, p in points[start:stop]])],
            names[start:stop],
        )
        for split in [len(WITHOUT_THETA & set(kinds))]
        for title, start, stop in (("No single θ", 0, split), ("A true θ", split, len(kinds)))
    ]
    new, old = (
        _pooled([r for k, r in kinds.items() if k in WITHOUT_THETA and (k in held_out.KINDS) == late])
        for late in (True, False)
    )
    return Findings(
        ("answered without a θ, held out", share_of(new)),
        {
            "The share of logs that `auto` answers.": Plot(
                "answered", "kind", "share answered (95% interval)", panels
            )
        },
        tables,
        readme=[
            Headline(
                "Logs with no single θ that `auto` still answers",
                f"{sum(new)} of {len(new)} held out",
                beside=f"{sum(old)} of {len(old)} that its checks were developed on",
            )
        ],
    )


def _answered(row: Any) -> bool:
    return bool(
        row.get("verdict") == "ok" or (row.get("verdict") == "ranking_only" and not row.get("failed_checks"))
    )


def _pooled(results: Sequence[Result]) -> list[bool]:
    return [_answered(row) for result in results for row in rows(result, "auto").values()]


def _row(kind: str, result: Result) -> list[str]:
    answers, true = _pooled([result]), kind not in WITHOUT_THETA
    failed = Counter(
        name for row in rows(result, "auto").values() for name in (row.get("failed_checks") or "").split()
    )
    coverage = mean(result, "auto", "coverage")
    return [
        f"`{kind}`",
        KINDS[kind].__doc__ or "",
        "yes" if true else "no",
        f"{sum(answers)} of {len(answers)}",
        f"{coverage.value:.2f}" if true and coverage else "–",
        cell(result, "auto") if true else "–",
        ", ".join(f"{name} {count}" for name, count in sorted(failed.items())) or "–",
    ]
