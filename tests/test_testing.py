import numpy as np
import pytest

import ilb
from ilb import testing
from ilb.bench.plan.compose import plan
from ilb.plugins.catalog import Catalog, load_method

CATALOG = Catalog()
GENERATED = [
    (task, name)
    for task in CATALOG.files("task")
    for name, node in CATALOG.of_task("instance", task).items()
    if "path" not in node and name != "recorded"
]


@pytest.mark.parametrize("name", CATALOG.of_task("methods", "inverse"))
def test_every_built_in_estimator_passes(name):
    assert testing.check_estimator(ilb.Icb(sweeps=10) if name == "icb" else load_method(name)) is None


@pytest.mark.parametrize("name", CATALOG.of_task("methods", "pac"))
def test_every_built_in_algorithm_passes(name):
    assert testing.check_pac_algorithm(load_method(name, "pac"), runs=10) is None


@pytest.mark.parametrize("name", CATALOG.files("demonstrator"))
def test_every_built_in_demonstrator_passes(name):
    demonstrator = plan([f"demonstrator={name}"]).jobs[0].components["demonstrator"].build()
    assert testing.check_demonstrator(demonstrator) is None


@pytest.mark.parametrize(("task", "name"), GENERATED)
def test_every_built_in_instance_passes(task, name):
    assert testing.check_instance(plan([f"task={task}", f"instance={name}"]).jobs[0].source) is None


def overwrite(log, best, given):
    log.arms[0] = 0


def unlock_and_overwrite(log, best, given):
    log.counts.flags.writeable = True
    log.counts[0] += 1
    return ilb.Estimate(np.ones(log.d))


def refuse(log, best, given):
    raise ilb.NotApplicable("never")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lambda log, best, given: ilb.Estimate(np.ones(len(log.arms))), "shape"),
        (lambda log, best, given: np.ones(log.d), "must return"),
        (lambda log, best, given: ilb.Estimate(np.random.default_rng().random(log.d)), "not deterministic"),
        (overwrite, "change its inputs"),
        (unlock_and_overwrite, "changed its inputs"),
        (refuse, "none of the logs"),
    ],
)
def test_a_faulty_estimator_is_caught(estimator, message):
    with pytest.raises(AssertionError, match=message):
        testing.check_estimator(estimator)


def test_a_faulty_demonstrator_or_instance_is_caught():
    class Short:
        def play(self, arms, environment, rounds, rng):
            environment.pull(0, rounds - 1)

    class Unseeded:
        def play(self, arms, environment, rounds, rng):
            environment.pull_many(np.random.default_rng().integers(len(arms), size=rounds))

        def sample(self, rng):
            return ilb.Instance(np.eye(2), np.random.default_rng().random(2))

    with pytest.raises(AssertionError, match="played 2002 rounds"):
        testing.check_demonstrator(Short())
    for check in (testing.check_demonstrator, testing.check_instance):
        with pytest.raises(AssertionError, match="not deterministic"):
            check(Unseeded())


def test_an_algorithm_that_claims_too_early_is_caught():
    class Hasty(ilb.PacAlgorithm):
        def plan(self):
            return 8

        def probabilities(self, contexts):
            return np.full((len(contexts), 4), 0.25)

        def update(self, outcomes):
            self.certified = 0.0

    with pytest.raises(AssertionError, match="runs were wrong"):
        testing.check_pac_algorithm(Hasty)
