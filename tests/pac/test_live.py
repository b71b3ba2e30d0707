import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

import ilb
from ilb.cli import main
from ilb.pac import trial

ROOT = Path(__file__).parents[2]
KINDS = [ilb.Anytime, ilb.Uniform, ilb.Exp4, ilb.Coda, ilb.RageElimination, ilb.RageGaps]
RATES = np.array([[0.7, 0.3, 0.5], [0.4, 0.8, 0.5]])
POLICIES = ilb.PolicyTable([[0, 0], [1, 1], [0, 1]], actions=3)


def problem(**changes):
    return ilb.PacProblem(POLICIES, **{"epsilon": 0.02, "delta": 0.05, "reward_range": (0, 1)} | changes)


def draw(experiment, rng, size=None):
    contexts = rng.integers(2, size=size or experiment.ask([]).size)
    design = experiment.ask(contexts).probabilities
    actions = (design.cumsum(axis=1) < rng.random((len(contexts), 1))).sum(axis=1)
    return contexts, actions, (rng.random(len(contexts)) < RATES[contexts, actions]) * 1.0, design


def state(experiment, folder):
    (folder / "state").unlink(missing_ok=True)
    ilb.save_state(experiment, folder / "state")
    return (folder / "state").read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_singly_in_batches_and_as_counts_agree(kind):
    rng, (batched, single, counted) = np.random.default_rng(0), (kind(problem(epsilon=0.3)) for _ in range(3))
    while not batched.status.stopped:
        *outcomes, _ = draw(batched, rng)
        batched.tell(*outcomes)
        single.ask([])
        for outcome in zip(*outcomes, strict=True):
            single.tell(*outcome)
        distinct, counts = np.unique(np.column_stack(outcomes), axis=0, return_counts=True)
        counted.ask([])
        counted.tell(*distinct.T, counts)
        assert batched.status == single.status == counted.status
    assert batched.status.reason == "certified"


@pytest.mark.parametrize("kind", KINDS)
def test_rewards_in_another_unit_change_only_the_unit(kind):
    rng = np.random.default_rng(1)
    plain, shifted = kind(problem()), kind(problem(epsilon=0.02 * 64, reward_range=(-16, 48)))
    while not plain.status.stopped:
        contexts, actions, rewards, _ = draw(plain, rng)
        plain.tell(contexts, actions, rewards)
        shifted.ask([])
        shifted.tell(contexts, actions, 64 * rewards - 16)
        assert shifted.status.epsilon == pytest.approx(64 * plain.status.epsilon)
    assert (shifted.status.leader, shifted.status.stopped) == (2, True)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (([0, 1], [0, 1], [1, 1.5]), "outcome 1: reward 1.5 is outside"),
        (([0, 1], [0, 2], [1, 1]), "outcome 1: action 2 had probability zero"),
        ((0, 3, 1), "action 3"),
        ((0, -1, 1), "action -1"),
        ((0, 0.5, 1), "whole"),
        ((2, 0, 1), "context 2"),
        (("phone", 0, 1), "numbers"),
        ((0, 0, np.nan), "missing"),
        ((0, 0, None), "rewards"),
        (([0, 1], [0], [1, 1]), "2 contexts but 1 actions"),
        ((0, 0, 1, -1), "negative"),
        ((0, 0, 1, 10**16), "exceed"),
    ],
)
def test_a_refused_outcome_changes_nothing(outcomes, message, tmp_path):
    experiment = ilb.Anytime(problem())
    experiment.tell(*draw(experiment, np.random.default_rng(0), 3)[:3])
    before = state(experiment, tmp_path)
    with pytest.raises(ilb.InputError, match=message):
        experiment.tell(*outcomes)
    assert state(experiment, tmp_path) == before


def test_the_order_of_calls_is_enforced():
    experiment, rng = ilb.Anytime(problem()), np.random.default_rng(0)
    with pytest.raises(ilb.InputError, match="ask before tell"):
        experiment.tell(0, 0, 1)
    while not experiment.status.stopped:
        experiment.tell(*draw(experiment, rng)[:3])
    request = experiment.ask([0, 1])
    assert (request.probabilities.tolist(), request.size) == ([[1, 0, 0], [0, 1, 0]], 0)
    with pytest.raises(ilb.InputError, match="stopped"):
        experiment.tell(0, 0, 1)


