"""Run a study's trials, and none of its analysis: python -m benchmarks.trials NAME [KEY=VALUE ...]"""

import argparse
import hashlib
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

import ilb

STUDIES = Path(__file__).parent
LOCK = STUDIES.parent / "requirements.lock"


def names() -> list[str]:
    return sorted(path.parent.name for path in STUDIES.glob("*/analysis.py"))


def inputs_of(name: str) -> ModuleType | None:
    """For a study that needs data, the module that finds it."""
    return import_module(f"benchmarks.{name}.inputs") if (STUDIES / name / "inputs.py").is_file() else None


def forget_other_packages(output: Path) -> None:
    """Deletes trials that another lock file, or other installed versions of its packages, computed."""
    pins = [line for line in LOCK.read_text().splitlines() if "==" in line and not line.startswith("#")]
    installed = [found.version for pin in pins for found in metadata.distributions(name=pin.split("==")[0])]
    stamp, now = output / "packages.sha256", hashlib.sha256(repr([pins, installed]).encode()).hexdigest()
    if not stamp.is_file() or stamp.read_text() != now:
        for path in output.glob("store/*/*/*.jsonl"):
            path.unlink()
        output.mkdir(parents=True, exist_ok=True)
        stamp.write_text(now)


def run(name: str, overrides: Sequence[str] = (), views: bool = False) -> ilb.Results:
    """Writes under the working folder, and computes only what is not stored there."""
    inputs, output = inputs_of(name), Path("results", name)
    words = [f"experiment={name}", f"output={output}", *(inputs.overrides() if inputs else ()), *overrides]
    forget_other_packages(output)
    # The command is recorded, so it has no path of this machine.
    command = " ".join(["python -m benchmarks", name, *map(shlex.quote, overrides)])
    with warnings.catch_warnings():
        # `main` reports them.
        warnings.filterwarnings("ignore", module="ilb.bench.api")
        results = ilb.run(words, True, views=views, verbose=True, command=command)
    if not results.problems:
        # trials.csv also keeps configurations that the study no longer asks for.
        results.trials.to_csv(results.folder / "study.csv", index=False, lineterminator="\n")
    return results


def main(argv: Sequence[str], stage: Callable[[str, Sequence[str]], ilb.Results], about: str | None) -> int:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("name", choices=names())
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--pipeline", action="store_true", help="as a DVC stage, which downloads nothing")
    arguments = parser.parse_intermixed_args(argv)
    try:
        folder, messages, code = Path("results", arguments.name), [], 0
        if arguments.pipeline and (inputs := inputs_of(arguments.name)) and (absent := inputs.absent()):
            messages = [f"not run, and its tracked results are as they were: {absent}"]
            # DVC wants its outputs, and their being empty records that nothing was computed.
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ("study.csv" if stage is run else "trials.csv")).write_text("")
        else:
            results = stage(arguments.name, arguments.overrides)
            messages, code = [*results.warnings, *results.problems], 1 if results.problems else 0
        if arguments.pipeline and stage is run and not code:
            digest = hashlib.sha256((folder / "study.csv").read_bytes()).hexdigest()
            Path("benchmarks", arguments.name, "study.sha256").write_text(digest + "\n")
    except (ilb.InputError, OSError) as error:
        messages, code = [str(error)], 2
    except KeyboardInterrupt:
        messages, code = ["interrupted; finished trials are stored, and the same command resumes"], 130
    for message in messages:
        print(f"{arguments.name}: {message}", file=sys.stderr)
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], run, __doc__))
