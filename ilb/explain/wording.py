"""The sentences and number formats that the terminal and the page share."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ilb.display.text import shortened, visible
from ilb.errors import option
from ilb.explain.findings import Findings
from ilb.explain.items import is_one_offer

STANDING = "a standing preference"
# The checks that fail because nothing could be tested.
_UNTESTED = {"tested", "length", "checks"}
_CHECK_THE_READING = (
    "check that the columns were read as you meant, and then try a longer log, from the first round on"
)
_PREDICTORS = {
    "log_chance": "the learner model",
    "log_chance_popularity": "popularity so far",
    "log_chance_uniform": "a uniform choice",
}
_FIGURES = {
    "explained": "How much of the log the model explains, from 0 to 1",
    "noise": "Standard deviation of the rewards that the learner saw",
    "length_scale": "Distance over which the reward varies, over the arms' spread; 0 if not smooth",
    "phases": "Phases of elimination that the learner finished",
    "uniform_share": "Share of the choices that were uniformly random",
    "switches": "Times that the learner moved to another arm",
    "switch_chance": "Typical chance that the model gave to the arm that the learner moved to",
    "fallbacks": "Share of the method's picks that fell back on any arm",
}


def headline(result: Findings) -> str:
    failed = {check.name for check in result.failed} - {"learning"}
    if result.change is not None:
        return (
            f"No one θ holds: the preferences change near {visible(result.round_name(result.change.round))}."
        )
    if result.verdict == "not_identifiable":
        if result.sessions is not None and result.sessions["theta"].notna().any():
            return "The sessions show no reward in common, so each has its own answer."
        return "The log does not reveal what the learner was maximising."
    if result.learner == STANDING or (result.failed and not failed):
        caveat = " It fails other checks too, so take θ as an average." * bool(failed)
        return f"The log shows a standing preference, but not that anything learned.{caveat}"
    if failed - _UNTESTED:
        return "Do not rely on this answer: the log fails the checks."
    if failed:
        return "Take this answer with care: its model was not tested on this log."
    if result.verdict == "ok":
        return "The log reveals the reward that the learner was maximising."
    if result.ranked:
        return "The log shows how the arms rank, but not the size of their rewards."
    return "The log shows which features count, and which way, but not the size of the rewards."


def reasons(result: Findings) -> list[str]:
    """The failed checks, the gravest first, and then whatever else the method says."""
    failed = sorted(
        result.failed, key=lambda c: (c.name != "movement", c.name == "learning", c.name in _UNTESTED)
    )
    if result.change is not None and failed:
        # Advice from a model with one θ would mislead.
        others = f"Checks that assume one θ fail too: {', '.join(check.name for check in failed[1:])}."
        return [f"Failed check: {sentence(failed[0].message)}", *[others] * (len(failed) > 1)]
    rest = result.reason
    for check in failed:
        rest = re.sub(rf"([^.]*: )?{re.escape(check.message.rstrip('.'))}\.?", "", rest, flags=re.I)
    return [*(f"Failed check: {sentence(c.message)}" for c in failed), *filter(None, [sentence(rest)])]


def summary(result: Findings) -> list[tuple[str, str]]:
    """What is known, what is not, and the one thing to try next."""
    sound = result.verdict != "not_identifiable" and all(c.name == "learning" for c in result.failed)
    order = "how the arms rank" if result.ranked else "which features count, and which way"
    order = order if result.change is None else "a θ for the whole log"
    learns = sound and result.learner not in ("", STANDING)
    facts = [
        (order, sound),
        ("the size of the rewards", sound and result.verdict == "ok"),
        ("the kind of learner" if learns else "whether anything learned", learns),
        *[("the direction of θ before and after the change", True)] * (result.change is not None),
        *[("the part of θ in directions that were never tried", False)] * bool(result.unspanned),
    ]
    known = [fact for fact, holds in facts if holds] or ["only what was chosen, and when"]
    unknown = [fact for fact, holds in facts if not holds]
    rows = [("Known", "; ".join(known)), ("Unknown", "; ".join(unknown)), ("Next", _next_step(result))]
    return [(name, sentence(text)) for name, text in rows if text]


def _next_step(result: Findings) -> str:
    failed, fixed = {check.name for check in result.failed}, is_one_offer(result.log)
    curved = f"rank the arms without a linear model, with {option('method', 'smooth')}"
    missing = "add what the features lack, such as a product of two, or which items were available"
    near = f"at {result.round_name(result.change.round)}" if result.change else "into shorter stretches"
    steps = (
        ("movement" in failed, f"split the log {near}, and estimate from each part"),
        ("sessions" in failed, f"give each session its own θ, with {option('per_session')}"),
        (failed & {"linearity", "residuals", "popularity"}, curved if fixed else missing),
        ("checks" in failed, "run again with the checks"),
        (failed - {"learning"} or result.verdict == "not_identifiable", _CHECK_THE_READING),
        (result.learner == STANDING and not fixed, f"get standard errors with {option('method', 'logit')}"),
        ("learning" in failed, "to see whether anything learned, use a log that starts with the first round"),
        (
            result.verdict != "ok" and result.theta is not None and not result.own_units,
            _for_the_scale(result),
        ),
        (
            result.outcomes is None and result.theta is not None,
            f"if the log has outcomes, see which it pursued, with {option('outcomes')}",
        ),
    )
    return next((step for applies, step in steps if applies), "")


def _for_the_scale(result: Findings) -> str:
    hints = ("best_reward", "known_reward") if is_one_offer(result.log) else ("noise", "known_reward")
    hint = next((name for name in hints if name not in result.given), "exploration_scale")
    return f"for the size of the rewards, give {option(hint)}"


def pursued(result: Findings) -> str:
    if result.pursued is None:
        return ""
    finding, names = result.pursued.finding, [repr(name) for name in result.pursued.outcomes]
    said = {
        "one": f"Of these outcomes it pursued {''.join(names)}, or something that ranks much alike.",
        "several": f"The log cannot tell whether it pursued {' or '.join(names)}.",
        "none": "It pursued none of the outcomes named: each would have ranked the candidates otherwise.",
        "unknown": f"Only {''.join(names)} is not ruled out, but the log is too noisy to show it near."
        if names
        else "The log cannot tell which it pursued: that needs a θ with intervals, and outcomes that vary.",
    }[finding]
    doubted = finding != "unknown" and any(check.name != "learning" for check in result.failed)
    return said + " This rests on a θ that fails a check." * doubted


def theta_title(result: Findings) -> str:
    if result.change is not None:
        return f"θ as a direction, before and after {visible(result.round_name(result.change.round))}"
    if result.theta is None:
        return "The closest fit, which is no estimate and may follow only the late rounds"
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
        alike[shortened(name, most)].add(name)
    cut: dict[str, str] = {}
    for label, group in alike.items():
        pairs = zip(min(group), max(group), strict=False)
        start = next((n for n, (a, b) in enumerate(pairs) if a != b), len(min(group)))
        head, first = most // 3, max(most // 3, start - most // 6)
        shown = {
            name: label if len(group) == 1 else name[:head] + "..." + shortened(name[first:], most - head - 3)
            for name in group
        }
        cut |= shown if len(set(shown.values())) == len(group) else {name: name for name in group}
    return [cut[name] for name in names]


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
        (_FIGURES.get(name, visible(name).replace("_", " ")), _figure(value))
        for name, value in result.diagnostics.items()
        if name not in _PREDICTORS
    ]


def _figure(value: float) -> str:
    return "unknown" if not math.isfinite(value) else f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"


def facts(result: Findings) -> list[tuple[str, str]]:
    learner = visible(result.learner).replace("_", " ")
    rows = [("Learner", learner)] if learner and result.change is None else []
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
