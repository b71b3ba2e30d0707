"""Writing a file so that a reader, or a crash, sees all of it or none."""

import errno
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, durable: bool = True) -> None:
    """Without `durable` it still survives a killed process, but a power cut may damage it."""
    # A link keeps pointing at the file, and the file keeps its permissions.
    real = path.resolve() if path.is_symlink() else path
    if real.is_dir():
        raise IsADirectoryError(errno.EISDIR, "that is a folder; name a file", str(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    partial = real.with_name(f".{real.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(real, partial)
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
