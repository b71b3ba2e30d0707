"""The `logs` instance: a user's own logs, with the θ that is known to lie behind each."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilb.errors import InputError, as_instance_key, options_spelled, require
from ilb.inverse.types import Instance, Recorded
from ilb.io.cache import sha256_of
from ilb.io.logs import Log, ReadOptions, read_log
from ilb.io.logs.read import ARM_TITLES, PULL_TITLES
from ilb.io.tables.containers import files_in, locate, titled
from ilb.io.tables.ids import natural
from ilb.io.tables.table import listed, quoted


@dataclass(frozen=True, eq=False)
class RecordedLogs:
    recorded: tuple[Recorded, ...]
    sha256: str


@options_spelled(as_instance_key)
def load(path: str, **options: Any) -> RecordedLogs:
    """Your own logs with a known θ: a folder with pulls, arms and truth.json, or a folder of such folders."""
    root = Path(path).expanduser()
    require(str(path) and root.is_dir(), f"instance.path: {path} is not a folder")
    reading = ReadOptions(**options)
    try:
        inside = sorted(
            (p for p in root.iterdir() if p.is_dir() and p.name[0] != "."), key=lambda p: natural(p.name)
        )
        folders = [folder for folder in ([root] if _is_log(root) else inside) if _is_log(folder)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    require(folders, f"{path}: neither it nor a folder in it has pulls, arms and truth.json")
    recorded, digest = [], hashlib.sha256()
    for folder in folders:
        truth_file = folder / "truth.json"
        truth = _read_truth(truth_file)
        pulls = locate(folder, PULL_TITLES)[0]
        require(
            titled([pulls.name], PULL_TITLES), f"{folder}: it has no file called pulls, such as pulls.csv"
        )
        arms = locate(folder, ARM_TITLES)[0] if titled(files_in(folder), ARM_TITLES) else None
        recorded.append(_record(read_log(pulls, arms, reading), truth, truth_file))
        digest.update("".join(sha256_of(file) for file in (pulls, arms, truth_file) if file).encode())
    return RecordedLogs(tuple(recorded), digest.hexdigest())


def _is_log(folder: Path) -> bool:
    """One file of the three is enough, so that an incomplete log is an error and is not passed over."""
    return bool(titled(files_in(folder), ("pulls", "choices", "arms", "truth")))


def _read_truth(path: Path) -> dict[str, Any]:
    try:
        truth = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    require(
        isinstance(truth, dict) and "theta" in truth, f'{path}: it must be an object with the key "theta"'
    )
    return truth


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100  # type: ignore[arg-type]


def _record(log: Log, truth: dict[str, Any], path: Path) -> Recorded:
    theta, best, noise = truth["theta"], truth.get("best_reward"), truth.get("noise")
    features = listed(map(quoted, log.features))
    if isinstance(theta, dict):
        require(
            set(theta) == set(log.features), f"{path}: the keys of theta must be the features: {features}"
        )
        theta = [theta[name] for name in log.features]
    if log.context and isinstance(theta, list) and all(isinstance(row, list) for row in theta):
        theta = [value for row in theta for value in row]
    require(
        isinstance(theta, list) and all(map(_is_number, theta)), f"{path}: theta must hold finite numbers"
    )
    require(
        len(theta) == len(log.features),
        f"{path}: theta has {len(theta)} entries, but the arms have {len(log.features)} features: {features}",
    )
    require(any(theta), f"{path}: theta is all 0, so no error can be measured against it")
    require(
        noise is None or (_is_number(noise) and noise >= 0), f"{path}: noise must be a number, at least 0"
    )
    instance = Instance(log.decisions.features, theta)
    if best is not None and len(log.decisions.offsets) == 2:
        # The one check that the features were read as the author of theta meant them.
        require(_is_number(best), f"{path}: best_reward must be a finite number")
        top, size = instance.means.max(), abs(instance.means).max()
        require(
            math.isclose(best, top, abs_tol=0.01 * size),
            f"{path}: best_reward is {best:g}, but under theta the best arm has {top:g}; the features "
            f"are {features}",
        )
    return Recorded(instance, log.decisions, None if noise is None else float(noise))
