"""Rebuild trials.csv, the tables, the figures, report.html and the MLflow runs from a results folder."""

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ilb.cli import complain
from ilb.display.text import visible
from ilb.errors import require

if TYPE_CHECKING:
    from ilb.bench.api import Results


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="ilb report", description=__doc__)
    parser.add_argument("folders", metavar="DIR", type=Path, nargs="+", help="the `output` of earlier runs")
    parser.add_argument("--output", metavar="DIR", type=Path, help="merge the folders into this one")
    arguments = parser.parse_args(argv)
    folders = [folder.expanduser().resolve() for folder in arguments.folders]
    require(len(folders) == 1 or arguments.output, "to merge several folders, name another with --output")

    from ilb.bench.store.merge import merge
    from ilb.bench.suite import load

    output = arguments.output.expanduser().resolve() if arguments.output else folders[0]
    for message in merge(folders, output) if arguments.output else ():
        complain(message)
    return show(load(output, rebuild=True, merged=[folder for folder in folders if folder != output]))


def show(results: "Results") -> int:
    """Returns the exit code."""
    from ilb.bench.views.report.table import text_table
    from ilb.standard.suites import SUITES

    if results._configurations:
        print(text_table(results._configurations))
    if results.tuned:
        print(f"\nTuning: {visible(results.tuned)}.")
    if results._configurations:
        output = results.folder
        folder = os.path.relpath(output) if output.is_relative_to(Path.cwd()) else str(output)
        print(
            f"\nIn {folder}: report.html, trials.csv, summary.csv, table.tex, figures/.\nTo"
            f" compare runs: ilb ui {shlex.quote(folder)}"
        )
        if any(result.entries[0].experiment in SUITES for result in results._configurations):
            print(f"To rank them among the references: ilb score {shlex.quote(folder)}")
    sys.stdout.flush()
    for message in (*results.warnings, *results.problems):
        complain(message)
    return 1 if results.problems else 0
