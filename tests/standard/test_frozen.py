"""The standard suites are what hashes.json says they are.

`python tests/standard/test_frozen.py` records it again. That is enough if only `settings` moved, as when an
instance gains a setting. If anything else moved, scores no longer compare: raise the suite's `version` first,
and run `dvc repro leaderboard`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import ilb
from ilb.bench.jobs import digest
from ilb.bench.plan.compose import plan
from ilb.bench.run.worker import Unit, set_up
from ilb.pac.trial import score
from ilb.standard.suites import SUITES

HASHES = Path(__file__).with_name("hashes.json")


class Probe(ilb.PacAlgorithm):
    """Draws one even batch, so that the simulator's outcomes are part of the hash."""

    def plan(self):
        return 500

    def probabilities(self, contexts):
        return np.full((len(contexts), self.shape[1]), 1 / self.shape[1])

    def update(self, outcomes):
        self.certified, self.total = 0.0, outcomes.rewards @ outcomes.counts

    def diagnostics(self):
        return {"total": self.total}


def inverse_trial(world):
    end = world.checkpoints[-1]
    log, best = end.log, world.best.mu if world.best else 0
    return [
        log.features,
        log.offsets,
        log.rows,
        log.counts,
        log.session,
        world.means,
        end.facts["rewards"],
        best,
    ]


def pac_trial(world):
    instance, [row] = world.instance, score(world, Probe)
    policies = instance.oracle().table if instance.oracle().listed else 0
    bound = float(f"{row['lower_bound']:.2g}")
    return [instance.context_probabilities, instance.means, policies, row["total"], bound]


def hashes(suite):
    tasks = {}
    for task in suite.tasks:
        job = task.job
        arrays = (inverse_trial if job.axes["task"] == "inverse" else pac_trial)(set_up(Unit(job, 0, ())))
        tasks[task.name] = {
            "family": task.family,
            "trials": job.trials,
            "settings": digest(dict(job.axes)),
            # Adding 0.0 makes −0.0 the same as 0.0.
            "trial": digest([(np.round(array, 4) + 0.0).tolist() for array in arrays]),
        }
    return {"version": suite.version, "tasks": tasks}


@pytest.mark.slow
@pytest.mark.parametrize("name", SUITES)
def test_a_suite_has_not_changed(name):
    assert hashes(SUITES[name]) == json.loads(HASHES.read_text())[name]


@pytest.mark.parametrize("name", SUITES)
def test_the_references_cover_the_suite(name):
    methods = ilb.score(suite=name).as_dict()["methods"]
    assert len(methods) > 1 and methods[0]["rank"] == 1
    assert all(m["source"] == "reference" and 0 < m["low"] <= m["score"] <= m["high"] for m in methods)


def test_a_users_run_has_every_task_and_only_the_baseline_beside_their_method():
    for name, own, expected in (("inverse", "top_arm", ["top_arm", "forward"]), ("pac", "coda", ["coda"])):
        jobs = plan([f"experiment=standard_{name}", f"methods=[{own}]"]).jobs
        assert [job.id for job in jobs] == [task.job.id for task in SUITES[f"standard_{name}"].tasks]
        assert all(list(job.methods) == expected for job in jobs)


if __name__ == "__main__":
    HASHES.write_text(json.dumps({name: hashes(suite) for name, suite in SUITES.items()}, indent=1) + "\n")
