"""The leaderboard's cells, and the table that ends an invocation."""

import itertools
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ilb.bench.store.results import OUTCOMES, MethodResult, Result, by_task, title, varying
from ilb.bench.store.statistics import Interval
from ilb.bench.tasks import Measure
from ilb.bench.views.report import words
from ilb.bench.views.report.words import number
from ilb.display import tables
from ilb.display.text import visible

EMPTY = "-"
MAX_NOTES = 12
WIDTH = 100


def with_bounds(interval: Interval | str | None) -> str:
    return words.with_bounds(interval) if isinstance(interval, Interval) else EMPTY


def cells(result: Result, method: MethodResult, detailed: bool = False) -> dict[str, str]:
    """One line of the leaderboard, by heading."""
    task, value = result.task, method.value
    line = {
        "method": method.name,
        f"{task.metric.pooled} {task.metric.label}": "≥ " * method.capped + number(value.value)
        if value
        else EMPTY,
        "95% interval": (value and not method.capped and words.bounds(value)) or EMPTY,
        "answered": words.share(method.answered),
    }
    if detailed:
        behind = (
            result.best
            and result.best is not method
            and not method.capped
            and result.difference(method, result.best)
        )
        line["paired difference from the best"] = with_bounds(behind or None)
    for baseline in task.baselines:
        ratio = result.ratio(method, baseline)
        brief = number(ratio.value) if isinstance(ratio, Interval) else EMPTY
        line[f"ratio to {baseline}"] = with_bounds(ratio) if detailed else brief
    if not detailed:
        line |= measures(method, [measure for measure in task.extras if measure.shown != "never"])
    line |= {outcome: str(method.counts[outcome]) for outcome in OUTCOMES}
    return line


def measures(method: MethodResult, wanted: Sequence[Measure]) -> dict[str, str]:
    line = {}
    for measure in wanted:
        pooled = method.extras.get(measure)
        brief = (
            "≥ " * (method.at_least(measure) and pooled.value > 0) + number(pooled.value) if pooled else EMPTY
        )
        line[measure.label] = with_bounds(pooled) if measure.pooled == "failures" else brief
    return line


def headings(results: Sequence[Result], lines: Sequence[dict[str, str]]) -> list[str]:
    """Those that say something in some line, and those that the task always shows."""
    task = results[0].task
    always = {"method", "answered", "ok", f"ratio to {task.baselines[0]}", *task.counted}
    return [h for h in lines[0] if h in always or any(line[h] not in (EMPTY, "0", "") for line in lines)]


def text_table(results: Sequence[Result]) -> str:
    return "\n".join(visible(line) for group in by_task(results) for line in _lines(group))


def _lines(results: Sequence[Result]) -> Iterator[str]:
    blocks = [[cells(result, method) for method in result.ranking] for result in results]
    lines = [line for block in blocks for line in block]
    shown = headings(results, lines)
    if "unscored" not in shown:
        spare = {measure.label for measure in results[0].task.extras if measure.shown == "unscored"}
        shown = [heading for heading in shown if heading not in spare]
    task = results[0].task
    # What goes first if the table is too wide. report.html has it all.
    optional = [m.label for m in reversed(task.extras) if m.pooled != "failures"]
    optional += ["ok", *(f"ratio to {name}" for name in task.baselines[1:]), *reversed(OUTCOMES[1:])]
    while True:
        # A heading's last word goes on a line of its own, to keep the table narrow.
        columns = {"\n".join(h.rpartition(" ")[::2]): [line[h] for line in lines] for h in shown}
        table = tables.text_table(columns, left=("\nmethod",))
        if max(map(len, table)) <= WIDTH or not (spare := {h for h in optional if h in shown}):
            break
        shown.remove(min(spare, key=optional.index))
    yield from table[: -len(lines)]
    rows = iter(table[-len(lines) :])
    swept = varying(results)
    for result, block in zip(results, blocks, strict=True):
        yield from (
            "",
            *textwrap.wrap(
                title(result, swept),
                WIDTH,
                initial_indent="# ",
                subsequent_indent="# ",
                break_long_words=False,
            ),
        )
        yield from itertools.islice(rows, len(block))
    yield ""
    for text in (*_notes(results), words.verdict(results)):
        yield from textwrap.wrap(
            text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        ) or [""]


def _notes(results: Sequence[Result]) -> Iterator[str]:
    methods: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for method in (method for result in results for method in result.methods.values()):
        for pair, count in method.reasons.items():
            methods[pair][method.name] += count
        if method.broken_promise:
            methods["not ranked", method.broken_promise][method.name] += 1
    notes = sorted(methods.items(), key=lambda note: (note[0][0] != "error", -note[1].total(), note[0]))
    for (outcome, reason), counts in notes[:MAX_NOTES]:
        yield f"{outcome} ({', '.join(sorted(counts))}; {counts.total()} in all): {reason}"
    if len(notes) > MAX_NOTES:
        yield f"{len(notes) - MAX_NOTES} more reasons are in trials.csv."
    everyone = [method for result in results for method in result.methods.values()]
    seen = {method.name: method.sees for method in everyone if method.sees not in ("", "outcomes only")}
    told = [f"{name} also sees: {facts}." for name, facts in seen.items()] + list(words.remarks(everyone))
    yield from told
    if notes or told:
        yield ""
