"""Vowpal Wabbit's logs of `--cb_adf` decisions, in text or JSON, as a table with a row per candidate."""

import json
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilb.errors import option
from ilb.io.logs.features import check_offers
from ilb.io.tables import Column, Table
from ilb.io.tables.ids import natural
from ilb.io.tables.table import listed, quoted

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LABEL = re.compile(rf"(?:(shared)|\d+:({_NUMBER}):({_NUMBER}))?(?:(?:^|\s+)'?([^\s:]+))?\s*")
_LABELLED_LINE = re.compile(rf"^[ \t]*(shared|\d+:[^\s:|]+:{_NUMBER})([ \t]+[^\s|]+)?[ \t]*\|".encode(), re.M)
_ID_FEATURE = re.compile(r"(?:(?:item|action|arm|article)_?)?id=(.+)|(?:item|action|arm|article)=(.+)", re.I)
_START = 2**16
# Its other kinds of log, by how a line starts.
_OTHER_KINDS = {
    r"slates (shared|action|slot)\b.*\||\{.*\"_slot_id\"": "slates",
    r"ccb (shared|action|slot)\b.*\||\{.*\"_slots\"": "conditional contextual bandits (CCB)",
    r"ca \S+ *\||\{.*\"_label_ca\"": "continuous actions",
    rf"[^\W\d][^\s:|]*:{_NUMBER}:{_NUMBER}[^|]*\|": "named actions",
    rf"\d+:{_NUMBER}( [^|]*)?\|\S* \S": "cost-sensitive classes",
    rf"{_NUMBER}( \S+){{0,2}} \|\w* [^|]*[^\W\d]\w*:{_NUMBER}( |$)": "supervised learning",
    r"\{(?!.*\"_multi\").*\"_label_[Aa]ction\"": "a fixed set of actions (--cb)",
}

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
    cost: float
    # Each name is "namespace^feature".
    features: Iterable[tuple[str, float]]


def read_vowpal(context: Sequence[str], table: Table, start: bytes, blocks: Iterator[bytes]) -> Table | None:
    """None, with `blocks` untouched, if `start` is in neither format."""
    head = start[:_START].lstrip()
    is_json = head.startswith((b"{", b"[")) and re.search(rb'"_multi"\s*:', head)
    text = head.decode(errors="ignore")
    for pattern, kind in _OTHER_KINDS.items():
        if re.search(f"^({pattern})", text, re.M) and not (is_json and "--cb" in kind):
            table.fail(
                f"this is Vowpal Wabbit's format for {kind}, which ilb does not read. "
                "It reads cb_adf: one choice among listed candidates"
            )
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
            shared, cost, chance, tag = label.groups("")
            features = _text_features(sections)
            yield _Entry(
                line,
                decision,
                tag,
                bool(shared),
                bool(chance),
                float(chance or "nan"),
                float(cost or "nan"),
                features,
            )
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
        places = count()
        for name, value in map(_valued, words):
            # Features with no name are told apart by their place.
            yield f"{space}^{name or f'{space}[{next(places)}]'}", value * weight


def _valued(word: str) -> tuple[str, float]:
    """`price:2.5` is 2.5 of price. `red` is 1 of red, and `colour:red` is 1 of colour=red."""
    name, colon, value = word.partition(":")
    try:
        return name, float(value) if colon else 1.0
    except ValueError:
        return word.replace(":", "="), 1.0


def _from_json(table: Table, lines: Iterable[tuple[int, str]]) -> Iterator[_Entry]:
    skipped, thinned = defaultdict(list), 0.0
    for line, text in (pair for pair in lines if pair[1]):
        try:
            event = _lowered(json.loads(text))
            if reason := _no_decision(event):
                skipped[reason].append(str(line))
                continue
            thinned = max(thinned, float(event.get("pdrop") or 0))
            for found, *label in _decision(event):
                features = list(_json_features(found, "", ""))
                yield _Entry._make((line, line, str(found.get("_tag", "")), *label, features))
        except json.JSONDecodeError:
            skipped["are cut short or are no JSON"].append(str(line))
        except (ValueError, TypeError, RecursionError, OverflowError) as error:
            table.fail(str(error), line - table.first)
    for reason, places in skipped.items():
        table.notes.append(f"Skipped {len(places):,} line(s) that {reason}: {listed(places, 5)}.")
    if thinned:
        table.notes.append(
            f"The log was thinned: up to {thinned:.0%} of the events were dropped (`pdrop`). A learner that "
            "saw them too will seem to learn faster than it did."
        )


