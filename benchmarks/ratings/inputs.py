"""Where the ratings come from: a local file, or else a download."""

import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.configs import read
from ilb import InputError

LOCAL = Path("benchmarks/ratings/data")


def overrides() -> list[str]:
    """The sets that the config names, each replaced by its local file if it has one."""
    return ["instance.path=" + ",".join(map(_source, _names()))]


def absent() -> str | None:
    """Which local files are lacking, if any is."""
    lacking = [name for name in _names() if not _files(name)]
    return f"{LOCAL} has no file for {' or '.join(lacking)}" if lacking else None


def download(name: str) -> bool:
    """The command prints why it failed, if it did."""
    return subprocess.run([sys.executable, "-m", "ilb", "data", "download", name]).returncode == 0


def _names() -> list[str]:
    words = [word for grid in read("conf/experiment/ratings.yaml")["grids"] for word in shlex.split(grid)]
    lists = [word.partition("=")[2] for word in words if word.startswith("instance.path=")]
    return list(dict.fromkeys(name for listed in lists for name in listed.split(",")))


def _files(name: str) -> list[Path]:
    return sorted(path for path in LOCAL.glob("*") if path.name.partition(".")[0] == name)


def _source(name: str) -> str:
    files = _files(name)
    if len(files) > 1:
        raise InputError(f"{LOCAL} has several files for {name}; keep one")
    if files:
        return files[0].as_posix()
    if not download(name):
        raise InputError(f"{name} could not be downloaded; save the ratings as {LOCAL / name}.csv")
    return name
