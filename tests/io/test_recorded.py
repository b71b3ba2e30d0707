import json

import numpy as np
import pytest

from ilb.errors import InputError
from ilb.inverse.types import Demonstration
from ilb.io.demonstrations import write_demonstration
from ilb.io.recorded import load

ARMS = np.random.default_rng(0).normal(size=(5, 2)) * [1, 1e-9]
LOG = Demonstration(ARMS, [3, 0, 3, 4], [1, 2, 10**12, 7])


def test_a_written_demonstration_reads_back_exactly(tmp_path):
    theta = np.array([0.1, 1 / 3])
    write_demonstration(tmp_path, LOG, {"theta": theta, "best_reward": (ARMS @ theta).max(), "noise": 0.2})
    assert (tmp_path / "pulls.csv").read_text() == "arm,count\n3,1\n0,2\n3,1000000000000\n4,7\n"
    assert (tmp_path / "arms.csv").read_text().startswith("arm,x0,x1\n0,")
    (record,) = load(str(tmp_path)).recorded
    assert (record.instance.arms == ARMS).all() and (record.instance.theta == theta).all()
    assert (record.log.pulled.tolist(), record.log.counts.tolist()) == ([3, 0, 3, 4], [1, 2, 10**12, 7])
    assert record.noise == 0.2


def test_a_folder_of_logs_is_taken_in_order_and_hashed_by_content(tmp_path):
    for n in (10, 2):
        write_demonstration(tmp_path / f"run{n}", LOG, {"theta": {"x1": 0, "x0": n}})
    (tmp_path / "plots").mkdir()
    source = load(str(tmp_path))
    assert [record.instance.theta.tolist() for record in source.recorded] == [[2, 0], [10, 0]]
    (tmp_path / "run2" / "pulls.csv").write_text("arm\n1\n")
    assert load(str(tmp_path)).sha256 != source.sha256
    (tmp_path / "run2" / "truth.json").unlink()
    with pytest.raises(InputError, match=r"run2.truth\.json"):
        load(str(tmp_path))


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("{\n,", "line 2: not valid JSON"),
        ([1, 2], 'the key "theta"'),
        ({"theta": [1]}, "theta has 1 entries, but the arms have 2 features"),
        ({"theta": [1, float("nan")]}, "finite numbers"),
        ({"theta": [0, 0]}, "all 0"),
        ({"theta": {"x0": 1}}, "keys of theta"),
        ({"theta": [1, 0], "noise": -1}, "noise must be"),
        ({"theta": [1, 0], "best_reward": 99}, "best_reward is 99, but under theta"),
    ],
)
def test_a_bad_truth_is_refused(tmp_path, truth, message):
    write_demonstration(tmp_path, LOG, {})
    (tmp_path / "truth.json").write_text(truth if isinstance(truth, str) else json.dumps(truth))
    with pytest.raises(InputError, match=rf"truth\.json.*{message}"):
        load(str(tmp_path))


def test_a_folder_without_logs_is_refused(tmp_path):
    for path, message in ((tmp_path, "neither it nor a folder in it"), (tmp_path / "absent", "not a folder")):
        with pytest.raises(InputError, match=message):
            load(str(path))
