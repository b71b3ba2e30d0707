"""Record the logs of `instance=recorded`: python scripts/record_learners.py [NAME ...]

It needs the `learners` extra. The standard suite uses these logs, so new ones make a new version of it.
"""

import sys
from typing import Any

import numpy as np

from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse.demonstrators.libraries import Coba, Mabwiser
from ilb.inverse.instances import Sphere
from ilb.inverse.offers import ContextualInstance
from ilb.inverse.play import Settings, demonstrate, demonstrate_offers
from ilb.io.shipped import FOLDER

LOGS, NOISE = 8, 0.5
# The learner, the number of arms, the candidates in an offer if offers change, and the rounds.
SETS: dict[str, tuple[Coba | Mabwiser, int, int | None, int]] = {
    "coba_linucb": (Coba("linucb"), 30, None, 2000),
    "coba_lints": (Coba("lints"), 30, None, 2000),
    "mabwiser_ucb": (Mabwiser("ucb"), 12, None, 2000),
    "coba_linucb_offers": (Coba("linucb"), 100, 5, 1000),
    "mabwiser_lints_offers": (Mabwiser("lints"), 100, 5, 1000),
}


def record(name: str, trial: int) -> dict[str, Any]:
    """One log, in the smallest types that hold it. Only the rewards are rounded, to three digits."""
    (learner, arms, candidates, rounds), seeds = SETS[name], TrialSeeds(0, name, trial)
    instance, settings = Sphere(d=4, arms=arms).sample(seeds("instance")), Settings(rounds, noise=NOISE)
    arrays = {"arms": instance.arms, "theta": instance.theta, "noise": NOISE}
    if candidates is None:
        run = demonstrate(instance, learner, settings, seeds)
    else:
        offers = seeds("offers").permuted(np.tile(np.arange(arms), (rounds, 1)), axis=1)[:, :candidates]
        offered = ContextualInstance(instance.theta, lambda *_: instance.arms[offers])
        run, arrays["offers"] = demonstrate_offers(offered, learner, settings, seeds), offers.astype(np.uint8)
    assert run.requests is not None
    chosen = np.repeat(run.log.chosen, run.log.counts)
    return arrays | {"chosen": chosen.astype(np.uint8), "rewards": run.requests[2].astype(np.float16)}


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        logs = [record(name, trial) for trial in range(LOGS)]
        stacked: dict[str, Any] = {key: [log[key] for log in logs] for key in logs[0]}
        np.savez_compressed(FOLDER / name, **stacked)
