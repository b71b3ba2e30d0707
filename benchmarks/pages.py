"""Write docs/claims.md, docs/results.md and the README's figures: python -m benchmarks.pages"""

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
A claim is tested in one or more cases. A case is a measured figure with its 95% interval, and a limit.
It passes if the whole interval agrees with the claim, and fails if the whole interval contradicts it. An
interval that spans the limit does neither, so running fewer trials cannot make a claim hold. A rate is a
slope on log-log axes.

Each case also has a control: the same measure where the claim is false by design. A pass counts only if the
control fails. The verdict is then computed:

- **holds**: every case passes.
- **holds under stated conditions**: every case that meets a condition passes, and the others do not or were
  not run. The condition is the reading most favourable to the paper that was found.
- **does not hold**: a case fails, even under that reading.
- **not testable**: the controls pass too, or there can be none, so the test could not have failed.
- **inconclusive**: anything else, such as an interval that spans its limit.

A simulation cannot prove a theorem: "holds" means that these runs agree with it."""
COUNTED = (
    ("holds", "hold"),
    ("holds under conditions", "hold under conditions"),
    ("does not hold", "do not hold"),
    ("is inconclusive", "are inconclusive"),
    ("is not testable", "are not testable"),
)
# The README's table stands between these two lines.
START, END = "<!-- From the studies' results, by `dvc repro`. -->", "<!-- End of the generated table. -->"
COLUMNS = ("", "ilb", "The strongest rival", "Settings that ilb leads", "For scale")
READING = """\
A figure is a median over trials with its 95% interval in brackets; coverage is a mean, and a share has an
exact binomial interval. "(n of N)" says that n of the N trials gave an answer. Every error has it, and any
other figure that rests on only some trials. A curve pools the trials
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
    """In the order in which dvc.yaml lists them, less those that have no results."""
    for name in OmegaConf.load("dvc.yaml").vars[0].studies:
        folder = Path("benchmarks", name)
        findings = folder / "results" / "findings.json"
        if findings.is_file():
            title, _, method = (folder / "README.md").read_text("utf-8").partition("\n")
            method = method.strip().replace("](../../docs/", "](")
            yield Written(folder.name, title.removeprefix("# "), method, json.loads(findings.read_bytes()))


def claims_page(studies: Sequence[Written]) -> Iterator[str]:
    claims = [
        (s, c) for paper in PAPERS for s in studies for c in s.findings["claims"] if c["paper"] == paper
    ]
    numbered = [(number, study, claim) for number, (study, claim) in enumerate(claims, 1)]
    yield from (
        GENERATED,
        "# Which of the papers' claims hold",
        f"Of {len(claims)} claims, {_counts(studies)}.",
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
        yield f"{claim['statement']} Verdict: {_verdict(claim)}. {claim['remark']}".strip()
        control = f"The control is {claim['control']}." if claim["control"] else "There is no control."
        yield f"Measured in {study.link}: {claim['measure']}. A case {claim['rule']}. {control}"
        yield _table(["Case", "Measured", "Limit", "Control", "Outcome"], claim["cases"])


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


def readme(text: str, studies: Sequence[Written]) -> str:
    rows = [row for study in studies for row in study.findings["readme"]]
    rows.append(["The papers' claims", f"[{_counts(studies)}](docs/claims.md)"])
    table = _table(COLUMNS, [row + [""] * (len(COLUMNS) - len(row)) for row in rows])
    before, after = text[: text.index(START)], text[text.index(END) :]
    return f"{before}{START}\n\n{table}\n\n{after}"


def main() -> None:
    studies = list(read_studies())
    Path("docs").mkdir(exist_ok=True)
    for name, page in (("claims", claims_page), ("results", results_page)):
        write_atomically(Path("docs", f"{name}.md"), ("\n\n".join(page(studies)) + "\n").encode())
    write_atomically(Path("README.md"), readme(Path("README.md").read_text("utf-8"), studies).encode())


def _counts(studies: Sequence[Written]) -> str:
    verdicts = [claim["verdict"] for study in studies for claim in study.findings["claims"]]
    counts = ((verdicts.count(verdict), words) for verdict, words in zip(VERDICTS, COUNTED, strict=True))
    return ", ".join(f"{count} {words[count > 1]}" for count, words in counts if count)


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
