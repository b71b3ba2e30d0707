"""Writing a demonstration as the files that `ilb estimate` and `instance=logs` read."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ilb.inverse.types import Demonstration
from ilb.io.atomic import write_atomically


def write_demonstration(folder: Path, log: Demonstration, truth: dict[str, Any]) -> None:
    """arms.csv, pulls.csv (runs of one arm, in order) and truth.json. Every number reads back exactly."""
    text = json.dumps(truth, indent=2, allow_nan=False, default=lambda value: np.asarray(value).tolist())
    features = {f"x{k}": log.arms[:, k] for k in range(log.d)}
    # The truth goes first and comes back last, so that a crash cannot pair it with another log's pulls.
    (folder / "truth.json").unlink(missing_ok=True)
    write_atomically(folder / "arms.csv", _csv({"arm": np.arange(len(log.arms)), **features}))
    write_atomically(folder / "pulls.csv", _csv({"arm": log.pulled, "count": log.counts}))
    write_atomically(folder / "truth.json", text + "\n")


def _csv(columns: dict[str, Any]) -> bytes:
    sink = pa.BufferOutputStream()
    sink.write(",".join(columns).encode() + b"\n")
    csv.write_csv(pa.table(columns), sink, csv.WriteOptions(include_header=False))
    return bytes(sink.getvalue())
