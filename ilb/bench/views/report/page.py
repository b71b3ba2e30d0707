"""report.html: one page that needs no other file and no network."""

import base64
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ilb import display
from ilb.bench.store.results import OUTCOMES, Result, overrides, title, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.views.report import words
from ilb.bench.views.report.plots import Plot, plot_name
from ilb.bench.views.report.table import cells, headings, measures
from ilb.bench.views.report.words import number
from ilb.display.style import look


@dataclass(frozen=True)
class Section:
    """One task's part of the page."""

    results: Sequence[Result]
    looks: Mapping[str, int]
    sweeps: Sequence[Plot]


def report_page(sections: Sequence[Section], figures: Path, notes: Sequence[str] = ()) -> str:
    def image(name: str) -> str:
        return (
            "data:image/svg+xml;base64," + base64.b64encode((figures / f"{name}.svg").read_bytes()).decode()
        )

    origins = Counter(
        json.dumps(entry.provenance) for s in sections for result in s.results for entry in result.entries
    )
    templates = Environment(
        loader=FileSystemLoader([Path(__file__).parent, *display.__path__]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return templates.get_template("page.html").render(
        sections=[_section(section) for section in sections],
        origins=[json.loads(origin) | {"count": count} for origin, count in origins.items()],
        image=image,
        # Where a cell may wrap: before an interval or a range, and between counts.
        pieces=re.compile(r" (?=[\[(]|in )|(?<=[a-z],) ").split,
        notes=notes,
    )


def _section(section: Section) -> dict[str, Any]:
    results, first = section.results, section.results[0]
    swept, everyone = varying(results), [method for result in results for method in result.methods.values()]
    return {
        "task": first.axes["task"],
        "metric": first.task.metric.label,
        "verdict": words.verdict(results),
        "methods": _methods(results),
        "outcomes": {o: text for o, text in words.OUTCOMES.items() if any(m.counts[o] for m in everyone)},
        "remarks": list(words.remarks(everyone)),
        "colours": {name: look(index)["color"] for name, index in section.looks.items()},
        "overall": _overall(results) if len(results) > 1 else None,
        "sweeps": section.sweeps,
        "configurations": [_configuration(result, swept) for result in results],
    }


def _methods(results: Sequence[Result]) -> dict[str, str]:
    """A line about each method, and about what it is told beyond the log."""
    lines: dict[str, str] = {}
    for method in (method for result in results for method in result.ranking):
        entry = method.entries[0]
        own = f"is your own: {entry.about}" if entry.about else "is your own"
        said = [words.METHODS.get(method.method, own).removesuffix(".") + "."]
        said += [f"Beyond what every method gets, it also sees: {method.sees}."] * (
            method.sees not in ("", "outcomes only")
        )
        said += ["It is a reference, and is never called the best."] * method.is_reference
        lines[method.method] = max(lines.get(method.method, ""), " ".join(said), key=len)
    return lines


def _counted(line: dict[str, str]) -> dict[str, str]:
    """With the outcomes' counts in one column."""
    counts = ", ".join(f"{line[outcome]} {outcome}" for outcome in OUTCOMES if line[outcome] != "0")
    return {heading: cell for heading, cell in line.items() if heading not in OUTCOMES} | {"trials": counts}


def _configuration(result: Result, swept: Sequence[str]) -> dict[str, Any]:
    lines = [_counted(cells(result, method, detailed=True)) for method in result.ranking]
    further = [{"method": m.name} | measures(m, result.task.extras) for m in result.ranking if m.extras]
    return {
        "id": result.id,
        "title": title(result, swept),
        "best": [method.name for method in result.winners],
        "verdict": words.verdict([result]),
        "table": {"headings": headings([result], lines), "lines": lines},
        "further": further and {"headings": headings([result], further), "lines": further},
        "unranked": [(m.name, m.broken_promise) for m in result.ranking if m.broken_promise],
        "figure": plot_name(result),
        "reasons": [
            (method.name, outcome, count, reason)
            for method in result.ranking
            for (outcome, reason), count in method.reasons.most_common(5)
        ],
        "axes": overrides(result, result.axes),
    }


def _overall(results: Sequence[Result]) -> dict[str, Any]:
    """Each method over all configurations. Trials are shared between them, so only ranges are given."""
    wins = Counter(method.name for result in results for method in result.winners)
    ties = Counter(m.name for result in results for m in result.winners if len(result.winners) > 1)
    capped = Counter(m.name for result in results for m in result.ranking if m.capped)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    places: dict[str, list[float]] = defaultdict(list)
    for result in results:
        for place, method in enumerate(result.ranking):
            counts[method.name].update(method.counts)
            if method.value:
                places[method.name].append(place)
    lines = []
    for name in sorted(
        counts, key=lambda name: (not places[name], capped[name], np.mean(places[name] or [0]), name)
    ):
        having = [result for result in results if name in result.methods]
        line = {
            "method": name,
            "best in": "-"
            if having[0].methods[name].is_reference
            else f"{wins[name]} of {len(having)}" + f" ({ties[name]} tied)" * bool(ties[name]),
        }
        line["answered"] = words.share(counts[name]["ok"] / counts[name].total())
        for baseline in results[0].task.baselines:
            ratios = (result.ratio(result.methods[name], baseline) for result in having)
            values = [ratio.value for ratio in ratios if isinstance(ratio, Interval)]
            spread = "{} ({} to {})".format(*map(number, np.quantile(values, [0.5, 0, 1]))) if values else "-"
            line[f"ratio to {baseline}"] = spread + f" in {len(values)}" * bool(values)
        lines.append(_counted(line | {outcome: str(counts[name][outcome]) for outcome in OUTCOMES}))
    return {"headings": headings(results, lines), "lines": lines}
