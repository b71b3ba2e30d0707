"""The pooled results as files to paste from: summary.csv and a LaTeX table."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any

from ilb.bench.store.results import Result, by_task, title, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.store.table import summary_rows
from ilb.bench.views.report.table import cells
from ilb.bench.views.trials import as_text
from ilb.display.latex import escaped


def summary_csv(results: Sequence[Result]) -> str:
    rows = summary_rows(results)
    pairs = ((result, method) for result in results for method in result.methods.values())
    for row, (result, method) in zip(rows, pairs, strict=True):
        for baseline in result.task.baselines:
            if isinstance(ratio := result.ratio(method, baseline), Interval):
                row |= {
                    f"ratio_to_{baseline}{end}": v
                    for end, v in zip(("", "_low", "_high"), ratio, strict=True)
                }
    header, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [header, *([_cell(row.get(n)) for n in header] for row in rows)]
    )
    return text.getvalue()


def _cell(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else as_text(value)


def latex(results: Sequence[Result]) -> str:
    """A tabular for each score, with the best of each configuration in bold. It needs booktabs."""
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(map(_tabular, by_task(results)))


def _tabular(results: Sequence[Result]) -> str:
    task, swept = results[0].task, varying(results)
    shown = [
        "method",
        f"{task.metric.pooled} {task.metric.label}",
        "95% interval",
        f"ratio to {task.baselines[0]}",
    ]
    lines = [r"\begin{tabular}{lrrrr}", r"\toprule", " & ".join(map(escaped, [*shown, "scored"])) + r" \\"]
    for result in results:
        lines += [r"\midrule", rf"\multicolumn{{5}}{{l}}{{\emph{{{escaped(title(result, swept))}}}}} \\"]
        for method in result.ranking:
            line = cells(result, method)
            row = [*(escaped(line[heading]) for heading in shown), f"{line['ok']}/{len(method.entries)}"]
            row[1:4] = [
                re.sub(r"e([+-])0*(\d+)", r"$\\cdot 10^{\1\2}$", cell).replace("{+", "{") for cell in row[1:4]
            ]
            if any(method is winner for winner in result.winners):
                row[:2] = [rf"\textbf{{{cell}}}" for cell in row[:2]]
            lines.append(" & ".join(row) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
