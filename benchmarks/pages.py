"""Write docs/claims.md and docs/results.md from the studies' results: python -m benchmarks.pages"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from benchmarks.common.claims import CONDITIONAL, VERDICTS
from ilb.io.atomic import write_atomically

PAPERS = {
    "inverse": "*Inverse Linear Bandits via Linear Programs* (anonymous)",
    "pac": "Li, Ratliff, Nassif, Jamieson and Jain, *Instance-optimal PAC Algorithms for Contextual Bandits*",
}
GENERATED = "<!-- Written by `dvc repro`. To change it, edit the studies in benchmarks/. -->"
RULES = """\
A claim is tested in one or more cases, each a measured figure with its 95% interval and a limit. A claim
that one method beats another must be shown by the whole interval; a bound stands unless the interval
contradicts it. A rate is a slope on log-log axes. The verdict is computed:

- **holds**: every case passes.
- **holds under stated conditions**: every case that meets a condition passes, and the others fail or were
  not run. The condition is part of the test, not chosen from the results.
- **does not hold**: anything else.

A simulation cannot prove a theorem: "holds" means that these runs agree with it."""
READING = """\
A figure is a median over trials with its 95% interval in brackets; coverage is a mean, and a share has an
exact binomial interval. "(n of N)" marks a figure that only n trials could give. A curve pools the trials
that gave an estimate. Methods are compared on the same seeds. Relative error is ‖θ̂ − θ‖/‖θ‖. The [claims
page](claims.md) has the papers' claims and their verdicts, and [benchmarks/](../benchmarks/README.md)
says how to rerun or change a study."""


class Written(NamedTuple):
    name: str
    title: str
    method: str
    findings: dict[str, Any]

    @property
    def link(self) -> str:
        return f"[{self.title}](results.md#{_anchor(self.title)})"


def read_studies() -> Iterator[Written]:
    """In the order in which dvc.yaml lists them for this stage, less those that have no results."""
    for dependency in OmegaConf.load("dvc.yaml").stages.pages.deps:
        folder = Path(*Path(dependency).parts[:2])
        findings = folder / "results" / "findings.json"
        if findings.is_relative_to(dependency) and findings.is_file():
            title, _, method = (folder / "README.md").read_text("utf-8").partition("\n")
            method = method.strip().replace("](../../docs/", "](")
            yield Written(folder.name, title.removeprefix("# "), method, json.loads(findings.read_bytes()))


def claims_page(studies: Sequence[Written]) -> Iterator[str]:
    claims = [
        (s, c) for paper in PAPERS for s in studies for c in s.findings["claims"] if c["paper"] == paper
    ]
    numbered = [(number, study, claim) for number, (study, claim) in enumerate(claims, 1)]
    verdicts = [claim["verdict"] for _, claim in claims]
    counts = ", ".join(f"{verdict}: {verdicts.count(verdict)}" for verdict in VERDICTS)
    yield from (
        GENERATED,
        "# Which of the papers' claims hold",
        f"{len(claims)} claims are tested ({counts}).",
    )
    for paper, citation in PAPERS.items():
        rows = [
            [
                f"[{n}](#{_anchor(_heading(n, c))})",
                c["source"],
                c["statement"],
                _verdict(c),
                _passed(c),
            ]
            for n, _, c in numbered
            if c["paper"] == paper
        ]
        yield from (f"## {citation}", _table(["", "Where", "Claim", "Verdict", "Cases passed"], rows))
    yield from ("## How a verdict is reached", RULES, "## The evidence")
    for number, study, claim in numbered:
        yield f"### {_heading(number, claim)}"
        yield f"{claim['statement']} Verdict: {_verdict(claim)}."
        yield f"Measured in {study.link}: {claim['measure']}. A case passes if {claim['rule']}."
        yield _table(["Case", "Measured", "Limit", "Passes"], claim["cases"])


def results_page(studies: Sequence[Written]) -> Iterator[str]:
    yield from (GENERATED, "# Results", READING)
    yield "\n".join(f"- [{study.title}](#{_anchor(study.title)})" for study in studies)
    for name, title, method, findings in studies:
        least, most = min(findings["trials"]), max(findings["trials"])
        trials = f"{least} to {most}" if least < most else least
        yield from (f"## {title}", method)
        yield (
            f"{trials} trials of each configuration in [{name}.yaml](../conf/experiment/{name}.yaml); "
            f"[summary.csv](../benchmarks/{name}/results/summary.csv) has them all."
        )
        for figure, caption in findings["figures"].items():
            yield from (caption, f"![{caption}](../benchmarks/{name}/results/figures/{figure}.png)")
        for table in findings["tables"]:
            yield from (table["caption"], _table(table["header"], table["rows"]))


def main() -> None:
    studies = list(read_studies())
    Path("docs").mkdir(exist_ok=True)
    for name, page in (("claims", claims_page), ("results", results_page)):
        write_atomically(Path("docs", f"{name}.md"), ("\n\n".join(page(studies)) + "\n").encode())


def _heading(number: int, claim: dict[str, Any]) -> str:
    return f"{number}. {'PAC' if claim['paper'] == 'pac' else 'Inverse'} paper, {claim['source']}"


def _verdict(claim: dict[str, Any]) -> str:
    return f"**{claim['verdict']}**" + (
        f" (if {claim['condition']})" if claim["verdict"] == CONDITIONAL else ""
    )


def _passed(claim: dict[str, Any]) -> str:
    return f"{claim['passed']} of {len(claim['cases'])}"


def _anchor(heading: str) -> str:
    return "".join(c for c in heading.lower() if c.isalnum() or c in " -_").replace(" ", "-")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    main()
