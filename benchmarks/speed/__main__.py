"""Measure speed, and write the tables of docs/speed.md. Exits 1 if any answer differs from its peer's."""

import argparse
import os
import platform
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.speed import commands, learners, offers, programs, scaling

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
HEADINGS = ("Work", "ilb", "Beside", "Its time", "Ratio", "Target", "", "Check")
PEERS = {
    "learners": lambda folder: learners.lines(),
    "offers": lambda folder: offers.lines(),
    "programs": lambda folder: programs.lines(),
    "estimate": commands.estimate_lines,
    "start": commands.start_lines,
    "sweep": commands.sweep_lines,
    "help": commands.help_lines,
}
TABLES = ("peers", "grid", "scaling")


def rows_of(name: str, folder: Path) -> Iterator[Sequence[str]]:
    if name == "scaling":
        return scaling.rows(folder)
    parts = {"peers": PEERS.values(), "grid": [commands.grid_lines]}.get(name) or [PEERS[name]]
    return (line.cells() for part in parts for line in part(folder))


def printed_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|"]
    print(lines[0])
    for row in rows:
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def write(name: str, table: str) -> None:
    start, end = f"<!-- Generated table: {name}. -->", "<!-- End of the generated table. -->"
    before, _, rest = PAGE.read_text("utf-8").partition(start)
    machine = (
        f"Measured on {os.cpu_count()} {platform.machine()} cores with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, under Python {platform.python_version()}."
    )
    PAGE.write_text(f"{before}{start}\n\n{table}\n\n{machine}\n\n{rest[rest.index(end) :]}", "utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    about = f"tables ({', '.join(TABLES)}; default: peers), or parts to print ({', '.join(PEERS)})"
    parser.add_argument("names", nargs="*", default=["peers"], help=about)
    names = parser.parse_args().names
    if unknown := set(names) - {*PEERS, *TABLES}:
        parser.error(f"unknown name {unknown.pop()}")
    with TemporaryDirectory() as folder, threadpool_limits(1):
        os.environ["ILB_CACHE"] = folder
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        for name in names:
            headings = scaling.HEADINGS if name == "scaling" else HEADINGS
            table = printed_table(headings, rows_of(name, Path(folder)))
            if name in TABLES:
                write(name, table)
            if "FAILED" in table:
                return 1
    return 0


sys.exit(main())
