"""What more than one study takes from the inverse paper."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from benchmarks.common.claims import Case, Claim, Rule
from benchmarks.common.findings import Table
from benchmarks.common.measures import mean, ratio, ratio_of_means, share
from benchmarks.common.text import answered, interval
from ilb import PhasedElimination
from ilb.bench.store.results import Result

BOUNDED_ARMS = "no arm is longer than 1, which the paper assumes but its ℓ5 sphere breaks"
AGAINST_FORWARD = "the same method against `forward`, which sees the rewards"


def has_bounded_arms(result: Result) -> bool:
    return result.axes["instance.normalize"] or result.axes["instance.p"] <= 2


def allowed_factor(axes: Mapping[str, Any]) -> float:
    """How far an LP's error may exceed the lower bound, by Theorems 2 to 7, without the hidden constant."""
    d, delta, rounds = axes["d"], axes["delta"], axes["T"]
    if axes["demonstrator"] == "linucb":
        return math.sqrt(d**7 * math.log(rounds) ** 7) * math.log(1 / delta)
    learner, phases, played = PhasedElimination(delta), 0, 0.0
    while played < rounds:
        phases += 1
        played += learner.phase_length(phases, d)
    return math.sqrt(d**4 * math.log(rounds) * math.log(phases / delta))


def fallbacks(results: dict[str, Result]) -> Table:
    key = "diagnostics.fallbacks"
    trials = (share(result, "guha", lambda row: bool(row.get(key))) for result in results.values())
    picks = (mean(result, "guha", key) for result in results.values())
    return Table(
        "`guha` picks d arms by two tests. Where no arm passes both, it falls back to a near-random pick, "
        "as its authors' code does. `guha_all` and `guha_every` pick no arms, and are harder to beat.",
        ["Share that fell back", *results],
        [["Trials", *map(interval, trials)], ["Picks", *map(interval, picks)]],
    )


def beats_baseline(
    source: str, place: str, results: dict[str, Result], condition: str, inside: Callable[[Result], bool]
) -> list[Claim]:
    """The claim of Figure 2, for each of the two LPs that it shows."""
    return [
        Claim(
            "inverse",
            source,
            f"{name} (`{method}`) consistently beats the estimator of Guha et al. {place}.",
            f"`{method}`'s final relative error over `guha`'s: the median ratio, and the ratio of the means",
            Rule.BELOW,
            AGAINST_FORWARD,
            [
                Case(
                    f"{label}, {kind} {answered(r, method, 'guha')}",
                    measure(r, method, "guha"),
                    1,
                    measure(r, method, "forward"),
                    inside(r),
                )
                for label, r in results.items()
                for kind, measure in (("median", ratio), ("means", ratio_of_means))
            ],
            condition,
        )
        for method, name in (("lp_phase", "Algorithm 3 with the least constant"), ("lp_time", "Algorithm 4"))
    ]
