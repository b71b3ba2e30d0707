"""Results folders of every released format still open whole. Never regenerate a fixture."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from ilb import InputError
from ilb.bench.store.store import Store

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("results_v*"))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_released_folder_opens_whole(fixture, shell, mlflow_runs):
    shutil.copytree(fixture / "store", shell.folder / "old/store")
    assert "damaged" not in shell("report old").stderr
    then, now = pd.read_csv(fixture / "trials.csv"), pd.read_csv(shell.folder / "old/trials.csv")
    assert set(then.task) == {"inverse", "pac"}
    if "score" in then:
        # The PAC task had only this score, and left the column empty.
        then.loc[then.task == "pac", "score"] = "samples"
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert len(mlflow_runs(shell.folder / "old")[1]) == then.groupby(["task", "method"]).ngroups


def test_a_newer_format_is_refused_not_overwritten(tmp_path):
    shutil.copytree(FIXTURES[0] / "store", tmp_path / "store")
    entry = next(tmp_path.glob("store/*/*/0.jsonl"))
    entry.write_bytes(entry.read_bytes().replace(b'"format": 1', b'"format": 99'))
    with pytest.raises(InputError, match="newer ilb"):
        list(Store(tmp_path).entries())
