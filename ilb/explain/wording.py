"""The sentences and number formats that the terminal and the page share."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ilb.display.text import visible
from ilb.explain.findings import Findings
from ilb.explain.items import is_one_offer

STANDING = "a standing preference"
_PREDICTORS = {
    "log_chance": "the learner model",
    "log_chance_popularity": "popularity so far",
    "log_chance_uniform": "a uniform choice",
}
_FIGURES = {
    "explained": "How much of the log the model explains, from 0 to 1",
    "noise": "Standard deviation of the rewards that the learner saw",
    "phases": "Phases of elimination that the learner finished",
    "uniform_share": "Share of the choices that were uniformly random",
    "switches": "Times that the learner moved to another arm",
    "switch_chance": "Typical chance that the model gave to the arm that the learner moved to",
    "fallbacks": "Share of the method's picks that fell back on any arm",
}


def headline(result: Findings) -> str:
    if result.theta is None:
        if result.sessions is not None and result.sessions["theta"].notna().any():
            return "The sessions show no reward in common, so each has its own answer."
        return "The log does not reveal what the learner was maximising."
    failed = {check.name for check in result.failed}
    if result.learner == STANDING:
        caveat = " It fails other checks too, so take θ as an average." * bool(failed - {"learning"})
        return (
            "The log shows a standing preference: the features explain"
            f" the choices, but nothing learns.{caveat}"
        )
    if failed and failed <= {"tested", "length"}:
        return "Take this answer with care: its model could not be tested on this log."
    if failed:
        return "Do not rely on this answer: the log fails the checks."
    if result.verdict == "ok":
        return "The log reveals the reward that the learner was maximising."
    if result.ranked:
        return "The log shows how the arms rank, but not the size of their rewards."
    return "The log shows which features count, and which way, but not the size of the rewards."


def theta_title(result: Findings) -> str:
    if result.theta is None:
        return "The closest fit, which is a summary of the log and no estimate"
    if result.own_units:
        meaning = "in the logit's own units: the change in log odds per unit of each feature"
    else:
        meaning = "the reward per unit of each feature" if result.verdict == "ok" else "as a direction only"
    return f"{'θ' if result.sessions is None else 'The θ that the sessions have in common'}, {meaning}"


def labels(names: Iterable[str], most: int) -> list[str]:
    """Each cut to about `most` characters, so that names which differ still do."""
    names = [visible(name) for name in names]
    alike = defaultdict(set)
    for name in names:
        alike[_short(name, most)].add(name)
    cut: dict[str, str] = {}
    for label, group in alike.items():
        pairs = zip(min(group), max(group), strict=False)
        start = next((n for n, (a, b) in enumerate(pairs) if a != b), len(min(group)))
        head, first = most // 3, max(most // 3, start - most // 6)
        shown = {
            name: label if len(group) == 1 else name[:head] + "..." + _short(name[first:], most - head - 3)
            for name in group
        }
        cut |= shown if len(set(shown.values())) == len(group) else {name: name for name in group}
    return [cut[name] for name in names]


def _short(text: str, most: int) -> str:
    """Cuts the middle, as ids tend to differ at one end or the other."""
    return text if len(text) <= most else f"{text[: most - most // 3 - 3]}...{text[-(most // 3) :]}"


def number(value: float) -> str:
    if not math.isfinite(value):
        return "unknown"
    return f"{value + 0:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e5 else f"{value:.3g}"


def interval(low: float, high: float) -> str:
    return f"{number(low)} to {number(high)}" if math.isfinite(low) and math.isfinite(high) else ""


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share < 0.995 else f"{100 * share:.3g}%"


def sentence(text: str) -> str:
    text = visible(text).strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") or not text else ".")


def chances(result: Findings) -> dict[str, float]:
    """For each predictor, the geometric mean of the chance that it gave each choice, from earlier ones."""
    values = {label: result.diagnostics.get(name, math.nan) for name, label in _PREDICTORS.items()}
    known = {label: math.exp(min(value, 0)) for label, value in values.items() if math.isfinite(value)}
    return known if _PREDICTORS["log_chance"] in known else {}


def figures(result: Findings) -> list[tuple[str, str]]:
    """The diagnostics that the fit does not show already, each in words if ilb knows it."""
    return [
        (_FIGURES.get(name, visible(name).replace("_", " ")), f"{v:,.6g}" if math.isfinite(v) else "unknown")
        for name, v in result.diagnostics.items()
        if name not in _PREDICTORS
    ]


def facts(result: Findings) -> list[tuple[str, str]]:
    rows = [("Learner", visible(result.learner).replace("_", " "))] if result.learner else []
    if predicted := chances(result):
        own, *others = predicted.items()
        beside = " and ".join(f"{percent(chance)} for {label}" for label, chance in others)
        fit = f"from earlier choices alone, the model gives the next a typical chance of {percent(own[1])}"
        rows.append(("Fit", f"{fit}, against {beside}" if beside else fit))
    elif math.isfinite(explained := result.diagnostics.get("explained", math.nan)):
        rows.append(
            ("Fit", f"{explained:.2f}, from 0 (the learner model explains nothing) to 1 (everything)")
        )
    if result.checks:
        count = len(result.checks)
        rows.append(("Checks", f"{count - len(result.failed)} of {count} passed"))
    return [*rows, ("Log", _size(result)), ("Method", visible(result.method)), ("Given", _given(result))]


def _size(result: Findings) -> str:
    log = result.log
    rounds = f"{log.rounds:,} rounds" + (f" in {log.sessions:,} sessions" if log.sessions > 1 else "")
    if is_one_offer(log):
        arms = f"{np.count_nonzero(log.totals):,} of {len(log.features):,} arms pulled"
    else:
        sizes = np.diff(log.offsets)
        arms = f"{sizes.min():,} to " * bool(np.ptp(sizes)) + f"{sizes.max():,} candidates in each round"
    return f"{rounds}; {arms}; {log.d:,} feature{'s' * (log.d > 1)}"


def _given(result: Findings) -> str:
    given, told = dict(result.given), []
    if "best_reward" in given:
        best, kappa = given.pop("best_reward"), given.pop("kappa")
        told.append(f"best reward {best - kappa:g} to {best:g}" if kappa else f"best reward {best:g}")
    if known := given.pop("known_reward", None):
        told.append(f"reward {known['reward']:g} of arm {visible(known['arm'])}")
    told += [f"{name.replace('_', ' ')} {value:g}" for name, value in given.items()]
    return "; ".join(told) or "nothing but the log"


def warnings(result: Findings) -> list[str]:
    """The failed checks, but for any that the reason quotes already."""
    messages = [sentence(check.message) for check in result.failed]
    return [message for message in messages if message[1:-1] not in result.reason]


def unused(result: Findings) -> list[str]:
    """What the checks found about columns that the learner did not use. It belongs beside θ."""
    return [sentence(c.message) for c in result.checks if c.name == "unused_columns" and c.passed]


def direction(weights: dict[str, float]) -> str:
    largest = sorted(weights, key=lambda name: -abs(weights[name]))[:6]
    shown = {name: weight for name, weight in weights.items() if name in largest}
    terms = [
        ("- " if w < 0 else "+ ") + ("" if abs(w) == 1 else f"{abs(w):.3g} * ") + label
        for label, w in zip(labels(shown, 40), shown.values(), strict=True)
    ]
    more = f" + {len(weights) - 6} smaller terms" if len(weights) > 6 else ""
    return " ".join(terms).removeprefix("+ ") + more
