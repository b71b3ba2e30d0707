import json

import pytest

from tests.golden.cases import ANSWERS, CASES, answer

RECORDED = json.loads(ANSWERS.read_text())
# Another processor changes the last bits, and with them where a search for settings stops.
TOLERANCE = {"abs": 2e-3}
NUMERIC = ("theta", "widths", "scores", "epsilon", "bounds")


def test_every_case_is_recorded():
    assert list(RECORDED) == list(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_answer_has_not_moved(name, tmp_path):
    assert answer(name, tmp_path) == {
        field: pytest.approx(value, **TOLERANCE) if field in NUMERIC and value else value
        for field, value in RECORDED[name].items()
    }
