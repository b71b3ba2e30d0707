"""Compute the results that ship with a standard suite: python -m scripts.references NAME"""

import sys

from benchmarks import trials
from ilb.standard.folder import ship_references


def main(name: str) -> None:
    results = trials.run(name)
    # A trial that fails counts as the worst case, as a user's does. One that is missing is refused.
    for message in (*results.warnings, *results.problems):
        print(f"{name}: {message}", file=sys.stderr)
    ship_references(results.folder, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
