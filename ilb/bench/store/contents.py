"""All that a store holds, as the current results and the older ones that the views leave out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ilb.bench.jobs import Job
from ilb.bench.store.results import Result, pooled
from ilb.bench.store.store import Entry, Store, listing
from ilb.bench.store.versions import changes, current_versions, result_key

# A note names this many commands; older_trials.csv has the rest.
MAX_COMMANDS = 5


@dataclass(frozen=True)
class Contents:
    # Of the store's files, from before they were read.
    listing: str
    current: list[Entry]
    older: list[Entry]
    # Says that there are older results, and how to update them, if any has not been computed anew.
    notes: list[str]

    @cached_property
    def results(self) -> list[Result]:
        return pooled(self.current)

    def of(self, jobs: Iterable[Job]) -> list[Result]:
        """The results that these jobs ask for, and no others."""
        trials: Counter[tuple[str, str]] = Counter()
        for job in jobs:
            trials |= Counter({(method, result_key(job, method)): job.trials for method in job.methods})
        asked = [e for e in (*self.current, *self.older) if e.trial < trials[e.method, e.key]]
        # Sharing the objects shares their bootstraps.
        return self.results if asked == self.current else pooled(asked)


def read_contents(store: Store) -> Contents:
    files, entries = listing(store.folder, "*.json*"), list(store.entries())
    versions = current_versions(store, entries)
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.method, entry.key].append(entry)
    rerun = list({entry.configuration: entry.axes for entry in entries if entry.version}.values())
    current, older, causes = [], [], {}
    for name, group in groups.items():
        if group[0].version:
            causes[name] = min((changes(entry, versions) for entry in group), key=len)
        else:
            # Format 1 has no versions, so its results stand until their configuration is run again.
            causes[name] = ["ilb"] if any(agree(group[0].axes, axes) for axes in rerun) else []
        if causes[name]:
            older += group
        else:
            current += group
    return Contents(files, current, older, _notes(_not_updated(older, current), causes))


def agree(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether these are one configuration, though a later ilb has more axes, or finds that one is unused."""
    return all(new.get(name) in (None, value) for name, value in old.items())


def updates(new: Entry, old: Entry) -> bool:
    """Whether one is what the other's command gives now."""
    alike = new.overridden == old.overridden or new.settings == old.settings
    return new.method == old.method and alike and agree(old.axes, new.axes)


def _not_updated(older: Sequence[Entry], current: Sequence[Entry]) -> list[Entry]:
    firsts: dict[str, dict[str, Entry]] = defaultdict(dict)
    trials = defaultdict(set)
    for entry in current if older else ():
        firsts[entry.method][entry.key] = entry
        trials[entry.key].add(entry.trial)
    done = {
        key: {trial for new in firsts[old.method].values() if updates(new, old) for trial in trials[new.key]}
        for key, old in {entry.key: entry for entry in older}.items()
    }
    return [old for old in older if old.trial not in done[old.key]]


def _notes(waiting: Sequence[Entry], causes: Mapping[tuple[str, str], list[str]]) -> list[str]:
    if not waiting:
        return []
    methods = ", ".join(sorted({entry.method for entry in waiting}))
    parts = ", ".join(sorted({part for entry in waiting for part in causes[entry.method, entry.key]}))
    commands = list(dict.fromkeys(entry.provenance["command"] for entry in waiting))
    more = len(commands) - MAX_COMMANDS
    lines = [
        f"{len(waiting)} result(s) of {methods} come from an older version of {parts}. They are left out "
        "of every summary, and kept in the store and older_trials.csv. To bring them up to date, rerun:",
        *commands[:MAX_COMMANDS],
        *([f"and {more} more, in the `command` column of older_trials.csv"] if more > 0 else []),
    ]
    return ["\n  ".join(lines)]
