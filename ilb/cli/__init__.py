"""The `ilb` command. A command's module is imported only when it runs, which keeps `--help` instant."""

import atexit
import gc
import os
import sys
import warnings
from importlib import import_module

from ilb import __version__
from ilb.display.text import visible
from ilb.errors import InputError, options_spelled

COMMANDS = {
    "run": "run one configuration, or a sweep with -m",
    "report": "rebuild the figures, report.html and the MLflow runs from a results folder",
    "score": "rank a run of a standard suite among the reference results",
    "ui": "open the MLflow UI on loopback",
    "list": "show the instances, demonstrators and methods, and what each method may see",
    "estimate": "recover the reward from your own log",
    "experiment": "find the best of your own policies, with a guarantee",
    "simulate": "write one demonstration as arms.csv, pulls.csv and truth.json",
    "complexity": "compute a PAC instance's complexity and sample budget",
    "data": "download and list the public rating sets",
}


def _usage() -> str:
    commands = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: ilb COMMAND [ARGUMENTS]\n\nInverse linear bandits and PAC contextual bandits.\n\n"
        f"{commands}\n\n`ilb COMMAND --help` describes a command."
    )


def _as_flag(name: str, value: str | None) -> str:
    flag = "--" + name.replace("_", "-")
    return flag if value is None else f"{flag} {value if value.isalnum() else repr(value)}"


def complain(message: object) -> None:
    print("ilb:", "\n".join(map(visible, str(message).split("\n"))), file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a trial or a write failed, 2 bad input, 130 interrupted."""
    if argv is None:
        # Loading the libraries makes many objects and little garbage, and so does ending the process.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help", "--version"):
        print(f"ilb {__version__}" if name == "--version" else _usage())
        return 0
    try:
        if name not in COMMANDS:
            raise InputError(f"unknown command {name!r}; choose from {', '.join(COMMANDS)}")
        with warnings.catch_warnings(), options_spelled(_as_flag):
            warnings.showwarning = lambda message, *_: complain(f"warning: {message}")
            return int(import_module(f"ilb.cli.{name}").main(arguments))
    except InputError as error:
        complain(error)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        complain(f"{error.filename or name}: {error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        print("\nilb: interrupted", file=sys.stderr)
        return 130
