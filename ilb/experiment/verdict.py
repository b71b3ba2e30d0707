"""The status, as a function of the ledger."""

from typing import Any

from ilb.experiment.candidates import Named, Rules
from ilb.experiment.evidence import Evidence
from ilb.experiment.ledger import Assignment, Entry, Ledger
from ilb.experiment.settings import Declarations
from ilb.experiment.status import ExperimentStatus, PolicyValue
from ilb.experiment.units import among
from ilb.io.tables.table import quoted
from ilb.pac.policies import Policy


def verdict(
    candidates: Named | Rules, declared: Declarations, ledger: Ledger
) -> tuple[ExperimentStatus, Policy]:
    """The status and its leader. Whole cycles earn a certificate, and any other outcome can withdraw it."""
    covered, whole = ledger.whole(declared.cycle), ledger.whole()
    evidence = Evidence(candidates, declared, covered).judge()
    stopped, held = evidence.done, ""
    later = sum(map(_outcomes, ledger.live[len(covered) :]))
    if stopped and (later or declared.unit_key):
        check = Evidence(candidates, declared, ledger.live, every_visit=True).judge(evidence.leader)
        if not check.done:
            stopped, evidence.certified = False, check.certified
            held = "The outcomes since, or those of returning users, do not bear out the earlier ones."
    if not stopped and len(whole) > len(covered):
        left = declared.cycle - _count(whole) % declared.cycle
        evidence, covered = Evidence(candidates, declared, whole).judge(), whole
        held = f"A certificate must wait for the end of the cycle, which lacks {_some(left, 'assignment')}."
    leader, shown = candidates.name(evidence.leader), candidates.shown(evidence.leader)
    values = [PolicyValue(candidates.name(p), *v) for p, v in zip(shown, evidence.values(shown), strict=True)]
    announced = [step["certified"] for step in ledger.course if step.get("certified")]
    status = ExperimentStatus(
        leader=leader,
        epsilon=float(evidence.certified),
        stopped=stopped,
        reason="certified" if stopped else "running",
        samples=evidence.samples + evidence.history.rounds,
        policies=values,
        goal=declared.epsilon,
        delta=declared.delta,
        missing=sum(assignment.missing for assignment in ledger.assignments()),
        waiting=sum(map(_outcomes, ledger.live[len(whole) :])),
        history=_guiding(ledger),
        withheld=held,
        withdrawn=next((name for name in reversed(announced) if not stopped or name != leader), None),
        covers=_covers(declared, ledger, covered, evidence),
        **_leads(candidates, declared, evidence, stopped),
    )
    return status, evidence.leader


def _leads(
    candidates: Named | Rules, declared: Declarations, evidence: Evidence, stopped: bool
) -> dict[str, Any]:
    place = None if declared.current is None else candidates.names.index(declared.current)
    found: dict[str, Any] = {
        "current": None if place is None else candidates.name(place),
        "samples_to_go": None,
    }
    if not evidence.seen.rounds:
        return found
    rivals = [policy for policy in candidates.shown(evidence.leader) if policy != evidence.leader]
    leads, least = evidence.leads_over(rivals)
    found["samples_to_go"] = 0 if stopped or evidence.done else evidence.to_go(leads, least)
    if place in rivals:
        found |= {"lead": float(leads[rivals.index(place)]), "least_lead": float(least[rivals.index(place)])}
    k = int(leads.argmin())
    second = {"runner_up_lead": float(leads[k]), "runner_up_least_lead": float(least[k])}
    return found | second | {"runner_up": candidates.name(rivals[k])}


def _covers(declared: Declarations, ledger: Ledger, entries: list[Entry], evidence: Evidence) -> str:
    """One sentence: which users, which unit and which period."""
    if not evidence.seen.rounds:
        return ""
    assignments = [entry for entry in entries if isinstance(entry, Assignment)]
    count, guides = len(assignments), [log for log in ledger.logs if not log.held_out]
    period = ["the first assignment" if count == 1 else f"the first {count:,} assignments"] * bool(count)
    if count and declared.cycle > 1 and count % declared.cycle == 0:
        period[0] += f" ({_some(count // declared.cycle, 'whole cycle')})"
    if evidence.seen.history.rounds or any(
        log.probabilities is not None for log in ledger.logs if log in entries
    ):
        period.append("the held-out history")
    if declared.unit_key:
        unit = f"each {quoted(declared.unit)} counted once"
    elif declared.unit or not all(entry.ids for entry in entries if entry not in guides):
        unit = f"each row {'declared' if declared.unit else 'taken'} to be a different user"
    else:
        unit = "whose ids never repeat"
    text = f"This covers the {evidence.seen.rounds:,.0f} users of {' and '.join(period)}, {unit}"
    logs = [log for log in ledger.logs if log in entries and log.held_out]
    # History and an assignment are separate draws, so the test holds for a user who is in both.
    if any(among(keys, name, logs).any() for a in assignments for name, keys in a.ids.items()):
        text += " (but some are in the history and in an assignment, and count in each)"
    if lost := sum(len(a.codes) - a.recorded for a in assignments):
        default = declared.default_reward
        meaning = "against the leader" if default is None else f"as {default:g}"
        text += f", with {_some(lost, 'missing outcome')} counted {meaning}"
    if cancelled := ledger.assignments("cancelled"):
        text += f", and leaves out {_some(len(cancelled), 'cancelled assignment')}"
    return text + "."


def _guiding(ledger: Ledger) -> int:
    """The rows of history that were not declared held out, then or since."""
    declared = {mark for log in ledger.logs if log.held_out for mark in log.marks}
    return sum(
        log.history.rounds for log in ledger.logs if not log.held_out and declared.isdisjoint(log.marks)
    )


def _outcomes(entry: Entry) -> int:
    return entry.recorded if isinstance(entry, Assignment) else entry.history.rounds * entry.held_out


def _count(entries: list[Entry]) -> int:
    return sum(isinstance(entry, Assignment) for entry in entries)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
