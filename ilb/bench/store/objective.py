"""The one number of a job that a sweeper tunes against, and that callbacks get."""

import math
from collections.abc import Sequence

import numpy as np

from ilb.bench.jobs import Job
from ilb.bench.store.results import Result
from ilb.bench.store.versions import result_keys
from ilb.bench.tasks import get_task
from ilb.errors import require


def parts(job: Job, objective: str | None) -> tuple[str, str]:
    """The method and the column, from METHOD, COLUMN or METHOD.COLUMN.

    The defaults are the first and the score.
    """
    task = get_task(job.axes["task"]).at(job.axes)
    method, dot, column = (objective or "").partition(".")
    if method not in job.methods and not dot:
        method, column = next(iter(job.methods)), method
    columns = [measure.key for measure in (task.metric, *task.extras)]
    require(
        method in job.methods and (column or columns[0]) in columns,
        f"objective={objective} must be one of the methods ({', '.join(job.methods)}), one of the columns "
        f"({', '.join(columns)}), or METHOD.COLUMN",
    )
    return method, column or columns[0]


def higher_is_better(job: Job, objective: str | None) -> bool:
    task, column = get_task(job.axes["task"]).at(job.axes), parts(job, objective)[1]
    return any(measure.higher for measure in (task.metric, *task.extras) if measure.key == column)


def objective_of(job: Job, objective: str | None, results: Sequence[Result], maximize: bool | None) -> float:
    """Pooled over the trials. One that failed, was capped or has no such value counts as the worst.

    `maximize` says which end that is, where the user has overruled the column's own direction.
    """
    worst = -math.inf if (higher_is_better(job, objective) if maximize is None else maximize) else math.inf
    method, column = parts(job, objective)
    key = result_keys(job)[method]
    entries = (entry for result in results if result.id == job.id for entry in result.entries)
    rows = {entry.trial: entry.rows[-1] for entry in entries if (entry.method, entry.key) == (method, key)}
    values = [
        row.get(column) if row.get("status") == "ok" else None
        for row in (rows.get(t, {}) for t in range(job.trials))
    ]
    metric = get_task(job.axes["task"]).at(job.axes).metric
    pooled = metric.statistic if column == metric.key else np.median
    return float(pooled([worst if value is None else value for value in values]))
