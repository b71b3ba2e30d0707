"""Vowpal Wabbit's logs of `--cb_adf` decisions, in text or JSON, as a table with a row per candidate."""

import json
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilb.errors import option
from ilb.io.logs.features import check_offers
from ilb.io.tables import Column, Table
from ilb.io.tables.ids import natural
from ilb.io.tables.table import listed, quoted

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LABEL = re.compile(rf"(?:(shared)|\d+:[^\s:]+:({_NUMBER}))?(?:(?:^|\s+)'?([^\s:]+))?\s*")
_LABELLED_LINE = re.compile(rf"^[ \t]*(shared|\d+:[^\s:|]+:{_NUMBER})([ \t]+[^\s|]+)?[ \t]*\|".encode(), re.M)
_ID_FEATURE = re.compile(r"(?:(?:item|action|arm|article)_?)?id=(.+)|(?:item|action|arm|article)=(.+)", re.I)
_START = 2**16

# For each feature, the rows or the decisions that have it, and its values there.
Sparse = dict[str, tuple[Any, Any]]


@dataclass(eq=False)
class Events(Table):
    """A table whose format says which part each column plays."""

    parts: dict[Column, str] = field(default_factory=dict)

    def declare(self, name: str, part: str, cells: Any) -> None:
        self.add(name, len(self.columns), pa.array(cells))
        self.parts[self.columns[-1]] = part


class _Entry(NamedTuple):
    """A candidate, or what all candidates of a decision share."""

    line: int
    decision: int
    tag: str
    shared: bool
    chosen: bool
    chance: float
    # Each name is "namespace^feature".
    features: Iterable[tuple[str, float]]


def read_vowpal(context: Sequence[str], table: Table, start: bytes, blocks: Iterator[bytes]) -> Table | None:
    """None, with `blocks` untouched, if `start` is in neither format."""
    head = start[:_START].lstrip()
    is_json = head.startswith(b"{") and re.search(rb'"_multi"\s*:', head)
    if not is_json and not _LABELLED_LINE.search(head):
        return None
    lines = enumerate((text.strip() for block in blocks for text in block.decode().split("\n")[:-1]), 1)
    entries = (_from_json if is_json else _from_text)(table, lines)
    return _tabulate(Events(table.name, notes=table.notes), entries, context)


def _from_text(table: Table, lines: Iterable[tuple[int, str]]) -> Iterator[_Entry]:
    decision = 0
    for line, text in lines:
        start, *sections = text.split("|")
        if not text:
            decision += 1
        elif sections and (label := _LABEL.fullmatch(start)):
            shared, chance, tag = label.groups("")
            features = _text_features(sections)
            yield _Entry(line, decision, tag, bool(shared), bool(chance), float(chance or "nan"), features)
        else:
            table.fail(
                f"{quoted(text)} is no line of Vowpal Wabbit's cb_adf text, which is `shared`, "
                "`action:cost:probability` or nothing, then | and the features",
                line - table.first,
            )


def _text_features(sections: Sequence[str]) -> Iterator[tuple[str, float]]:
    """A section starts with its namespace, or with a space."""
    for section in sections:
        words = section.split()
        space, weight = _valued(words.pop(0)) if section[:1].strip() else ("", 1.0)
        for name, value in map(_valued, words):
            yield f"{space}^{name}", value * weight


def _valued(word: str) -> tuple[str, float]:
    """`price:2.5` is 2.5 of price. `red` is 1 of red, and `colour:red` is 1 of colour=red."""
    name, colon, value = word.partition(":")
    try:
        return name, float(value) if colon else 1.0
    except ValueError:
        return word.replace(":", "="), 1.0


def _from_json(table: Table, lines: Iterable[tuple[int, str]]) -> Iterator[_Entry]:
    rewards = 0
    for line, text in lines:
        try:
            event = json.loads(text) if text else None
            # The service writes a reward that came late on a line of its own.
            rewards += (late := isinstance(event, dict) and "RewardValue" in event)
            for found, shared, chosen, chance in () if event is None or late else _decision(event):
                features = list(_json_features(found, "", ""))
                yield _Entry(line, line, str(found.get("_tag", "")), shared, chosen, chance, features)
        except (ValueError, RecursionError, OverflowError) as error:
            cause = f"not valid JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            table.fail(f"{cause}; Vowpal Wabbit's JSON has one decision to a line", line - table.first)
    if rewards:
        table.notes.append(f"Skipped {rewards:,} line(s) that hold only a reward.")


