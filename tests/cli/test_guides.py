"""The guides whose blocks need nothing but an empty folder."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
SAVED = r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```"
pytestmark = pytest.mark.slow


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(page, then=""):
        text, printed = re.sub(SAVED, "", (DOCS / page).read_text("utf-8"), flags=re.S), ""
        for language, command in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
            code = "".join(re.findall(rf"```{language}\n(.*?)```", text, re.S)) + then * (language == "sh")
            done = subprocess.run([*command, code], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            printed += done.stdout
        return printed

    return run


def save_files(page):
    guide = (DOCS / page).read_text("utf-8")
    for name, content in re.findall(SAVED, guide, re.S):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, "utf-8")


def test_a_table_becomes_a_certificate(follow):
    printed = follow(
        "experiments.md", "for s in trial week; do ilb experiment status $s.ilb --json > $s.json; done"
    )
    status = json.loads(Path("trial.json").read_text())
    assert (status["leader"], status["reason"]) == ("by_age", "certified") and status["least_lead"] > 0.05
    week = json.loads(Path("week.json").read_text())
    assert (week["leader"], week["reason"], week["samples"]) == ("by_age", "certified", 8000)
    assert "must wait for the end of the cycle" in printed and "after their assignment was closed" in printed
    assert "Certified: model" in printed and "<svg" in Path("status.html").read_text("utf-8")


def test_simulated_offers_are_read_back(follow):
    assert "a linear upper-confidence-bound learner" in follow("offers.md")


def test_a_new_estimator_becomes_a_figure_and_a_table(follow, wheel, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(wheel))
    save_files("own-method.md")
    assert "on the fresh seed=1" in follow("paper.md")
    assert Path("error.pdf").read_bytes().startswith(b"%PDF")
    assert Path("table.tex").read_text().count(r"mean\_arm") == 2


def test_a_new_estimator_is_ranked_on_the_standard_suite_from_a_wheel(follow, wheel, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(wheel))
    save_files("standard.md")
    printed = follow("standard.md", "python -c 'import ilb; print(ilb.__file__)'")
    assert str(wheel) in printed and "among the references: ilb score results" in printed
    assert "The chance that mean_choice (yours) beats each rival" in printed

    board = json.loads(Path("results/score/standard_inverse.json").read_text())
    [ours] = [method for method in board["methods"] if method["source"] == "folder"]
    [forward] = [method for method in board["methods"] if method["method"] == "forward"]
    assert forward["score"] == 1 < ours["low"] < ours["score"] < ours["high"]
    # It met the very trials that the shipped references did.
    assert (ours["method"], ours["answered"], ours["other_trials"]) == ("mean_choice", 1, None)
    assert r"mean\_choice (ours)" in Path("results/score/standard_inverse.tex").read_text()
    assert Path("results/score/standard_inverse.pdf").read_bytes().startswith(b"%PDF")
    with Path("results/trials.csv").open(encoding="utf-8") as file:
        assert {row["method"] for row in csv.DictReader(file)} == {"mean_choice", "forward"}
