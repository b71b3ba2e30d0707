import json

import pytest

from tests.golden.cases import ANSWERS, CASES, answer

RECORDED = json.loads(ANSWERS.read_text())
# Another processor changes the last bits, and with them where a search for settings stops.
TOLERANCE = {"abs": 2e-3, "rel": 2e-3}


def test_every_case_is_recorded():
    assert list(RECORDED) == list(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_answer_has_not_moved(name, tmp_path):
    recorded = RECORDED[name]
    expected = {k: pytest.approx(v, **TOLERANCE) if isinstance(v, list) else v for k, v in recorded.items()}
    assert answer(name, tmp_path) == expected
