import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ilb
from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse import trial
from ilb.inverse.demonstrators import libraries
from ilb.inverse.play import Settings, demonstrate, demonstrate_offers
from ilb.io import shipped

SEEDS = TrialSeeds(0, "libraries", 0)
LEARNERS = [(kind, name) for kind in (ilb.Coba, ilb.Mabwiser) for name in kind.classes]
NAMES = sorted(path.stem for path in shipped.FOLDER.glob("*.npz"))


@pytest.mark.parametrize(("kind", "name"), LEARNERS)
def test_each_learner_finds_the_best_arm_and_repeats_itself(kind, name):
    bandit, learner = ilb.Instance(np.eye(3), [0.1, 0.9, 0.2]), kind(name)
    first, again = (demonstrate(bandit, learner, Settings(200), SEEDS).log for _ in "12")
    assert first.totals.argmax() == 1
    assert np.array_equal(first.pulled, again.pulled)


def test_mabwisers_shared_model_chooses_as_its_models_for_each_arm_do():
    from mabwiser.mab import MAB, LearningPolicy

    offers = ilb.Disjoint(d=2, arms=3).sample(SEEDS("instance"))
    run = demonstrate_offers(offers, ilb.Mabwiser("linucb", 0.7), Settings(60), SEEDS)
    own = MAB([0, 1, 2], LearningPolicy.LinUCB(alpha=0.7))
    own.fit([0], [0.0], [[0.0, 0.0]])
    for context, arm, reward in zip(run.log.features[::3, :2], run.log.chosen, run.requests[2], strict=True):
        values = own.predict_expectations([list(context)])
        assert values[arm] == pytest.approx(max(values.values()))
        own.partial_fit([int(arm)], [reward], [list(context)])


def test_a_learner_without_features_refuses_changing_offers():
    with pytest.raises(ilb.NotApplicable, match="fixed arms"):
        demonstrate_offers(ilb.Contextual().sample(SEEDS("instance")), ilb.Coba("ucb"), Settings(5), SEEDS)


@pytest.mark.parametrize("settings", [("softmax",), ("ucb", 1.0), ("linucb", -1.0), ("epsilon_greedy", 2.0)])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ilb.InputError, match=r"learner|exploration"):
        ilb.Coba(*settings)


def test_a_missing_library_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    with pytest.raises(ilb.InputError, match=r"ilb\[learners\]"):
        ilb.run(["demonstrator=mabwiser", f"output={tmp_path}"])


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_log_is_what_its_learner_plays(name):
    played = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "record_learners.py"))["record"](
        name, 0
    )
    kept = shipped.load(name).recorded[0]
    # Later rounds could part ways on another processor's rounding.
    assert np.array_equal(np.repeat(kept.log.chosen, kept.log.counts)[:100], played["chosen"][:100])
    assert kept.instance.theta == pytest.approx(played["theta"])


@pytest.mark.parametrize("name", NAMES)
def test_forward_sees_a_shipped_logs_rewards_up_to_each_checkpoint(name):
    source = shipped.load(name)
    world = trial.setup(source, None, Settings(500, noise=None, checkpoints=2), SEEDS, 3)
    for point in world.checkpoints:
        assert point.facts["rewards"].sum() == pytest.approx(
            source.recorded[3].rewards[: point.log.rounds].sum()
        )
    assert trial.score(world, ilb.Forward())[-1]["direction_error"] < 0.5


def test_the_shipped_logs_need_neither_library():
    code = "import sys; from ilb.io import shipped; shipped.load('coba_lints')\n"
    code += "print({'coba', 'mabwiser'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
