"""Figure 2 (a to f) of the inverse paper."""

import numpy as np

from benchmarks.common.course import Course, rates_table
from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.headlines import against_strongest, with_rewards
from benchmarks.common.measures import median
from benchmarks.common.panels import ERROR, over_rounds
from benchmarks.common.text import interval, sphere, with_means
from benchmarks.common.theory import (
    BOUNDED_ARMS,
    beats_baseline,
    fallbacks,
    has_bounded_arms,
)
from benchmarks.spheres.posterior import errors as posterior_errors
from ilb.bench.store.results import Result
from ilb.bench.store.statistics import bootstrap
from ilb.bench.views.report.plots import Plot

# Sampling a posterior costs several times as much as a trial.
POSTERIOR_TRIALS = 16
# Earlier phases have often dropped no arm.
LAST_PHASES = 4
RATED = ("auto", "guha_every", "lp_phase", "lp_time", "guha", "forward")


def analyse(study: Study) -> Findings:
    results = sorted(study.results, key=lambda result: result.axes["instance.normalize"])
    cells = {sphere(result): result for result in results}
    papers = {name: result for name, result in cells.items() if not result.axes["instance.normalize"]}
    plot = Plot("error", "rounds", ERROR, [over_rounds(name, result) for name, result in cells.items()])
    errors = [error for result in results if (error := median(result, "auto"))]
    courses = {name: Course.of_checkpoints(result, LAST_PHASES) for name, result in cells.items()}
    groups = {
        "Relative error under Phased Elimination, on the paper's six settings": results[: len(papers)],
        "The same on the ℓ5 sphere, scaled to the paper's assumptions": results[len(papers) :],
    }
    return Findings(
        ("error of auto, worst sphere", max(errors, default=None)),
        {"Error at the end of each phase.": plot},
        [
            with_means("Final relative error.", cells),
            rates_table(f"Rates over the last {LAST_PHASES} phases.", courses, RATED),
            fallbacks(cells),
            _limit(study, papers),
        ],
        beats_baseline("Figure 2, a to f", "on spheres", cells, BOUNDED_ARMS, has_bounded_arms),
        [
            against_strongest(what, own, "auto", beside=with_rewards(own))
            for what, own in groups.items()
            if own
        ],
    )


def _limit(study: Study, cells: dict[str, Result]) -> Table:
    columns = []
    for result in cells.values():
        auto, posterior, told = np.array(study.each_trial(result, posterior_errors, POSTERIOR_TRIALS)).T
        columns.append([interval(bootstrap(values)) for values in (auto, posterior, auto / posterior, told)])
    names = ["`auto`", "the posterior, told the true cuts", "their ratio", "the same, told every arm's fate"]
    return Table(
        f"What a log holds: final relative error on a second log of the first {POSTERIOR_TRIALS} instances.",
        ["Estimate", *cells],
        [[name, *row] for name, *row in zip(names, *columns, strict=True)],
    )
