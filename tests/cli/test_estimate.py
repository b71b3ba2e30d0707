import io
import json
import sys
from pathlib import Path

import pytest

from ilb.cli import main

FILES = ["estimate", "pulls.csv", "--arms", "arms.csv", "--method", "top_arm"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arms.csv").write_text("arm,x,colour\n01,1,red\n1,0,blue\na=b,3,red\n")
    Path("pulls.csv").write_text("t,arm,click\n1,01,0\n2,1,1\n3,01,1\n")


def test_json_is_one_object_in_the_arm_files_order(capsys):
    assert main([*FILES, "--best-reward", "2", "--json"]) == 0
    out, err = capsys.readouterr()
    answer = json.loads(out)
    assert (answer["method"], answer["verdict"], answer["theta"]) == ("top_arm", "ok", [1, 0, 1])
    assert answer["features"] == ["x", "colour=blue", "colour=red"]
    assert answer["arms"] == [
        {"arm": arm, "reward": reward, "low": None, "high": None, "rank": rank, "pulls": pulls}
        for arm, reward, rank, pulls in (("01", 2, 2, 2), ("1", 0, 3, 1), ("a=b", 4, 1, 0))
    ]
    assert "one-hot encoded" in err and "Ignored 'click'" in err


def test_text_and_report(capsys):
    assert main([*FILES, "--top", "2", "--known-reward", "a=b=-1e-3", "--report", "new/page.html"]) == 0
    out = capsys.readouterr().out
    assert (
        out.startswith("Verdict: ranking_only.") and "Top arms (2 of 3)" in out and "one-hot encoded" in out
    )
    assert "colour=red" in Path("new/page.html").read_text("utf-8")


def test_standard_input_and_a_folder(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("pulls.csv").read_bytes())))
    outputs = []
    for arguments in (FILES, ["estimate", "-", *FILES[2:]], ["estimate", ".", *FILES[4:]]):
        assert main(arguments) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] == outputs[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--best-reward nan", "best reward must be a finite number"),
        ("--best-reward 0,9", "invalid float value"),
        ("--best-reward 1 --kappa -1e-3", "kappa must be"),
        ("--kappa 0.1", "needs --best-reward"),
        ("--noise -1", "at least 0"),
        ("--exploration-scale 0", "must be positive"),
        ("--known-reward 01", "ARM=VALUE"),
        ("--known-reward 2=0.1", "'2' of the known reward is not in arms.csv"),
        ("--known-reward 1=2 --best-reward 1", "above the best reward"),
        ("--method top_arms", "Did you mean top_arm"),
        ("--method forward", "the method forward needs"),
        ("--method lp_time", "give --best-reward"),
        ("--arms absent.csv", "absent.csv: no such file"),
        ("--features x,z", "no column 'z' for --features"),
        ("--encoding klingon", "unknown encoding"),
        ("--report pulls.csv", "would overwrite an input"),
        ("--report .", "that is a folder"),
    ],
)
def test_bad_input_exits_2_with_one_message(capsys, arguments, message):
    assert main([*FILES, *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and message in err


def test_the_uniform_open_bandit_log_is_not_identifiable(shared_data, capsys):
    pulls, arms = (
        str(shared_data / "open-bandit" / name) for name in ("random.csv", "random_item_context.csv")
    )
    assert main(["estimate", pulls, "--arms", arms, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["verdict"], answer["theta"], len(answer["arms"])) == ("not_identifiable", None, 46)
