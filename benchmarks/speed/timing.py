"""Clocks, and the line of the table that a benchmark gives."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

import psutil

T = TypeVar("T")
ILB = (str(Path(sys.executable).with_name("ilb")),)


@dataclass(frozen=True)
class Line:
    """`faster` is the least ratio of the peer's time to ours; below 1 it allows us to be slower."""

    work: str
    peer: str
    ours: float
    theirs: float
    faster: float | None
    agree: bool
    check: str

    def cells(self) -> list[str]:
        ratio = self.theirs / self.ours
        met = "" if self.faster is None else "met" if ratio >= self.faster else "missed"
        target = "" if self.faster is None else _words(self.faster)
        check = self.check if self.agree else f"FAILED: {self.check}"
        return [
            self.work,
            f"{self.ours:.3g} s",
            self.peer,
            f"{self.theirs:.3g} s",
            _words(ratio),
            target,
            met,
            check,
        ]


def _words(ratio: float) -> str:
    size = max(ratio, 1 / ratio)
    return (f"{size:,.0f}" if size >= 20 else f"{size:.3g}") + ("× faster" if ratio >= 1 else "× as long")


def timed(work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The shortest of several runs, which leaves out compiling and loading."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


@dataclass(frozen=True)
class Usage:
    seconds: float
    # The most memory that any one of its processes held, sampled every 20 ms.
    gigabytes: float
    output: str


def command(words: Sequence[str | Path], folder: Path) -> Usage:
    peak, done = [0], threading.Event()

    def watch(process: psutil.Process) -> None:
        family, ticks = [process], 0
        while not done.wait(0.02):
            with suppress(psutil.Error):
                if (ticks := ticks + 1) % 50 == 0:
                    family = [process, *process.children(recursive=True)]
                peak[0] = max(peak[0], *(member.memory_info().rss for member in family))

    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=errors)
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        code = process.wait()
        seconds = time.perf_counter() - start
        done.set()
        output.seek(0)
        errors.seek(0)
        if code:
            raise RuntimeError(f"{words} failed:\n{errors.read()}")
        return Usage(seconds, peak[0] / 1e9, output.read())
