"""`ilb estimate`: recover the reward from a user's own log."""

import argparse
import io
import json
import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import NoReturn

from ilb.cli.arguments import add_config_dir, names
from ilb.errors import InputError, require
from ilb.io.atomic import write_atomically


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `ilb estimate --help`")


def _known_reward(text: str) -> tuple[str, float]:
    arm, equals, value = text.rpartition("=")
    try:
        if equals:
            return arm, float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected ARM=VALUE, such as shoes=0.4, not {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ilb estimate",
        usage="ilb estimate PULLS [--arms FILE] [--best-reward MU] [--json] [--report FILE] [options]",
        description="Recover the reward that a learner was maximising from the choices that it made. "
        "Files may be CSV, TSV, JSON lines, Parquet, NumPy, xlsx, or Vowpal Wabbit's cb_adf text or DSJSON, "
        "compressed or not. FILE#PART picks a sheet or a member.",
        epilog="Examples: `ilb estimate choices.csv` for a row per candidate, and "
        "`ilb estimate pulls.csv --arms arms.csv --best-reward 0.93` for fixed arms.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "pulls",
        metavar="PULLS",
        help="the log: a row per candidate, per choice or per round, or rows of arm and count; - for stdin",
    )
    add("--arms", metavar="FILE", help="each arm's id and features; without it, ids are independent arms")
    add(
        "--best-reward",
        metavar="MU",
        type=float,
        help="the best arm's mean reward; without it, only a ranking",
    )
    add(
        "--kappa",
        metavar="K",
        type=float,
        default=0.0,
        help="the best reward lies in [MU - K, MU] (default 0)",
    )
    add("--method", metavar="NAME", default="auto", help="an estimator from `ilb list` (default auto)")
    add_config_dir(parser)
    add(
        "--outcomes",
        metavar="COL,...",
        type=names,
        action="extend",
        default=[],
        help="rank these logged outcomes by how near each is to what the learner pursued",
    )
    add(
        "--per-session", action="store_true", help="give each session its own theta, and pool what they share"
    )
    add(
        "--no-checks",
        dest="checks",
        action="store_false",
        help="skip the tests of fit that follow a method with none of its own",
    )

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object; notes go to standard error")
    add("--report", metavar="FILE", type=Path, help="also write one HTML page")
    add("--top", metavar="N", type=int, default=10, help="how many arms and sessions to print (default 10)")

    add = parser.add_argument_group("hints").add_argument
    add(
        "--noise", metavar="SD", type=float, help="the standard deviation of the rewards that the learner saw"
    )
    add("--exploration-scale", metavar="C", type=float, help="the scale of the learner's exploration bonus")
    add(
        "--known-reward",
        metavar="ARM=VALUE",
        type=_known_reward,
        action="append",
        help="a second arm's reward",
    )

    add = parser.add_argument_group(
        "reading the files", "COL is a column's name, or its number from 1."
    ).add_argument
    add("--arm-column", metavar="COL", help="the pulled arm's id, or each candidate's, in PULLS")
    add(
        "--chosen-column", metavar="COL", help="the flag or the id of the choice; COL=VALUE if VALUE marks it"
    )
    add(
        "--alternatives",
        metavar="CODE=NAME,...",
        type=names,
        default=[],
        help="with columns such as cost_car: the alternative that each code of the choice stands for",
    )
    add("--available-column", metavar="COL", help="with a row per candidate: whether it was on offer")
    add("--count-column", metavar="COL", help="each row's number of pulls, in PULLS")
    add(
        "--time-column",
        metavar="COL",
        action="append",
        help="the round or time, which sets the order, in PULLS; twice for a date and a time of day",
    )
    add("--file-order", action="store_true", help="keep the rows in the order of the file")
    add("--id-column", metavar="COL", help="the arm's id, in the arms file")
    add(
        "--first-arm",
        type=int,
        choices=[0, 1],
        help="the number of the arms file's first row, if it has no ids",
    )
    for flag, meaning in (
        ("--session-column", "together these name a session, in which the learner starts afresh"),
        ("--context", "what the learner saw before it chose; each arm gets its own theta for these"),
        ("--features", "use exactly these as features"),
        ("--categorical", "encode these as categories, though they look like numbers or labels"),
        ("--ignore", "leave these out, in either file"),
    ):
        add(flag, metavar="COL,...", type=names, action="extend", default=[], help=meaning)
    add("--date-order", choices=["dmy", "mdy"], help="for dates such as 01/02/2024")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, for numbers such as 1,234")
    add("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251")
    return parser


def _check_report(report: Path, inputs: list[str | None]) -> None:
    require(not report.is_dir(), f"--report {report}: that is a folder; name a file, such as report.html")
    if not report.is_file():
        return
    for name in filter(None, inputs):
        for path in (Path(name), Path(name.rpartition("#")[0])):
            require(
                not (path.is_file() and path.samefile(report)), f"--report {report} would overwrite an input"
            )
    with report.open("rb") as file:
        start = file.read(200).lstrip()
    is_page = report.suffix.lower() in (".html", ".htm") or not start or start.startswith(b"<")
    require(is_page, f"--report {report}: that file exists and is no HTML page; choose another name")


def main(argv: list[str]) -> int:
    # argparse takes -1e-3 for a flag.
    for n in reversed(range(1, len(argv))):
        if re.fullmatch(r"-(\.?\d.*|inf)", argv[n]) and argv[n - 1] in (
            "--best-reward",
            "--kappa",
            "--known-reward",
        ):
            argv = [*argv[: n - 1], f"{argv[n - 1]}={argv[n]}", *argv[n + 1 :]]
    options = vars(_parser().parse_args(argv))
    as_json, report, top = options.pop("json"), options.pop("report"), options.pop("top")
    known = options.pop("known_reward") or [None]
    require(len(known) == 1, "--known-reward can be given only once")
    require(top >= 1, f"--top must be at least 1, not {top}")
    if report is not None:
        _check_report(report, [options["pulls"], options["arms"]])

    from ilb.display.text import visible
    from ilb.explain import text
    from ilb.explain.call import estimate
    from ilb.numerics.compiling import announced

    folders = options.pop("config_dir")
    with announced(os.getpid()) if sys.stderr.isatty() else nullcontext():
        result = estimate(**options, known_reward=known[0], config_dirs=folders)
    if as_json:
        for note in result.notes:
            print(f"note: {visible(note)}", file=sys.stderr)
        for check in result.failed:
            print(f"warning: {visible(check.message)}", file=sys.stderr)
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        print(text.render(result, top))
    if report is not None:
        if report.exists() and not report.is_file():
            report.write_text(result.to_html(), "utf-8")
        else:
            write_atomically(report.resolve(), result.to_html())
        print(f"Wrote {report}", file=sys.stderr)
    return 0
