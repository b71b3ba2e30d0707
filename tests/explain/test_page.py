import numpy as np
import pandas as pd

import ilb
from ilb.errors import named
from ilb.explain import figures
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
        assert output.index(f"Preferences change near {near}") < output.index("one θ fail too: signal.")
        assert "0.6000" in output and "-0.8000" in output and "0.7071" not in output
        assert f"Split the log at {near}" in output


def test_the_page_has_whole_names_the_roles_and_a_next_step():
    result = ilb.estimate(PULLS[:6], ARMS, method="top_arm", checks=False)
    page = result.to_html()
    assert f"<bdi>{LONG_NAME}</bdi>" in page and "How the columns were read" in page
    assert "For the size of the rewards, give `best_reward`" in page
    role = {"table": "log", "column": "arm", "part": "arm", "basis": "assumed", "why": "from its name"}
    assert role in result.to_dict()["roles"]


def turning(answer):
    """Arm a in rounds 1001 to 1100, and then arm c."""
    pulls = pd.DataFrame({"round": np.arange(1001, 1201), "arm": list("aaab" * 25 + "cccb" * 25)})
    return ilb.estimate(pulls, ARMS, method=lambda log, best, given: answer, checks=False)


def test_a_refused_log_shows_what_was_chosen_over_time_in_the_files_numbering():
    result = turning(ilb.Estimate(None, "not_identifiable", "No.", best_fit=np.array([-1.0, 0])))
    prices = figures.leanings(result.log, np.array([0, 100, 200]))[:, 0]
    assert np.allclose(prices, np.array([0.75, -0.75]) / np.std([1, 0, -1]))
    assert [label for _, label in figures.tastes(result).x.ticks] == ["1001", "1050", "1100", "1150", "1200"]
    assert (100, "1100") in figures.pulls_over_time(result).x.ticks
    assert "What was chosen, over time" in result.to_html()


def test_no_ranking_or_learner_is_shown_across_a_change_of_taste():
    change = Change(100, np.array([1.0, 0]), np.array([-1.0, 0]))
    failed = (Check("movement", False, "Preferences change."),)
    fit = {"checks": failed, "change": change, "learner": "a standing preference"}
    result = turning(ilb.Estimate(np.array([0.0, 1]), "ranking_only", "They fit one preference.", **fit))
    for output in (str(result), result.to_html()):
        assert "Most pulled arms" in output and "standing" not in output and "They fit" not in output
    assert figures.tastes(result).series[-1].path == "M50 100L50 0"


def test_totals_are_not_drawn_as_a_course_in_time():
    totals = pd.DataFrame({"arm": list("abc"), "count": [300, 20, 5]})
    page = ilb.estimate(totals, ARMS, method="top_arm", checks=False).to_html()
    assert "Pulls of the arm" in page and "Pulls over time" not in page and "Mean gap" not in page
