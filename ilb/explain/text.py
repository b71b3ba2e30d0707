"""An explanation for the terminal."""

import textwrap
from collections.abc import Iterable

from ilb.display.tables import text_table
from ilb.explain import tables, wording
from ilb.explain.findings import Findings

_WIDTH = 100
_COEFFICIENTS = 40
_DIRECTIONS = 10


def render(result: Findings, top: int = 10) -> str:
    lines = _wrapped(f"Verdict: {result.verdict}. {wording.headline(result)}")
    lines += [line for reason in wording.reasons(result) for line in _wrapped(reason)]
    lines.append("")
    for name, value in wording.summary(result) + wording.facts(result):
        lines += _wrapped(value, f"{name + ':':<9}")
    roles = (f"{part}: {columns} ({grounds})" for part, columns, grounds in tables.roles(result))
    lines += _list("The columns were read as:", roles)
    if shown := tables.outcomes(result):
        lines += [*_table(shown, ""), *_wrapped(wording.pursued(result), "  ")]
    if shown := tables.coefficients(result, _COEFFICIENTS, _COEFFICIENTS):
        cut = f" (the {_COEFFICIENTS} largest of {shown.total:,}; the JSON has all)"
        lines += _table(shown, cut if shown.total > _COEFFICIENTS else "")
        lines += [line for text in wording.unused(result) for line in _wrapped(text, "  ")]
    for shown in filter(None, (tables.arms(result, top), tables.sessions(result, top))):
        lines += _table(shown, f" ({min(top, shown.total):,} of {shown.total:,})")
    if shown := tables.beliefs(result):
        lines += _table(shown, "")
    if result.unspanned:
        lines += [
            "",
            "The pulls say nothing about these directions, so arms with a part in them have no rank:",
        ]
        lines += [f"  {wording.direction(weights)}" for weights in result.unspanned[:_DIRECTIONS]]
        if len(result.unspanned) > _DIRECTIONS:
            lines.append(f"  and {len(result.unspanned) - _DIRECTIONS:,} more")
    return "\n".join(lines + _list("Notes:", map(wording.visible, result.notes)))


def _wrapped(text: str, lead: str = "") -> list[str]:
    """Never inside a flag or a name, which the user may copy."""
    return textwrap.wrap(
        text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _list(title: str, entries: Iterable[str]) -> list[str]:
    lines = [line for entry in entries for line in _wrapped(entry, "  - ")]
    return ["", title, *lines] if lines else []


def _table(shown: tables.Shown, extent: str) -> list[str]:
    return ["", f"{shown.title}{extent}:", *(f"  {line}" for line in text_table(shown.columns, shown.names))]
