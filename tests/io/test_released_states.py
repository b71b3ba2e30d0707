"""States that the release of format 2 saved, in mid-course, with the statuses that it gave for them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilb
from tests.experiment.test_experiment import played, users
from tests.io.test_states import finish

FOLDER = Path(__file__).parents[1] / "fixtures" / "pac_states_v2"
STATUSES = json.loads((FOLDER / "statuses.json").read_text())
EXPERIMENTS = [name for name in STATUSES if name.islower()]


@pytest.mark.parametrize("name", [name for name in STATUSES if name not in EXPERIMENTS])
def test_an_algorithm_opens_and_goes_on(name):
    search, saved = ilb.load_state(FOLDER / f"{name}.ilb"), STATUSES[name]
    assert (search.status.samples, search.status.epsilon) == (saved["samples"], saved["epsilon"])
    final = finish(search)
    assert final.reason == "certified" and final.leader in (2, (0, 1))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_opens_whole(name):
    status, saved = ilb.Experiment.load(FOLDER / f"{name}.ilb").status.to_dict(), dict(STATUSES[name])
    assert status.pop("policies") == saved.pop("policies")
    for name, value in saved.items():
        assert status[name] == (pytest.approx(value, rel=1e-4) if isinstance(value, float) else value)


@pytest.mark.parametrize(("name", "best"), [("listed", "split"), ("trees", "if kind is")])
def test_an_experiment_takes_its_open_outcomes_and_goes_on(name, best, tmp_path):
    experiment, rng = ilb.Experiment.load(FOLDER / f"{name}.ilb"), np.random.default_rng(1)
    experiment.record(pd.read_csv(FOLDER / f"{name}_open.csv"))
    assert (experiment.status.samples, experiment.status.missing) == (STATUSES[name]["samples"] + 60, 0)
    experiment.save(tmp_path / "state")
    experiment = ilb.Experiment.load(tmp_path / "state")
    for _ in range(3):
        experiment.record(played(experiment.assign(users(4000, rng)), rng))
    assert experiment.status.stopped and best in experiment.status.leader
