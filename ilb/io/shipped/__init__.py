"""The `recorded` instance: logs of other libraries' learners, made by scripts/record_learners.py.

A set is one NumPy archive. Each array has a first axis for the logs: `arms`, `theta`, `noise`, and for each
round `chosen` and `rewards`. Where offers change, `offers` has each round's candidates, as indices of `arms`.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.inverse.types import Demonstration, Instance, Recorded
from ilb.io.cache import sha256_of
from ilb.io.recorded import RecordedLogs

FOLDER = Path(__file__).parent


def load(name: str) -> RecordedLogs:
    """Logs of coba's and MABWiser's learners, which ship with ilb."""
    files = {path.stem: path for path in sorted(FOLDER.glob("*.npz"))}
    require(name in files, f"name must be one of {', '.join(files)}, not {name!r}")
    with np.load(files[name]) as archive:
        logs = [dict(zip(archive, arrays, strict=True)) for arrays in zip(*archive.values(), strict=True)]
    return RecordedLogs(tuple(_recorded(**log) for log in logs), sha256_of(files[name]))


def _recorded(arms: Any, theta: Any, noise: Any, chosen: Any, rewards: Any, offers: Any = None) -> Recorded:
    log: Decisions
    if offers is None:
        log = Demonstration.from_pulls(arms, chosen)
    else:
        offsets = np.arange(len(offers) + 1) * offers.shape[1]
        log = Decisions(arms[offers.ravel()], offsets, chosen, items=offers.ravel())
    return Recorded(Instance(log.features, theta), log, float(noise), rewards.astype(float))