def _lowered(found: Any) -> dict[str, Any]:
    """The keys of a label come in either case."""
    pairs = found.items() if isinstance(found, dict) else ()
    return {name.lower() if name.startswith("_") else name: value for name, value in pairs}


def _no_decision(event: dict[str, Any]) -> str:
    context = event.get("c", event)
    if not (isinstance(context, dict) and context.get("_multi")):
        return "hold no decision, such as late rewards"
    unlearned = event.get("_skiplearn") or event.get("pdrop") == 1
    return "the learner did not learn from (`_skipLearn`)" if unlearned else ""


def _label(found: dict[str, Any]) -> dict[str, Any]:
    """From `_label`, as text or an object, or from `_label_cost` and the like."""
    label = found.get("_label", {})
    if isinstance(label, str):
        return dict(zip(("action", "cost", "probability"), map(float, label.split(":")), strict=False))
    parts = {name.removeprefix("_label_"): found[name] for name in found if name.startswith("_label_")}
    return {name.lower(): value for name, value in dict(label).items()} | parts


def _decision(event: dict[str, Any]) -> Iterator[tuple[Any, bool, bool, float, float]]:
    """For the context and each candidate: features, whether it is shared or chosen, chance and cost."""
    context = event.get("c", event)
    actions = context["_multi"]
    if not (isinstance(actions, list) and all(isinstance(action, dict) for action in actions)):
        raise ValueError("no list of candidates under `_multi`")
    if "_slots" in context:
        raise ValueError("a decision with `_slots` fills several places, which ilb does not read")
    places = range(1, len(actions) + 1)
    ranked, chances = ([], []) if context is event else (event.get("a", []), event.get("p", []))
    if not (isinstance(ranked, list) and isinstance(chances, list) and len(ranked) == len(chances)):
        raise ValueError("`a` and `p` must be lists of one length")
    if not all(a in places for a in ranked) or len(set(ranked)) < len(ranked):
        raise ValueError(f"`a` must list different candidates, from 1 to {len(actions)}")
    labels = {n: label for n, action in enumerate(actions, 1) if (label := _label(_lowered(action)))}
    label, index = _label(event), event.get("_labelindex")
    choice = index + 1 if type(index) is int else label.get("action", ranked[0] if ranked else None)
    if not labels and choice is not None:
        if choice not in places:
            raise ValueError(f"the chosen action, {choice}, is not among the {len(actions)} candidates")
        labels = {choice: label}
    logged = {n: labels[n].get("probability", math.nan) for n in labels} | dict(
        zip(ranked, chances, strict=True)
    )
    yield context, True, False, math.nan, math.nan
    for place, action in enumerate(actions, 1):
        # A candidate that `a` leaves out was excluded from this decision.
        if not ranked or place in logged:
            cost = labels.get(place, {}).get("cost", math.nan)
            yield action, False, place in labels, float(logged.get(place, math.nan)), float(cost)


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
        table.fail("it has no decision; Vowpal Wabbit's JSON has one to a line")
    table.lines, decisions, tags, _, chosen, chance, cost = map(np.array, zip(*rows, strict=True))
    if chosen.all() and not common:
        table.fail(
            "every line has a label, as in Vowpal Wabbit's single-line --cb text, where ilb reads the "
            f"multi-line cb_adf; save it as a table of action and context, and use {option('context')}"
        )
    if (bad := (chance < 0) | (chance > 1) | (chosen & (chance == 0))).any():
        table.fail(f"{chance[bad.argmax()]:g} is no probability of this choice", int(bad.argmax()))
    table.declare("decision", "round", np.cumsum(np.diff(decisions, prepend=-1) != 0))
    table.declare("the label", "chosen", chosen)
    table.declare("the log", "probability", chance)
    _add_ids(table, own, tags)
    if "reward" not in own:
        table.declare("reward", "outcome", pa.array(-cost, from_pandas=True))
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
    """From a feature such as id=tea, which stays a feature, or else from tags."""
    found = {name: match[1] or match[2] for name in own if (match := _ID_FEATURE.fullmatch(name))}
    places = sorted((row, text) for name, text in found.items() for row in own[name][0])
    if [row for row, _ in places] == list(range(len(tags))):
        table.declare("id", "arm", [text for _, text in places])
    # A tag may name the decision instead, and then it is not any candidate's own.
    elif all(tags) and tags[0] != tags[min(1, len(tags) - 1)]:
        table.declare("id", "arm", tags.tolist())
