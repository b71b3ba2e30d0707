"""Writing a file so that a reader, or a crash, sees all of it or none."""

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, durable: bool = True) -> None:
    """Without `durable` it still survives a killed process, but a power cut may damage it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