def _decision(event: Any) -> Iterator[tuple[dict[str, Any], bool, bool, float]]:
    """For the context and each candidate: its features, whether it is shared or chosen, and its chance."""
    context: Any = event.get("c", event) if isinstance(event, dict) else None
    actions = context.get("_multi") if isinstance(context, dict) else None
    if not (actions and isinstance(actions, list) and all(isinstance(action, dict) for action in actions)):
        raise ValueError("no list of candidates under `_multi`")
    if "_slots" in context:
        raise ValueError("a decision with `_slots` fills several places, which ilb does not read")
    places = range(1, len(actions) + 1)
    ranked, chances = event.get("a", []), event.get("p", [])
    if context is event:
        ranked, chances = [], []
    if not (isinstance(ranked, list) and isinstance(chances, list) and len(ranked) == len(chances)):
        raise ValueError("`a` and `p` must be lists of one length")
    if not all(a in places for a in ranked) or len(set(ranked)) < len(ranked):
        raise ValueError(f"`a` must list different candidates, from 1 to {len(actions)}")
    index = event.get("_labelIndex")
    choice = index + 1 if type(index) is int else event.get("_label_Action", ranked[0] if ranked else None)
    if choice is not None and choice not in places:
        raise ValueError(f"the chosen action, {choice}, is not among the {len(actions)} candidates")
    logged = {choice: event.get("_label_probability", math.nan), **dict(zip(ranked, chances, strict=True))}
    if not all(type(chance) in (int, float) for chance in logged.values()):
        raise ValueError("a probability is not a number")
    yield context, True, False, math.nan
    for place, action in zip(places, actions, strict=True):
        # A candidate that `a` leaves out was excluded from this decision.
        if not ranked or place in logged:
            yield action, False, place == choice, float(logged.get(place, math.nan))


def _json_features(value: Any, space: str, name: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for part, item in value.items():
            if part == "_text":
                yield from ((f"{name}^{word}", 1.0) for word in str(item).split())
            elif not part.startswith("_"):
                yield from _json_features(item, name, part)
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from _json_features(item, space, name if isinstance(item, dict | str) else f"{name}[{n}]")
    elif isinstance(value, str):
        yield f"{space}^{name}={value}", 1.0
    elif value is not None:
        yield f"{space}^{name}", float(value)


def _tabulate(table: Events, entries: Iterable[_Entry], context: Sequence[str]) -> Events:
    rows, own, common = _gather(table, entries)
    if not rows:
        table.fail("it has no candidates")
    table.lines, decisions, tags, _, chosen, chance = map(np.array, zip(*rows, strict=True))
    if chosen.all() and not common:
        table.fail(
            "every line has a label, as in Vowpal Wabbit's single-line --cb text, where ilb reads the "
            f"multi-line cb_adf; save it as a table of action and context, and use {option('context')}"
        )
    if (bad := (chance < 0) | (chance > 1) | (chosen & (chance == 0))).any():
        table.fail(f"{chance[bad.argmax()]:g} is no probability of this choice", int(bad.argmax()))
    table.notes.append("This is a log of Vowpal Wabbit. Its probabilities were read, and not its costs.")
    table.declare("decision", "round", np.cumsum(np.diff(decisions, prepend=-1) != 0))
    table.declare("the label", "chosen", chosen)
    table.declare("the log", "probability", chance)
    _add_ids(table, own, tags)
    wanted = _shared(table, list(common), context)
    check_offers(table, len(rows), len(own) + len(wanted))
    for name in sorted(own, key=natural):
        table.declare(name, "feature", np.bincount(*own[name], len(rows)))
    for name in sorted(wanted, key=natural):
        values = np.bincount(*common[name], decisions[-1] + 1)[decisions]
        table.declare(f"shared {name}" if name in own else name, "context", values)
    return table


def _gather(table: Table, entries: Iterable[_Entry]) -> tuple[list[Any], Sparse, Sparse]:
    """The candidates, their features, and the shared features."""
    rows: list[Any] = []
    own: Sparse = defaultdict(lambda: (array("i"), array("d")))
    common = own.copy()
    for entry in entries:
        store, place = (common, entry.decision) if entry.shared else (own, len(rows))
        for name, value in entry.features:
            if not math.isfinite(value):
                table.fail(f"the feature {quoted(name)} is not a finite number", entry.line - table.first)
            places, values = store[name]
            places.append(place)
            values.append(value)
        if not entry.shared:
            rows.append(entry[:-1])
    # A name loses its namespace, unless two have a feature of this name.
    short = {name: name.partition("^")[2] for name in (*own, *common)}
    counts = Counter(short.values())
    plain = {name: end if end and counts[end] == 1 else name for name, end in short.items()}
    return rows, {plain[name]: own[name] for name in own}, {plain[name]: common[name] for name in common}


def _shared(table: Table, names: Sequence[str], context: Sequence[str]) -> list[str]:
    """The shared features that the user asks for. `colour` stands for colour=red and the like."""
    for asked in context:
        if not any(asked in (name, name.partition("=")[0]) for name in names):
            table.fail(f"no shared feature {quoted(asked)}; it has {listed(map(quoted, names))}")
    wanted = [name for name in names if name in context or name.partition("=")[0] in context]
    if unused := [quoted(name) for name in names if name not in wanted]:
        table.notes.append(
            f"Left out the shared features, which never vary within an offer: {listed(unused)}. "
            f"{option('context')} gives each arm its own θ for them."
        )
    return wanted


def _add_ids(table: Events, own: Sparse, tags: Any) -> None:
    """From a feature such as id=tea, which is then no feature, or else from tags."""
    found = {name: match[1] or match[2] for name in own if (match := _ID_FEATURE.fullmatch(name))}
    places = sorted((row, text) for name, text in found.items() for row in own[name][0])
    if [row for row, _ in places] == list(range(len(tags))):
        table.declare("id", "arm", [text for _, text in places])
        for name in found:
            del own[name]
    # A tag may name the decision instead, and then it is not any candidate's own.
    elif all(tags) and tags[0] != tags[min(1, len(tags) - 1)]:
        table.declare("id", "arm", tags.tolist())
