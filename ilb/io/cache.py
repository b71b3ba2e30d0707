"""Where ilb keeps what it can fetch or compute again."""

import hashlib
import os
import warnings
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from ilb.errors import InputError
from ilb.io.atomic import write_atomically

Arrays = dict[str, NDArray[Any]]


def cache_folder() -> Path:
    if folder := os.environ.get("ILB_CACHE"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("ilb"))


def sha256_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, from the cache if an intact copy is there. Of several processes, one computes."""
    path = cache_folder() / kind / f"{key}.npz"
    if (arrays := _load(path, key)) is not None:
        return arrays
    with ExitStack() as stack:
        # The lock only saves work: the write is atomic without it.
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (arrays := _load(path, key)) is not None:
            return arrays
        arrays, content = compute(), BytesIO()
        stored: dict[str, Any] = {**arrays, "_key": np.array([key, *arrays])}
        np.savez(content, **stored)
        try:
            write_atomically(path, content.getvalue())
        except OSError as error:
            warnings.warn(
                f"cannot write to the cache {path.parent} ({error.strerror}); set ILB_CACHE", stacklevel=2
            )
        return arrays


def _load(path: Path, key: str) -> Arrays | None:
    try:
        with path.open("rb") as file:
            if zipfile.ZipFile(file).testzip() is not None:
                return None
            file.seek(0)
            stored = np.load(file, allow_pickle=False)
            found, *names = stored["_key"].tolist()
            return {name: stored[name] for name in names} if found == key else None
    # Damage can surface as almost any error, and the cure is always to compute again.
    except Exception:
        return None
