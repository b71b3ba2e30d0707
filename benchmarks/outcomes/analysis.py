"""`--outcomes` on logs in which the pursued outcome is known."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import ilb
from benchmarks.common.findings import Findings, Study, Table, on_one_thread
from benchmarks.common.measures import rows, share_of
from benchmarks.common.panels import panel, series
from benchmarks.common.text import interval, number
from ilb.bench.views.report.plots import Plot

# The rivals' cosine with the pursued outcome, and whether the log has that outcome too.
CASES = [(0.0, True), (0.9, True), (0.99, True), (0.999, True), (0.5, False), (0.9, False)]
CANDIDATES, OFFSET, FINDINGS = 5, 0.3, ("one", "several", "none", "unknown")


def analyse(study: Study) -> Findings:
    trials = len(rows(study.results[0], "forward"))
    parallel, pooled = Parallel(-1 if trials > 1 else 1), defaultdict(list)
    for result in study.results:
        offers = "changing offers" if result.axes["instance"] == "contextual" else "fixed arms"
        for found in parallel(delayed(on_one_thread(_trial))(dict(result.axes), t) for t in range(trials)):
            for case, judged in zip(CASES, found, strict=True):
                pooled[offers, *case].append(judged)
    lines = []
    for (offers, cosine, logged), found in pooled.items():
        nearest = interval(share_of(log["nearest"] for log in found)) if logged else "not logged"
        counts = [str(sum(log["finding"] == finding for log in found)) for finding in FINDINGS]
        covered = number(np.mean([hit for log in found for hit in log["covered"]]))
        lines.append(
            [
                offers,
                f"{cosine:g}",
                nearest,
                *counts,
                interval(share_of(log["wrong"] for log in found)),
                covered,
            ]
        )
    header = ["Log", "Cosine", "Pursued is nearest", *FINDINGS, "Confidently wrong", "Coverage"]
    right = share_of(
        log["nearest"] for case, found in pooled.items() if case[1:] == (0.9, True) for log in found
    )
    return Findings(
        ("share of logs that rank the pursued outcome first, at cosine 0.9", right),
        {"How often the pursued outcome is ranked first.": _plot(pooled)},
        tables=[Table("How often each finding came, over both learners.", header, lines)],
    )


def _plot(pooled: dict[Any, list[dict[str, Any]]]) -> Plot:
    cosines = [cosine for cosine, logged in CASES if logged]
    panels = []
    for offers in dict.fromkeys(case[0] for case in pooled):
        shares = [share_of(log["nearest"] for log in pooled[offers, cosine, True]) for cosine in cosines]
        panels.append(panel(offers, [series("inverse", "auto", enumerate(shares))], map(str, cosines)))
    return Plot("nearest", "cosine with the rival outcomes", "share of logs (95% interval)", panels)


def _trial(axes: dict[str, Any], trial: int) -> list[dict[str, Any]]:
    changing, samples = axes["instance"] == "contextual", axes["demonstrator"] == "thompson"
    rng = np.random.default_rng([axes["seed"], trial, changing, samples])
    rounds, d, noise = int(axes["T"]), axes["d"], axes["noise"]
    theta = _unit(rng.normal(size=d))
    offers = _unit(rng.normal(size=(rounds, CANDIDATES, d) if changing else (1, axes["instance.arms"], d)))
    chosen, rewards = _play(np.broadcast_to(offers, (rounds, *offers.shape[1:])), theta, noise, samples, rng)
    taken = offers[np.arange(rounds) % len(offers), chosen]
    offered = offers - offers.mean(axis=1, keepdims=True)

    def scores(direction: np.ndarray) -> np.ndarray:
        return _unit((offered @ direction).ravel())

    outcomes, truth = {"pursued": rewards}, {"pursued": 0.0}
    for cosine, name in ((cosine, f"{rival} {cosine}") for cosine, _ in CASES for rival in "ab"):
        other = rng.normal(size=d)
        direction = cosine * theta + np.sqrt(1 - cosine**2) * _unit(other - theta * (other @ theta))
        outcomes[name] = OFFSET * name.startswith("b") + taken @ direction + noise * rng.normal(size=rounds)
        truth[name] = float(np.linalg.norm(scores(direction) - scores(theta)))
    tables = _tables(offers, chosen, pd.DataFrame(outcomes))
    answers: list[ilb.Estimate] = []

    def once(*arguments: Any) -> ilb.Estimate:
        """All cases have the same choices, so one fit serves them."""
        answers[:] = answers or [ilb.Auto()(*arguments)]
        return answers[0]

    once.takes_decisions = True  # type: ignore[attr-defined]
    judged = []
    for cosine, logged in CASES:
        names = ["pursued"] * logged + [f"a {cosine}", f"b {cosine}"]
        rest = [name for name in outcomes if name not in names]
        result = ilb.estimate(*tables, method=once, outcomes=names, ignore=rest, checks=False)
        judged.append(_judge(result.to_dict(), truth, logged))
    return judged


def _play(
    offers: np.ndarray, theta: np.ndarray, noise: float, samples: bool, rng: np.random.Generator
) -> Any:
    """The choices and rewards of LinUCB, or of Thompson sampling. The suite keeps no single reward."""
    inverse, moments, chosen, rewards = np.eye(len(theta)), np.zeros(len(theta)), [], []
    for offer in offers:
        if samples:
            bonus = offer @ np.linalg.cholesky(inverse) @ rng.normal(size=len(theta))
        else:
            bonus = 2 * np.sqrt(np.sum(offer @ inverse * offer, axis=1))
        chosen.append(np.argmax(offer @ inverse @ moments + noise * bonus))
        x = offer[chosen[-1]]
        rewards.append(x @ theta + noise * rng.normal())
        inverse -= np.outer(inverse @ x, inverse @ x) / (1 + x @ inverse @ x)
        moments += rewards[-1] * x
    return np.array(chosen), np.array(rewards)


def _tables(offers: np.ndarray, chosen: np.ndarray, outcomes: pd.DataFrame) -> list[pd.DataFrame]:
    """The log, and the arms table if the arms are fixed."""
    features = pd.DataFrame(np.concatenate(offers)).add_prefix("x")
    if len(offers) == 1:
        return [outcomes.assign(arm=chosen), features.assign(arm=range(len(features)))]
    number, arm = np.divmod(np.arange(len(features)), offers.shape[1])
    flags = arm == chosen[number]
    return [
        features.assign(round=number, arm=arm, chosen=flags).join(outcomes.set_axis(np.flatnonzero(flags)))
    ]


def _judge(answer: dict[str, Any], truth: dict[str, float], logged: bool) -> dict[str, Any]:
    finding, named = answer["pursued"]["finding"], answer["pursued"]["outcomes"]
    measured = [row for row in answer["outcomes"] if row["low"] is not None]
    return {
        "finding": finding,
        "nearest": bool(measured) and measured[0]["outcome"] == "pursued",
        "wrong": finding != "unknown" and "pursued" not in named if logged else finding == "one",
        "covered": [row["low"] <= truth[row["outcome"]] <= row["high"] for row in measured],
    }


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
