"""Getting at a table's bytes: through folders, pipes, compression and archives."""

import io
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from xopen import xopen

from ilb.errors import InputError, require
from ilb.io import limits
from ilb.io.tables.table import key, listed, quoted

_CLUTTER = re.compile(r"(^|/)(\.[^/.]|__MACOSX|~\$|readme|licen[cs]e|_SUCCESS)", re.I)
_SUFFIXES = re.compile(
    r"(\.(csv|tsv|tab|txt|dat|jsonl?|ndjson|parquet|pq|feather|arrow|np[yz]"
    r"|xls[xmb]?|ods|gz|bz2|xz|zst|zip))+$",
    re.I,
)
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MAX_LAYERS = 4


class _Capped(io.RawIOBase):
    """Stops a small archive from unpacking without end."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name, self._size = stream, name, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(len(buffer))
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            # Each of xopen's codecs has an error class of its own.
            raise OSError(str(error)) from error
        self._size += len(data)
        limit = limits.UNPACKED_BYTES
        require(self._size <= limit, f"{self._name}: unpacks to more than {limit / 2**30:g} GB, the limit")
        buffer[: len(data)] = data
        return len(data)


def titled(names: Sequence[str], titles: Sequence[str]) -> list[str]:
    """The names that are one of the titles, apart from folders and extensions."""
    keys = {key(title) for title in titles}
    return [name for name in names if key(_SUFFIXES.sub("", PurePosixPath(name).name)) in keys]


def choose(name: str, parts: Sequence[str], part: str | None, titles: Sequence[str]) -> str:
    """The one file, array or sheet that is asked for, bears the title, or is all there is."""
    if part is not None:
        found = [p for p in parts if p == part] or [p for p in parts if PurePosixPath(p).name == part]
        found = found or titled(parts, [part])
    else:
        found = titled(parts, titles) or list(parts)
    if len(found) == 1:
        return found[0]
    require(parts, f"{name}: it holds no table")
    problem = (
        f"it has no single part called {quoted(part)}"
        if part
        else f"cannot tell which part has the {titles[0]}"
    )
    joint = "/" if Path(name).is_dir() else "#"
    raise InputError(f"{name}: {problem}; write {name}{joint}NAME with one of {listed(map(quoted, parts))}")


def files_in(folder: Path) -> list[str]:
    return sorted(p.name for p in folder.iterdir() if not p.is_dir() and not _CLUTTER.search(p.name))


def locate(source: str | Path, titles: Sequence[str]) -> tuple[Path, str | None]:
    """The file that a user means, and what follows `#` in `book.xlsx#Sheet2`."""
    require(str(source), f"the path of the {titles[0]} is empty")
    path, part = Path(source).expanduser(), None
    if str(source) == "-":
        return path, None
    try:
        if not path.exists() and "#" in str(path):
            whole, _, part = str(path).rpartition("#")
            path = Path(whole) if Path(whole).is_file() else path
        require(path.exists(), f"{source}: no such file")
        if path.is_dir():
            path /= choose(str(path), files_in(path), None, titles)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    return path, part


def seekable(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    if stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def peek(stream: IO[bytes]) -> bytes:
    return bytes(stream.peek(1024)[:1024])  # type: ignore[attr-defined]


def unpack(
    path: Path, part: str | None, titles: Sequence[str], stack: ExitStack
) -> tuple[str, IO[bytes], str | None]:
    """The innermost content's name and bytes, and `part` unless an archive used it."""
    name = "standard input" if str(path) == "-" else str(path)
    file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
    stream: IO[bytes]
    if path.is_file():
        # Without a name, xopen goes by the content: browsers unpack a .gz and keep its name.
        stream = stack.enter_context(open(file.fileno(), "rb", closefd=False))  # noqa: SIM115
    else:
        stream = io.BufferedReader(_Capped(file, name))
    for _ in range(_MAX_LAYERS):
        head = peek(stream)
        inner: Any = xopen(stream, "rb", threads=0)
        if inner is not stream:
            stack.enter_context(inner)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            stream = seekable(stream, stack)
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if WORKBOOK_PARTS & set(archive.namelist()):
                size = sum(entry.file_size for entry in archive.infolist())
                require(size <= limits.DOCUMENT_BYTES, f"{name}: the workbook is too large; save it as CSV")
                stream.seek(0)
                return name, stream, part
            members = [m for m in archive.namelist() if not m.endswith("/") and not _CLUTTER.search(m)]
            member = choose(name, members, part, titles)
            require(not archive.getinfo(member).flag_bits & 1, f"{name}: the archive needs a password")
            name, inner, part = f"{name}#{member}", stack.enter_context(archive.open(member)), None
        elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:100]:
            tar = stack.enter_context(tarfile.open(fileobj=seekable(stream, stack)))  # noqa: SIM115
            members = [m.name for m in tar if m.isfile() and not _CLUTTER.search(m.name)]
            member = choose(name, members, part, titles)
            name, inner, part = f"{name}#{member}", tar.extractfile(member), None
        else:
            return name, stream, part
        stream = io.BufferedReader(_Capped(inner, name))
    raise InputError(f"{name}: packed more than {_MAX_LAYERS - 1} times over; unpack it first")
