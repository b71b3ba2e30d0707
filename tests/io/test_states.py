import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ilb

KINDS = [ilb.Anytime, ilb.Uniform, ilb.Exp4, ilb.Coda, ilb.RageElimination, ilb.RageGaps]
FEATURES = np.array([[[0.6, 0.1], [0.4, 0.3], [0.5, 0.0]], [[0.4, 0.9], [0.6, 0.2], [0.45, 0.3]]])
TABLE = ilb.PolicyTable([[0, 0], [1, 1], [0, 1], [2, 2]])
FUNCTIONS = ilb.PolicyList([lambda x, t=t: (x[:, 0] > t).astype(int) for t in (0.1, 0.5, 0.9)], 3)
FIXTURE = Path(__file__).parents[1] / "fixtures" / "pac_state_v1.ilb"


def problem(policies=TABLE, **more):
    return ilb.PacProblem(policies, epsilon=0.04, delta=0.1, reward_range=(0, 1), **more)


def step(experiment, seed):
    """Report half of what is due, so that most saves fall inside a batch."""
    rng, size = np.random.default_rng(seed), experiment.ask([]).size // 2 + 3
    ids = rng.integers(2, size=size)
    contexts = ids if experiment.problem.policies.contexts else rng.integers(40, size=(size, 2)) / 40
    design = experiment.ask(contexts).probabilities
    actions = (design.cumsum(axis=1) < rng.random((size, 1))).sum(axis=1)
    experiment.tell(contexts, actions, rng.random(size) < FEATURES[ids, actions, 0])
    return design


def finish(experiment):
    while not experiment.status.stopped:
        step(experiment, experiment.status.samples)
    return experiment.status


CASES = [(kind, problem(policies)) for kind in KINDS for policies in (TABLE, FUNCTIONS)] + [
    (ilb.Anytime, problem(ilb.AllPolicies(2, 3), contexts=[0, 0, 1])),
    (ilb.Coda, problem(ilb.AllPolicies(2, 3))),
    (
        ilb.LinearRageGaps,
        problem(ilb.LinearPolicies(FEATURES, 16), context_probabilities=[0.5] * 2, features=FEATURES),
    ),
    (ilb.LinearAnytime, problem(context_probabilities=[0.5] * 2, features=FEATURES)),
    (ilb.TrackAndStop, problem(context_probabilities=[0.5] * 2)),
    (ilb.CodaAnytime, problem(FUNCTIONS)),
    (ilb.CodaAnytime, problem(ilb.AllPolicies(2, 3))),
    (ilb.SequentialHalving, problem(context_probabilities=[0.5] * 2, budget=200)),
    (ilb.TopTwo, problem(context_probabilities=[0.5] * 2)),
    (ilb.LinearRageElimination, problem(context_probabilities=[0.5] * 2, features=FEATURES)),
]


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_pausing_changes_nothing(kind, task, tmp_path):
    steady, paused = kind(task), kind(task)
    for seed in range(22):
        ilb.save_state(paused, tmp_path / "state")
        paused = ilb.load_state(
            tmp_path / "state", policies=FUNCTIONS if task.policies is FUNCTIONS else None
        )
        assert paused.status == steady.status
        if steady.status.stopped:
            break
        assert np.array_equal(step(paused, seed), step(steady, seed))
    assert steady.status.batches > 1


def test_format_1_still_opens_and_resumes():
    experiment = ilb.load_state(FIXTURE)
    status = experiment.status
    assert (type(experiment), status.samples, status.leader, status.reason) == (
        ilb.Anytime,
        125,
        2,
        "running",
    )
    assert 0.2807428 < status.epsilon < 0.5  # it was saved under a bound that drift could break
    final = finish(experiment)
    assert experiment.counts.sum() == final.samples  # the outcomes of the unfinished batch were kept
    assert (final.leader, final.reason) == (2, "certified")


def test_own_policies_must_be_passed_again_unchanged(tmp_path):
    experiment = ilb.Anytime(problem(FUNCTIONS))
    finish(experiment)
    ilb.save_state(experiment, tmp_path / "state")
    with pytest.raises(ilb.InputError, match="pass policies="):
        ilb.load_state(tmp_path / "state")
    with pytest.raises(ilb.InputError, match="other policies"):
        ilb.load_state(tmp_path / "state", policies=ilb.PolicyList(FUNCTIONS.functions[::-1], 3))


def test_an_own_algorithm_is_saved_in_full_or_refused(tmp_path):
    class Forgetful(ilb.Uniform):
        plans = 0

        def plan(self):
            self.plans += 1
            return super().plan()

    class Careful(Forgetful):
        saved = ("plans",)

    forgetful, careful, path = Forgetful(problem()), Careful(problem(), growth=2), tmp_path / "state"
    finish(forgetful), finish(careful)
    ilb.save_state(careful, path)
    with pytest.raises(ilb.InputError, match="'plans'"):
        ilb.save_state(forgetful, tmp_path / "other")
    resumed = ilb.load_state(path, algorithm=Careful)
    assert (resumed.plans, resumed.growth) == (careful.status.batches, 2)
    with pytest.raises(ilb.InputError, match="pass algorithm="):
        ilb.load_state(path)
    careful.plans = {1, 2}
    with pytest.raises(ilb.InputError, match="plans, a set"):
        ilb.save_state(careful, path)


def rewritten(path, name, change):
    with zipfile.ZipFile(FIXTURE) as source, zipfile.ZipFile(path, "w") as target:
        for member in source.namelist():
            target.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return path


def test_a_newer_format_and_a_pickle_are_refused(tmp_path):
    newer = rewritten(
        tmp_path / "new", "state.json", lambda text: json.dumps(json.loads(text) | {"version": 4})
    )
    with pytest.raises(ilb.InputError, match="format 4"):
        ilb.load_state(newer)
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    with pytest.raises(ilb.InputError, match="allow_pickle=False"):
        ilb.load_state(rewritten(tmp_path / "pickled", "0.npy", lambda _: pickled.getvalue()))


def test_a_damaged_file_is_refused_or_read_unchanged(tmp_path):
    content, path, refused = FIXTURE.read_bytes(), tmp_path / "state", 0
    ilb.save_state(ilb.load_state(FIXTURE), tmp_path / "clean")
    for position in range(0, len(content), 37):
        for damaged in content[:position], content[:position] + b"\xff" + content[position + 1 :]:
            path.write_bytes(damaged)
            try:
                ilb.save_state(ilb.load_state(path), path)
                assert path.read_bytes() == (tmp_path / "clean").read_bytes()
            except ilb.InputError as error:
                refused += str(path) in str(error)
    assert refused > len(content) / 37
    with pytest.raises(ilb.InputError, match="No such file"):
        ilb.load_state(tmp_path / "absent")
