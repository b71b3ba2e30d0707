import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import ilb
from ilb.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "smooth.md").read_text("utf-8")


def test_the_guide_ranks_a_simulated_hill(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    simulate, estimate = (
        shlex.split(line)[1:] for line in re.search(r"```sh\n(.*?)\n```", PAGE, re.S)[1].split("\n")
    )
    assert main(simulate) == 0
    assert "--method smooth" in capsys.readouterr().out
    assert main([*estimate, "--json"]) == 0
    found, truth = json.loads(capsys.readouterr().out), json.loads(Path("hill/truth.json").read_text())
    arms = pd.DataFrame(found["arms"])
    assert (found["verdict"], found["theta"]) == ("ranking_only", None)
    checks = {check["name"]: check["passed"] for check in found["checks"]}
    assert checks == {"signal": True, "learning": True, "movement": True}
    assert spearmanr(arms["score"], truth["rewards"]).statistic > 0.9
    assert arms["rank"].between(arms["rank_low"], arms["rank_high"]).mean() > 0.9
    page = Path("hill.html").read_text("utf-8")
    assert "ranks 1 to 12" in page and "ranks 49 to 60" in page


def by_pulls(log, best, given):
    return ilb.Estimate(scores=log.totals)


def test_any_methods_scores_are_plotted_over_at_most_two_features():
    points, pulls = np.random.default_rng(0).random((4, 3)), np.array([2, 0, 2, 1, 2, 0])
    for d, plots in [(1, 1), (2, 2), (3, 0)]:
        result = ilb.estimate(pulls, points[:, :d], method=by_pulls)
        assert result.arms["rank"].tolist() == [2, 3, 1, 4]
        assert result.checks == ()
        assert result.to_html().count("over the features") == plots
