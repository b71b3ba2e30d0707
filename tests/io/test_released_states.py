"""States that the release of format 2 saved, in mid-course, with the statuses that it gave for them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilb
from ilb.pac.algorithms.sequential import SequentialTest
from tests.experiment.test_experiment import played, users
from tests.io.test_states import finish

FOLDER = Path(__file__).parents[1] / "fixtures" / "pac_states_v2"
STATUSES = json.loads((FOLDER / "statuses.json").read_text())
EXPERIMENTS = [name for name in STATUSES if name.islower()]


@pytest.mark.parametrize("name", [name for name in STATUSES if name not in EXPERIMENTS])
def test_an_algorithm_opens_and_goes_on(name):
    search, saved = ilb.load_state(FOLDER / f"{name}.ilb"), STATUSES[name]
    # The anytime test now allows for drift, which widens its bound.
    widening = 2 if isinstance(search, SequentialTest) else 1
    assert search.status.samples == saved["samples"]
    assert saved["epsilon"] <= search.status.epsilon <= widening * saved["epsilon"]
    final = finish(search)
    assert final.reason == "certified" and final.leader in (2, (0, 1))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_opens_whole(name):
    status, saved = ilb.Experiment.load(FOLDER / f"{name}.ilb").status, STATUSES[name]
    # History was never declared held out, so it now only guides.
    assert status.samples + status.history == saved["samples"]
    assert status.history == (270 if name in ("listed", "trees") else 0)
    for field in ("missing", "waiting", "goal", "delta", "current"):
        assert getattr(status, field) == saved[field]
    assert (status.stopped or status.withdrawn == "split") == saved["stopped"]
    for found, old in zip(status.policies[1:], saved["policies"][1:], strict=True):
        assert found.value == pytest.approx(old["value"], abs=0.1 if status.history else 0.03)


@pytest.mark.parametrize(("name", "best"), [("listed", "split"), ("trees", "if kind is")])
def test_an_experiment_takes_its_open_outcomes_and_goes_on(name, best, tmp_path):
    experiment, rng = ilb.Experiment.load(FOLDER / f"{name}.ilb"), np.random.default_rng(1)
    experiment.record(pd.read_csv(FOLDER / f"{name}_open.csv"))
    assert (experiment.status.samples, experiment.status.missing) == (260, 0)
    experiment.save(tmp_path / "state")
    experiment = ilb.Experiment.load(tmp_path / "state")
    for _ in range(3):
        experiment.record(played(experiment.assign(users(4000, rng), unit="none"), rng))
    assert experiment.status.stopped and best in experiment.status.leader
