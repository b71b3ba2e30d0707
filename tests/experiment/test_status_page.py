from ilb.experiment.report import render
from ilb.experiment.status import ExperimentStatus, PolicyValue

POLICIES = [PolicyValue("old", 0.2, 0.15, 0.25), PolicyValue("<b>", 0.3, 0.283, 0.32)]


def test_the_page_is_sorted_marks_each_policys_part_and_says_that_a_lead_may_turn():
    leads = {"runner_up": "old", "runner_up_lead": 0.1, "runner_up_least_lead": -0.03}
    leads |= {"current": "old", "lead": 0.1, "least_lead": -0.03}
    status = ExperimentStatus("<b>", 0.03, False, "running", 900, 500, POLICIES, 0.02, 0.05, **leads)
    course = [{"samples": 900, "epsilon": 0.03, "values": {name: rest for name, *rest in POLICIES}}]
    page = render(status, course)
    table = page[page.index("<table>") :]
    assert (
        sorted(marks := ["&lt;b&gt;", "(leader)", "0.2830", ">old<", "(current)"], key=table.index) == marks
    )
    assert "It may yet earn up to 0.03 less." in page and "forecast" in page and "verdict open" in page


def test_before_any_outcome_the_page_has_the_goal_and_the_next_step_but_no_leader():
    unknown = [PolicyValue(name, None, 0, 1) for name in ("old", "new")]
    page = render(ExperimentStatus("old", 1, False, "running", 0, None, unknown, 0.02, 0.05), [])
    assert "within 0.02 of the best" in page and "Next, assign" in page and "(leader)" not in page
