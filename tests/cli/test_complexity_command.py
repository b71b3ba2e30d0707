import json
import math

import pytest
from scipy.stats import entropy

from ilb.cli import main

TWO_ARMS = {"nu": [1], "mean_reward": [[0.6, 0.5]], "policies": [[0], [1]]}


@pytest.fixture
def run(tmp_path, capsys):
    def call(content, *flags):
        path = tmp_path / "instance.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        code, printed = main(["complexity", str(path), *flags]), capsys.readouterr()
        return code, json.loads(printed.out) if code == 0 and "--json" in flags else printed.out + printed.err

    return call


def test_two_arms(run):
    code, result = run(TWO_ARMS, "--json")
    assert code == 0 and "rho_lin" not in result
    assert (result["rho"], result["rho_uniform"]) == pytest.approx((400, 400))
    assert result["design"] == [[0.5, 0.5]]
    # Even play is all but optimal, and the nearest alternative puts both arms at 0.55.
    rate = (entropy([0.6, 0.4], [0.55, 0.45]) + entropy([0.5, 0.5], [0.55, 0.45])) / 2
    assert result["lower_bound"] == pytest.approx(0.5 / rate * math.log(1 / 0.24), rel=0.01)
    assert result["budget"] == pytest.approx(3.2 * 98 * (math.log(20) + 2.6), rel=0.01)
    assert "0.500*  0.500" in run(TWO_ARMS)[1]


@pytest.mark.parametrize("noise", [0.1, 1, 30])
def test_the_bounds_are_for_the_declared_noise(run, noise):
    result = run(TWO_ARMS | {"noise": noise, "features": [[[1, 0], [0, 1]]]}, "--json")[1]
    expected = pytest.approx(400 * noise**2 * math.log(1 / 0.24), rel=2e-3)
    assert result["lower_bound"] == expected and result["lower_bound_lin"] == expected
    assert result["lower_bound"] < result["budget"]


def test_revenue_gets_no_sample_size_until_its_noise_is_given(run):
    revenue = TWO_ARMS | {"mean_reward": [[12, 10]]}
    result = run(revenue, "--json")[1]
    assert result["rho"] == pytest.approx(1)
    assert result["lower_bound"] is result["budget"] is result["budget_uniform"] is None
    assert 'add "noise"' in run(revenue)[1]


def test_features_give_rho_lin(run):
    # One feature: pulling the larger arm alone has variance 0.1² / 0.6², against a gap of 0.1.
    linear = {"nu": [1], "features": [[[0.6], [0.5]]], "theta": [1], "policies": "linear"}
    assert run(linear, "--json")[1]["rho_lin"] == pytest.approx(1 / 0.36, rel=2e-4)
    agnostic = {"nu": [1], "features": [[[1], [-1]]], "mean_reward": [[0.6, 0.5]], "policies": "linear"}
    assert "rho_lin" not in run(agnostic, "--json")[1]


def test_a_tie_is_explained(run):
    tied = TWO_ARMS | {"mean_reward": [[0.5, 0.5]]}
    assert run(tied, "--json")[1]["rho"] is None
    assert "tied" in run(tied)[1]
    assert run(tied, "--json", "--epsilon", "0.2")[1]["rho"] == pytest.approx(100)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding_reads_the_same(run, encoding):
    text = json.dumps(TWO_ARMS | {"name": "café"}, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert run(text.encode(encoding), "--json", "--name", "café") == run(TWO_ARMS, "--json")


def test_one_of_several_instances_is_chosen_by_name(run):
    several = {"instances": [TWO_ARMS | {"name": "a"}, TWO_ARMS | {"name": "b", "eps": 0.2}]}
    assert run(several, "--json", "--name", "b")[1]["rho"] == pytest.approx(100)
    assert "'a', 'b'" in run(several)[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"nu": [1],\n oops}', "line 2"),
        (b'{"nu": [1], "nu": [1]}', "twice"),
        (b"[" * 100_000, "nests"),
        ([1, 2], "JSON object"),
        ({"nu": [1]}, "'mean_reward' is missing"),
        (TWO_ARMS | {"nu": [0.9]}, "nu must sum to 1"),
        (TWO_ARMS | {"nu": [0.5, 0.5]}, "mean_reward must have a row"),
        (TWO_ARMS | {"mean_reward": [[0.6, math.nan]]}, "mean_reward has a missing"),
        (TWO_ARMS | {"mean_reward": [[0.6, "0.5"]]}, "mean_reward must be numbers"),
        (TWO_ARMS | {"policies": [[0], [2]]}, "actions from 0 to 1"),
        (TWO_ARMS | {"policies": [[0, 1]]}, "one per context"),
        (TWO_ARMS | {"policies": "every"}, "policies must be"),
        (TWO_ARMS | {"eps": -1}, "eps must be"),
        (TWO_ARMS | {"epsilon": 0.1}, "did you mean 'eps'"),
        (TWO_ARMS | {"features": [[[1], [1]]]}, "linear in the features"),
        (TWO_ARMS | {"features": [[[0.6], [0.5]]], "theta": [2]}, "differs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_exit_2_with_the_file_and_cause(run, content, cause):
    code, message = run(content)
    assert code == 2
    assert "instance.json" in message and cause in message


def test_bad_flags_and_a_missing_file_exit_2(run, tmp_path):
    assert run(TWO_ARMS, "--delta", "1")[0] == run(TWO_ARMS, "--epsilon", "nan")[0] == 2
    assert main(["complexity", str(tmp_path / "absent.json")]) == 2
