import json

import pandas as pd
import pytest

import ilb
from ilb.cli import main


def test_it_writes_the_run_that_was_asked_for(tmp_path, capsys):
    assert main(["simulate", "d=3", "instance.arms=20", "T=1e4", "kappa=0.1", f"output={tmp_path}"]) == 0
    arms, truth = (
        pd.read_csv(tmp_path / "arms.csv", index_col=0),
        json.loads((tmp_path / "truth.json").read_text()),
    )
    assert arms.shape == (20, 3)
    assert pd.read_csv(tmp_path / "pulls.csv")["count"].sum() == 10_000
    assert (arms.to_numpy() @ truth["theta"]).max() == pytest.approx(truth["best_reward"])
    assert "--kappa 0.1" in capsys.readouterr().out
    assert main(["simulate", "d=2", "instance.arms=20", f"output={tmp_path}"]) == 0


def test_it_does_not_overwrite_a_users_own_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pulls.csv").write_text("precious")
    assert main(["simulate"]) == 2
    assert "already has pulls.csv" in capsys.readouterr().err
    assert (tmp_path / "pulls.csv").read_text() == "precious"


def test_an_estimator_that_draws_gets_a_generator_on_a_users_log():
    def drawing(log, best, given):
        return ilb.Estimate(given["rng"].random(log.d))

    drawing.hints = ("rng",)
    first, second = (
        ilb.estimate([0, 1, 1], [[1.0, 0.5], [0.2, 0.1]], method=drawing).to_dict() for _ in range(2)
    )
    assert first == second
    assert first["given"] == {}
