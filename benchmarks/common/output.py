"""Writing a study's tracked results. Nothing in them depends on the time, the commit or a path."""

import csv
import io
import json
import math
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.common.claims import FAILS, HOLDS, VERDICTS, Claim
from benchmarks.common.findings import Findings
from benchmarks.common.text import interval, number
from ilb.bench.store.results import OUTCOMES, Result, title, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report.draw import render
from ilb.bench.views.report.plots import Plot
from ilb.io.atomic import write_atomically

# The verdicts, as keys of the metrics and as a case's outcome.
NAMES = ("hold", "conditional", "fail", "inconclusive", "untestable")
WORDS = {HOLDS: "passes", FAILS: "**fails**"}


def write(folder: Path, findings: Findings, results: Sequence[Result]) -> None:
    # A config that was cut down may leave a claim untested, or a figure empty.
    claims = [claim for claim in findings.claims if claim.cases]
    plots = {caption: plot for caption, plot in findings.plots.items() if plot.panels}
    record = {
        "trials": sorted({len(method.entries) for result in results for method in result.methods.values()}),
        "figures": {plot.name: caption for caption, plot in plots.items()},
        "tables": [asdict(table) for table in findings.tables if table.rows],
        "claims": [_claim(claim) for claim in claims],
        "readme": findings.readme,
    }
    files = {
        "findings.json": _json(record),
        "metrics.json": _json(_metrics(findings, claims)),
        "summary.csv": _summary(results),
        **{f"figures/{plot.name}.png": _png(plot) for plot in plots.values()},
    }
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "figures").mkdir(parents=True)
    for name, content in files.items():
        write_atomically(folder / name, content)


def _claim(claim: Claim) -> dict[str, Any]:
    outcomes = [claim.outcome(case) for case in claim.cases]
    cases = [
        [case.name, interval(case.figure), number(case.limit), interval(case.control), WORDS.get(end, end)]
        for case, end in zip(claim.cases, outcomes, strict=True)
    ]
    texts = ("paper", "source", "statement", "measure", "control", "condition", "remark")
    return {name: getattr(claim, name) for name in texts} | {
        "rule": claim.rule.value,
        "cases": cases,
        "passed": outcomes.count(HOLDS),
        "verdict": claim.verdict,
    }


def _metrics(findings: Findings, claims: list[Claim]) -> dict[str, Any]:
    """The headline under its own name, without the ends that are not finite, which JSON cannot hold."""
    measure, figure = findings.headline
    verdicts = [claim.verdict for claim in claims]
    counts = dict(zip(NAMES, map(verdicts.count, VERDICTS), strict=True))
    name = re.sub(r"\W+", "_", measure.replace("/", " over ")).strip("_")
    ends = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
    finite = {ends[end]: value for end, value in _rounded(figure).items() if math.isfinite(value)}
    return finite | {"claims": counts}


def _summary(results: Sequence[Result]) -> bytes:
    buffer, shown = io.StringIO(), varying(results)
    writer = csv.DictWriter(
        buffer, ["configuration", "method", "measure", *Interval._fields, *OUTCOMES], lineterminator="\n"
    )
    writer.writeheader()
    for result in results:
        for name, method in result.methods.items():
            row = {"configuration": title(result, shown), "method": name, "measure": result.task.metric.key}
            writer.writerow(row | _rounded(method.value) | method.counts)
    return buffer.getvalue().encode()


def _rounded(figure: Interval | None) -> dict[str, Any]:
    return {name: float(f"{value:.4g}") for name, value in figure._asdict().items()} if figure else {}


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def _png(plot: Plot) -> bytes:
    """With a palette, which makes the file about a third of the size."""
    image = Image.open(io.BytesIO(render(plot, ("png",))["png"])).convert("RGB")
    image, buffer = image.quantize(256, Image.Quantize.MAXCOVERAGE), io.BytesIO()
    image.save(buffer, "png")
    return buffer.getvalue()