def test_late_outcomes_are_weighed_with_their_own_probabilities():
    experiment, rng = ilb.Anytime(problem()), np.random.default_rng(0)
    logged = np.array([0.9, 0.1, 0.0])
    experiment.ask([])
    experiment.tell(0, 1, 1.0, probabilities=logged)
    assert np.array_equal(experiment.tallies.probabilities, [logged])
    queue = [draw(experiment, rng, 20) for _ in range(3)]
    while not experiment.status.stopped:
        queue.append(draw(experiment, rng, 20))
        *outcomes, design = queue.pop(0)
        experiment.tell(*outcomes, probabilities=design)
    assert experiment.status.leader == 2
    assert experiment.counts.sum() == experiment.status.samples


def test_round_methods_refuse_late_outcomes(tmp_path):
    experiment = ilb.Coda(problem())
    experiment.ask([])
    before = state(experiment, tmp_path)
    with pytest.raises(ilb.InputError, match="earlier batch"):
        experiment.tell(0, 0, 1, probabilities=[0.9, 0.05, 0.05])
    assert state(experiment, tmp_path) == before


def test_the_certified_gap_holds_at_every_reading():
    values, misses = RATES[[0, 1], POLICIES.rows].mean(axis=1), 0
    for seed in range(30):
        experiment, rng, missed = ilb.Anytime(problem(delta=0.2)), np.random.default_rng(seed), False
        while not (status := experiment.status).stopped:
            missed |= values.max() - values[status.leader] > status.epsilon
            experiment.tell(*draw(experiment, rng)[:3])
        misses += missed
    assert misses <= 6


def test_declared_noise_admits_rewards_beyond_the_means():
    experiment = ilb.Anytime(problem(reward_range=None, mean_range=(0, 1), noise=1))
    experiment.ask([])
    experiment.tell(0, 0, -3.5)
    with pytest.raises(ilb.InputError, match="far outside"):
        experiment.tell(0, 0, 1e6)
    assert experiment.status.samples == 1


def test_an_impossible_context_is_refused():
    with pytest.raises(ilb.InputError, match="probability zero"):
        ilb.Anytime(problem(context_probabilities=[1, 0])).ask(1)


@pytest.mark.parametrize(
    "changes",
    [
        {"delta": 0},
        {"epsilon": -1},
        {"epsilon": "0.1"},
        {"reward_range": None},
        {"reward_range": (1, 0)},
        {"noise": 1},
        {"context_probabilities": [0.5, 0.6]},
        {"context_probabilities": [1.0]},
        {"contexts": [0, 5]},
        {"features": np.ones((2, 3, 1))},
        {"budget": 0},
    ],
)
def test_a_bad_problem_is_refused(changes):
    with pytest.raises(ilb.InputError, match=next(iter(changes)).removesuffix("s")):
        problem(**changes)


def test_the_example_finds_the_best_rule(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "live_experiment.py"))["main"](tmp_path / "state.ilb")
    assert "certified: 'a banner for each kind'" in capsys.readouterr().out.splitlines()[-1]


def test_the_guide_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    guide = (ROOT / "docs" / "live-experiments.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "json":
            Path("instance.json").write_text(code)
        elif language == "sh":
            assert main(shlex.split(code)[1:]) == 0
    first, threshold = capsys.readouterr().out.splitlines()[:2]
    assert first == "2"
    assert abs(int(threshold) - 400) < 316  # the threshold's gap is half its squared error

    world = trial.setup(
        names["TwoArms"](), trial.PacSettings(0.1, 0.05, None, None, 10**9), lambda _: names["rng"]
    )
    assert trial.score(world, names["Hoeffding"])[0]["correct"]
    ilb.save_state(names["Hoeffding"](problem(), first=7), "own.ilb")
    assert ilb.load_state("own.ilb", algorithm=names["Hoeffding"]).ask([]).size == 7
