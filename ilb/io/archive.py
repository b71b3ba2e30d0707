"""The file of a saved experiment: a zip of a JSON header and NumPy arrays, never a pickle."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from filelock import FileLock

from ilb import __version__
from ilb.errors import InputError, NotApplicable, require
from ilb.io.atomic import write_atomically

FORMAT, VERSION = "ilb-pac-state", 3
_MAX_BYTES = 8 * 2**30
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError)
# For each object, the hash of each file as it last read or wrote it.
_seen: WeakKeyDictionary[Any, dict[Path, str]] = WeakKeyDictionary()


def lock(path: str | Path) -> FileLock:
    """Held from reading a state to saving it, it makes other processes wait their turn."""
    real = Path(path).resolve()
    return FileLock(real.with_name(f".{real.name}.lock"), is_singleton=True)


def write(owner: object, path: str | Path, header: dict[str, Any], content: dict[str, Any]) -> None:
    """Replaces only a file that is as `owner` last read or wrote it."""
    arrays: list[np.ndarray] = []
    header = {"format": FORMAT, "version": VERSION, "written_by": f"ilb {__version__}", **header}
    header["content"] = _encoded(content, arrays, header["algorithm"])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A ZipInfo carries a fixed date, so equal states are equal files.
        archive.writestr(zipfile.ZipInfo("state.json"), json.dumps(header, indent=1), zipfile.ZIP_DEFLATED)
        for index, array in enumerate(arrays):
            data = io.BytesIO()
            np.save(data, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{index}.npy"), data.getvalue(), zipfile.ZIP_DEFLATED, 1)
    real = Path(path).resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with lock(real):
        if real.is_file() and real.stat().st_size:
            _check_replaceable(path, real.read_bytes(), _seen.get(owner, {}).get(real))
        write_atomically(real, buffer.getvalue())
        _seen.setdefault(owner, {})[real] = hashlib.sha256(buffer.getvalue()).hexdigest()


def _check_replaceable(path: str | Path, data: bytes, known: str | None) -> None:
    version = VERSION
    with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(data)) as archive:
        version = int(json.loads(archive.read("state.json"))["version"])
    require(
        version <= VERSION, f"{path}: it has the newer format {version}, so it is not replaced; upgrade ilb"
    )
    require(
        known, f"{path} exists, and this experiment did not come from it. Choose another name, or delete it"
    )
    require(
        known == hashlib.sha256(data).hexdigest(),
        f"{path}: another process has saved it since this one read it, and saving would lose its outcomes. "
        "Load it again and repeat this step, or save under another name",
    )


@contextmanager
def reading(path: str | Path) -> Iterator[tuple[dict[str, Any], dict[str, Any], list[object]]]:
    """The header, the content, and a list to put the restored object in. Faults get the file's name."""
    owners: list[object] = []
    try:
        data = Path(path).read_bytes()
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require(sum(entry.file_size for entry in archive.infolist()) <= _MAX_BYTES, "it is over 8 GiB")
            header = json.loads(archive.read("state.json"))
            require(header["format"] == FORMAT, "it is not a saved ilb experiment")
            require(
                header["version"] in range(1, VERSION + 1),
                f"it has format {header['version']!r}, and this ilb reads"
                f" up to format {VERSION}; upgrade ilb",
            )
            content = _decoded(header["content"], archive)
        yield header, content, owners
    except (InputError, NotApplicable) as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'it is damaged'}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: it is damaged, or not a saved ilb experiment ({error})") from error
    for owner in owners:
        _seen[owner] = {Path(path).resolve(): hashlib.sha256(data).hexdigest()}


def _encoded(value: Any, arrays: list[np.ndarray], name: str) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list | tuple):
        items = [_encoded(item, arrays, name) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encoded(item, arrays, f"{name}.{key}") for key, item in value.items()}}
    raise InputError(
        f"cannot save {name}, a {type(value).__name__}: use numbers, text, numeric arrays, "
        "and lists, tuples or dicts with text keys"
    )


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decoded(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, inner),) = value.items()
    if tag == "array":
        return np.load(io.BytesIO(archive.read(f"{inner}.npy")), allow_pickle=False)
    if tag == "dict":
        return {key: _decoded(item, archive) for key, item in inner.items()}
    return float(inner) if tag == "float" else tuple(_decoded(inner, archive))
