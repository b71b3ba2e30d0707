"""What a reader is told in words: who won and how sure that is, and what the methods and terms mean."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ilb.bench.store.results import MethodResult, Result
from ilb.bench.store.statistics import LEAST_TRIALS, Interval

METHODS = {
    "auto": "tells the kind of learner from the log, fits it, and tests that fit",
    "cuts": "reads θ from the arms that an eliminating learner dropped in each phase",
    "switches": "reads θ from the rounds at which an optimistic learner changed arms",
    "choices": "reads θ from how often a randomised learner drew each arm",
    "logit": "fits a conditional logit, which takes the preference as fixed",
    "logit_late": "fits a conditional logit to the later rounds of each session",
    "icb": "is the Bayesian method of Hüyük, Jarrett and van der Schaar",
    "forward": "regresses on the rewards, which no inverse method sees",
    "guha": "is the baseline of Guha et al.: it solves d equations, one for each of d eliminated arms",
    "guha_all": (
        "is the baseline of Guha et al., fitted to all the arms that it picks from, which is harder to beat"
    ),
    "guha_every": "is least squares on the arms that each phase eliminated, and on those that are left",
    "mean_pull": "points θ at a weighted mean of the pulled arms",
    "guo": "is the estimator of Guo et al., which treats every arm on its own",
    "top_arm": "points θ at the most pulled arm",
    "lp_fixed": "is a linear program in which a pulled arm is within a fixed width of the best",
    "lp_phase": "is a linear program on the pulls, with a width that halves in each phase",
    "lp_time": "is a linear program on the pulls, with a width that shrinks with the round",
    "lp_linucb": "is a linear program on the pulls, with LinUCB's own width",
    "lp_unified": "is a linear program on the pulls, with a width that suits either learner",
    "anytime": "samples by the best design for its estimates so far, and may stop at any time",
    "anytime_linear": "is anytime for rewards that are linear in given features",
    "abn": "is an A/B/n test of a fixed size, for which it is told the true gap; it certifies nothing",
    "uniform": "draws actions evenly, as an A/B test does, and stops by anytime's rule",
    "exp4": "minimises regret, and stops by anytime's rule",
    "ilovetoconbandits": "minimises regret through an oracle, and stops by anytime's rule",
    "coda": "is the oracle-efficient method of Li et al., which samples in rounds",
    "coda_anytime": "samples by coda's design, and stops by anytime's rule",
    "sequential_halving": "spends a fixed budget in equal rounds, and drops half of the policies after each",
    "track_and_stop": "tracks the best design for its estimates so far, and stops by a likelihood ratio",
    "top_two": "plays a likely leader and its nearest challenger, and stops by a likelihood ratio",
    "rage_elimination": (
        "samples in rounds by an optimal design, and drops the policies that are clearly worse"
    ),
    "rage_gaps": "samples in rounds by an optimal design that weighs policies by their estimated gaps",
    "rage_elimination_linear": "is rage_elimination for rewards that are linear in given features",
    "rage_gaps_linear": "is rage_gaps for rewards that are linear in given features",
}
OUTCOMES = {
    "unscored": "the method answered, but only with a direction, which this score cannot judge",
    "infeasible": "no θ met the method's constraints",
    "skipped": "the method does not apply to this log, or declined to answer",
    "budget": "the samples ran out before the method could stop, so its true count is higher (≥)",
    "error": "the method raised an error, or ran out of time",
}


def number(value: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def share(value: float) -> str:
    """Never rounded to all or none."""
    return f"{min(max(value, 0.01), 0.99) if 0 < value < 1 else value:.0%}"


def bounds(interval: Interval) -> str:
    return f"[{number(interval.low)}, {number(interval.high)}]" if interval.bounded else ""


def with_bounds(interval: Interval) -> str:
    return f"{number(interval.value)} {bounds(interval)}".strip()


def verdict(results: Sequence[Result]) -> str:
    task = results[0].task
    present = sorted({m.method for result in results for m in result.methods.values() if m.is_reference})
    aside = f" ({', '.join(present)} is a reference, and is not ranked.)" if present else ""
    if not any(result.winners for result in results):
        return f"No method can be ranked by {task.metric.label}.{aside}"
    return (_of_one(results[0]) if len(results) == 1 else _of_many(results)) + aside


def _of_one(result: Result) -> str:
    best, label, baseline = result.winners[0], result.task.metric.label, result.task.baselines[0]
    assert best.value
    names = " and ".join(method.name for method in result.winners)
    said = (
        f"Best: {names}{', in a tie' * (len(result.winners) > 1)}, with"
        f" {result.task.metric.pooled} {label} {with_bounds(best.value)}."
    )
    if isinstance(ratio := result.ratio(best, baseline), Interval) and best.method != baseline:
        said += f" That is {with_bounds(ratio)} times {baseline}'s."
    if not best.value.bounded:
        return f"{said} With fewer than {LEAST_TRIALS} trials, nothing says how sure that is."
    if len(result.winners) == 1 and (second := result.runner_up):
        said += (
            f" Its lead over {second.name} {'is beyond chance' if _is_clear(result) else 'may be chance'}."
        )
    return said


def _is_clear(result: Result) -> bool:
    behind = result.runner_up and result.difference(result.runner_up, result.winners[0])
    return bool(behind and behind.low > 0)


def _of_many(results: Sequence[Result]) -> str:
    task, baseline = results[0].task, results[0].task.baselines[0]
    wins = Counter(" and ".join(m.name for m in result.winners) for result in results if result.winners)
    tied = {" and ".join(m.name for m in result.winners) for result in results if len(result.winners) > 1}
    counts = ", ".join(f"{names}{' tie' * (names in tied)} in {count}" for names, count in wins.most_common())
    said = f"Best by {task.metric.pooled} {task.metric.label}, of {len(results)} configurations: {counts}."
    ratios = [result.ratio(result.winners[0], baseline) for result in results if result.winners]
    values = sorted(ratio.value for ratio in ratios if isinstance(ratio, Interval))
    if set(values) - {1}:
        spread = " to ".join(dict.fromkeys(map(number, (values[0], values[-1]))))
        said += f" The best has {spread} times {baseline}'s, in the {len(values)} where both have a score."
    if contested := [result for result in results if len(result.winners) == 1 and result.runner_up]:
        said += (
            " Its lead over the next is beyond chance in"
            f" {sum(map(_is_clear, contested))} of {len(contested)}."
        )
    return said


def remarks(methods: Sequence[MethodResult]) -> Iterator[str]:
    """What a score does not show. `methods` may hold one method's results in several configurations."""
    for name in dict.fromkeys(method.name for method in methods):
        rows = [row for method in methods if method.name == name for row in method.final.values()]
        shares = [
            row["diagnostics.fallbacks"] for row in rows if row.get("diagnostics.fallbacks") is not None
        ]
        if count := sum(map(bool, shares)):
            yield (
                f"{name} fell back on a near-random pick in {count} of {len(shares)}"
                " trials, as its authors' code does."
            )
