"""One invocation's results alone, in files that DVC can compare: trials.csv, metrics.json and curves/."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from ilb.bench.store.results import MethodResult, Result, overrides, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report.plots import file_name
from ilb.bench.views.trials import trials_csv
from ilb.io.atomic import write_atomically


def export(results: Sequence[Result], folder: Path) -> None:
    write_atomically(folder / "trials.csv", trials_csv(results))
    swept, metrics, curves = varying(results), {}, {}
    for result in results:
        for method in result.methods.values():
            name = f"{method.name} {overrides(result, swept)}".strip()
            metrics[name] = _metrics(result, method)
            curves[folder / "curves" / f"{file_name(name)}.csv"] = _curve(method)
    write_atomically(folder / "metrics.json", json.dumps(metrics, indent=1) + "\n")
    (folder / "curves").mkdir(exist_ok=True)
    # Only what an earlier export wrote: the folder may be the user's own.
    for path in folder.glob("curves/*.csv"):
        if path.read_bytes().startswith(b"rounds,"):
            path.unlink()
    for path, (column, points) in curves.items():
        if points:
            write_atomically(path, f"rounds,{column}\n" + "".join(f"{x},{y:.4g}\n" for x, y in points))


def _metrics(result: Result, method: MethodResult) -> dict[str, float | None]:
    """Null where there is no finite value, so that every experiment has the same keys."""
    task, baseline = result.task, result.task.baselines[0]
    figures = {
        method.named(task.metric): method.value,
        f"ratio_to_{baseline}": result.ratio(method, baseline),
    }
    figures |= {method.named(m): value for m, value in method.extras.items() if m.pooled == "failures"}
    values = {name: f.value if isinstance(f, Interval) else math.nan for name, f in figures.items()}
    values["share_answered"] = method.answered
    return {name: float(f"{value:.4g}") if math.isfinite(value) else None for name, value in values.items()}


def _curve(method: MethodResult) -> tuple[str, list[tuple[float, float]]]:
    """The score along the run or, if a trial is one row, the share that had finished by each count."""
    if method.task.step:
        return method.task.metric.key, [(step, interval.value) for step, interval in method.curve]
    ends = sorted(row["samples"] for row in method.final.values() if row["status"] == "ok")
    return "share_finished", [(end, count / len(method.final)) for count, end in enumerate(ends, 1)]
