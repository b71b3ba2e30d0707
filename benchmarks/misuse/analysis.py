"""How often each misuse ends in a refusal, and how often in a false certificate."""

from collections import Counter

from joblib import Parallel, delayed

from benchmarks.common.findings import Findings, Study, Table
from benchmarks.common.measures import rows, share_of
from benchmarks.common.panels import SAMPLES, against_axis
from benchmarks.common.text import interval
from benchmarks.misuse import runs
from ilb.bench.views.report.plots import Plot

# For each trial of the study.
RUNS = 10


def analyse(study: Study) -> Findings:
    trials = len(rows(study.results[0], "anytime"))
    parallel, seeds = Parallel(-1 if trials > 1 else 1), range(RUNS * trials)
    found = {name: parallel(delayed(runs.play)(name, seed) for seed in seeds) for name in runs.MISUSES}
    rates = {name: share_of(end == "false" for end in ends) for name, ends in found.items()}
    lines = [
        [name, *(str(Counter(ends)[end]) for end in runs.ENDS), interval(rates[name])]
        for name, ends in found.items()
    ]
    header = ["Misuse", "Refused", "No certificate", "True certificate", "False certificate", "False rate"]
    panel = against_axis("", study.results, "instance.rivals", "samples")
    return Findings(
        (
            "highest rate of false certificates",
            rates[max(found, key=lambda name: found[name].count("false"))],
        ),
        {"Users needed under proper use.": Plot("samples", "rivals", SAMPLES, [panel])},
        [Table(f"How {len(seeds)} runs of each misuse ended.", header, lines)],
    )
