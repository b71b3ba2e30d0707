import numpy as np
import pandas as pd

import ilb
from ilb.errors import named
from ilb.inverse.types import Change, Check

LONG_NAME = "the price of the item, in euros, with tax and delivery, on the day on which it was shown"
ARMS = pd.DataFrame({"arm": list("abc"), LONG_NAME: [1.0, 0, -1], "size": [0.0, 1, 0.5]})
PULLS = pd.DataFrame(
    {"subject": np.repeat(["ann", "bo"], 6), "trial": [*range(100, 106)] * 2, "arm": list("abc" * 4)}
)


def changed(log, best, given):
    check = Check("movement", False, f"Preferences change near {named('round', 8)}.")
    return ilb.Estimate(
        None,
        "not_identifiable",
        f"No learner fits. {check.message}",
        checks=(Check("signal", False, "No signal."), check),
        best_fit=np.array([-0.7071, 0.7071]),
        change=Change(8, np.array([0.6, 0.8]), np.array([-0.8, 0.6])),
    )


changed.takes_decisions = True


def test_a_change_of_taste_leads_with_its_check_and_shows_both_sides_in_the_files_numbering():
    result = ilb.estimate(PULLS, ARMS, method=changed)
    near = "round 102 of session 'bo'"
    assert result.to_dict()["change"] == {"near": near, "before": [0.6, 0.8], "after": [-0.8, 0.6]}
    for output in (" ".join(str(result).split()), result.to_html().replace("&#39;", "'")):
        assert (
            output.index(f"Preferences change near {near}")
            < output.index("No signal")
            < output.index("No learner fits")
        )
        assert "0.6000" in output and "-0.8000" in output and "0.7071" not in output
        assert f"Split the log at {near}" in output


def test_the_page_has_whole_names_the_roles_and_a_next_step():
    result = ilb.estimate(PULLS[:6], ARMS, method="top_arm", checks=False)
    page = result.to_html()
    assert f"<bdi>{LONG_NAME}</bdi>" in page and "How the columns were read" in page
    assert "For the size of the rewards, give `best_reward`" in page
    role = {"table": "log", "column": "arm", "part": "arm", "basis": "assumed", "why": "from its name"}
    assert role in result.to_dict()["roles"]
