"""Write docs/leaderboard.md from the shipped reference results: python -m benchmarks.leaderboard"""

from collections.abc import Iterator
from pathlib import Path

import ilb
from ilb.io.atomic import write_atomically

TITLES = {"standard_inverse": "Inverse linear bandits", "standard_pac": "PAC contextual bandits"}
OPENING = """\
<!-- Written by `dvc repro`. To change it, edit benchmarks/leaderboard.py. -->

# Leaderboard

These are the reference results that ship with ilb, each method at its default settings. [The standard
benchmark](standard.md) explains the score, and how to rank your own method among them."""


def section(name: str, board: ilb.Leaderboard) -> Iterator[str]:
    yield f"## {TITLES[name]}"
    yield board.markdown().rstrip()
    yield "In the performance profile, the better method has the higher curve."
    yield f"![The performance profile of {name}](leaderboard/{name}.png)"
    yield f"Each task is these keys of `ilb run`, on top of [the suite's](../conf/experiment/{name}.yaml)."
    rows = (f"| {t['family']} | `{t['task']}` | {t['trials']} |" for t in board.as_dict()["tasks"])
    yield "\n".join(["| family | task | trials |", "| --- | --- | --: |", *rows])


def main() -> None:
    parts, figures = [OPENING], Path("docs/leaderboard")
    figures.mkdir(parents=True, exist_ok=True)
    for name in TITLES:
        board = ilb.score(suite=name)
        parts += section(name, board)
        board.figure().savefig(figures / f"{name}.png", dpi=150, metadata={"Software": None})
    write_atomically(Path("docs/leaderboard.md"), "\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
