"""Rank the methods that were run on a standard suite among the reference results. Lower is better."""

import argparse
import json
from pathlib import Path

from ilb.cli.arguments import names
from ilb.display.text import visible
from ilb.io.atomic import write_atomically

EXAMPLE = """\
example:
  ilb run --config-dir conf experiment=standard_inverse 'methods=[mine]' output=results
  ilb score results

It writes the ranking as JSON and LaTeX, and the performance profile as PDF and PNG, to DIR/score/.
"""


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ilb score",
        description=__doc__,
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", help="the `output` of the run")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument(
        "--suite",
        metavar="NAME",
        help="standard_inverse or standard_pac, if DIR holds both; without DIR, shows its references",
    )
    parser.add_argument(
        "--methods", metavar="A,B", type=names, default=[], help="only these of DIR's methods"
    )
    arguments = parser.parse_args(argv)

    from ilb.display.style import saved
    from ilb.standard.leaderboard import score

    board = score(arguments.folder, arguments.suite, arguments.methods)
    record = json.dumps(board.as_dict(), indent=1, allow_nan=False)
    print(record if arguments.json else board, flush=True)
    if arguments.folder is not None:
        stem, figure = arguments.folder.expanduser() / "score" / board.suite.name, board.figure()
        write_atomically(stem.with_suffix(".json"), record + "\n")
        write_atomically(stem.with_suffix(".tex"), board.latex())
        for suffix in ("pdf", "png"):
            write_atomically(stem.with_suffix(f".{suffix}"), saved(figure, suffix))
        if not arguments.json:
            print(f"\nWrote {visible(str(stem))}.json and .tex, and the profile as .pdf and .png.")
    return 0
