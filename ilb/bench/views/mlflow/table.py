"""Links that open a folder's runs as a table. The UI takes its columns only from a saved view."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import ViewType

from ilb.bench.views.mlflow.client import runs_of

# In pixels.
LETTER, MARGIN, WIDEST = 6.5, 26, 380
# A count of samples that is cut would read as a smaller one.
DIGITS = 11
# The UI's ids of the two columns that it always shows.
RUN_NAME, CREATED = "attributes.`Run Name`", "runDateAndNestInfo"


def runs_tables(client: MlflowClient, folder_id: str) -> dict[str, str]:
    """For each experiment, the latest last, the part of its link that follows the server's address."""
    experiments = defaultdict(list)
    for run in runs_of(client, folder_id, ViewType.ACTIVE_ONLY):
        experiments[run.info.experiment_id].append(run)
    links, view = {}, f"ilb-{folder_id[:8]}"
    for number, runs in sorted(experiments.items(), key=lambda e: max(run.info.start_time for run in e[1])):
        client.set_experiment_tag(number, f"mlflow.sharedViewState.{view}", json.dumps(_view(runs)))
        links[client.get_experiment(number).name] = (
            f"#/experiments/{number}/runs?workflowType=machine_learning&viewStateShareKey={view}"
        )
    return links


def _view(runs: Sequence[Any]) -> dict[str, Any]:
    """What matters most comes first, as a narrow window shows few columns."""
    values = defaultdict(set)
    for run in runs:
        for name, value in run.data.params.items():
            values[name].add(value)
    swept = [name for name, seen in sorted(values.items()) if len(seen) > 1 and name != "method"]
    logged = sorted({name for run in runs for name in run.data.metrics})
    measures = {run.data.tags.get("ilb.measure") for run in runs}
    scores = [name for name in logged if name.removesuffix("_at_least") in measures]
    ratios = [
        name for name in logged if name.startswith("ratio_to_") and not name.endswith(("_low", "_high"))
    ]
    main = {f"ratio_to_{run.data.tags.get('ilb.baseline')}" for run in runs}
    ratios.sort(key=lambda name: name not in main)
    others = [name for name in ("failure_rate", "seconds") if name in logged]
    letters = {
        f"metrics.`{name}`": max(len(name), DIGITS) for name in (*scores, "share_answered", *ratios[:1])
    }
    letters |= {f"params.`{name}`": max(map(len, (name, *values[name]))) for name in (*swept, "method")}
    letters |= {f"metrics.`{name}`": len(name) for name in (*ratios[1:], *others)}
    if any("reference" in run.data.tags for run in runs):
        letters["tags.`reference`"] = len("reference")
    widths = {column: _width(count) for column, count in letters.items()}
    names = {RUN_NAME: MARGIN + _width(max(len(run.info.run_name) for run in runs)), CREATED: MARGIN}
    # A capped run lacks the score itself, so MLflow puts it last.
    order = {"orderByKey": f"metrics.`{scores[0]}`", "orderByAsc": True} if scores else {}
    return order | {
        "selectedColumns": list(letters),
        "columnOrder": [*names, *letters],
        "columnWidths": widths | names,
    }


def _width(letters: int) -> int:
    return round(min(MARGIN + LETTER * letters, WIDEST))
