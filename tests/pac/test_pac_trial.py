import functools
import pickle
import zlib

import numpy as np
import pytest
from scipy.stats import binomtest

import ilb
from ilb.io.pac_instances import Digits
from ilb.pac import instances, trial
from ilb.pac.simulator import _rewards

AGNOSTIC = [ilb.Anytime, ilb.Uniform, ilb.Exp4, ilb.Coda, ilb.RageElimination, ilb.RageGaps]
LINEAR = [ilb.LinearRageElimination, ilb.LinearRageGaps]


def world(source, run=0, **changes):
    settings = {"delta": 0.1, "epsilon": source.epsilon, "noise": None, "offline": None, "budget": 10**12}
    settings = trial.PacSettings(**settings | changes)
    trial.check(source, settings)
    return trial.setup(
        source, settings, lambda purpose: np.random.default_rng([run, zlib.crc32(purpose.encode())])
    )


def rows(source, kind, runs=1, **changes):
    return [trial.score(world(source, run, **changes), functools.partial(kind))[0] for run in range(runs)]


def median(results, column):
    assert all(row["status"] == "ok" for row in results)
    return np.median([row[column] for row in results])


@pytest.mark.parametrize("kind", AGNOSTIC)
@pytest.mark.parametrize("changes", [{}, {"noise": 0.5, "offline": 5}], ids=["bernoulli", "gaussian-offline"])
def test_failures_are_no_more_common_than_delta(kind, changes):
    results = rows(instances.NearRivals(5, 0.201), kind, 20, epsilon=0.2, **changes)
    assert all(row["status"] == "ok" for row in results)
    assert binomtest(sum(not row["correct"] for row in results), 20, 0.1, "greater").pvalue > 0.05


@pytest.mark.parametrize(
    ("kind", "limit"), [(ilb.Anytime, 40), (ilb.Coda, 2400), (ilb.RageElimination, 480), (ilb.RageGaps, 480)]
)
@pytest.mark.parametrize("source", [instances.Hard(32), instances.Random()], ids=["hard", "random"])
def test_samples_are_near_the_lower_bound(source, kind, limit):
    assert 2 < median(rows(source, kind, 5), "ratio") <= limit


@pytest.mark.parametrize(("kind", "limit"), [(ilb.Anytime, 50), (ilb.Coda, 2400)])
def test_the_trivial_class_is_solved_through_few_oracle_calls(kind, limit):
    results = rows(instances.Trivial(), kind, 3)
    assert median(results, "ratio") <= limit
    assert median(results, "oracle_calls") < 5000
    assert all(row["correct"] for row in results)


def test_rare_contexts_need_a_stake_for_each_rival():
    class Unlisted:
        epsilon = 0.0

        def sample(self, rng):
            listed = instances.RareContext().sample(rng)
            return ilb.PacInstance(listed.context_probabilities, listed.means, ilb.AllPolicies(2, 2))

    for source in instances.RareContext(), Unlisted():
        results = rows(source, ilb.Anytime, 5)
        assert median(results, "ratio") < 40
        assert median(results, "batches") < 200 < 10**6 < median(results, "samples")


def test_the_design_beats_uniform_sampling_on_the_decoy():
    adaptive, uniform = (median(rows(instances.Decoy(32), kind, 15), "samples") for kind in AGNOSTIC[:2])
    assert uniform > 10 * adaptive


def test_regret_minimisation_costs_nearly_the_square():
    def slope(kind):
        small, large = (median(rows(instances.Hard(m), kind, 5), "samples") for m in (8, 128))
        return np.log(large / small) / np.log(16)

    assert slope(ilb.Anytime) < 1.4 < 1.55 < slope(ilb.Exp4)


@pytest.mark.parametrize("kind", LINEAR)
def test_linear_features_save_samples(kind):
    linear, agnostic = (rows(instances.Soare(), k)[0] for k in (kind, kind.__base__))
    assert linear["correct"] and 20 * linear["samples"] < agnostic["samples"]
    assert (linear["sees"], agnostic["sees"]) == ("context distribution, features", "context distribution")
    assert rows(instances.Linear(), kind)[0]["correct"]


@pytest.mark.parametrize("kind", AGNOSTIC)
@pytest.mark.parametrize("offline", [0, 30])
def test_digits_bring_contexts_that_were_not_offline(kind, offline):
    (row,) = rows(Digits(6), kind, epsilon=0.05, offline=offline)
    assert row["correct"]


@pytest.mark.parametrize("kind", AGNOSTIC)
def test_a_spent_budget_is_never_a_success(kind):
    (row,) = rows(instances.Hard(32), kind, budget=150)
    assert (row["status"], row["samples"], row["correct"], row["ratio"]) == ("budget", 150, None, None)


@pytest.mark.parametrize("kind", AGNOSTIC)
def test_a_tie_at_epsilon_zero_runs_to_the_budget(kind):
    class Tied:
        epsilon = 0.0

        def sample(self, rng):
            return ilb.PacInstance([1.0], [[0.5, 0.5, 0.1]], ilb.PolicyTable([[0], [1], [2]]))

    (row,) = rows(Tied(), kind, delta=1e-3, budget=10**15)
    assert (row["status"], row["samples"], row["rho"]) == ("budget", 10**15, None)


@pytest.mark.parametrize("kind", AGNOSTIC + LINEAR)
def test_rows_are_plain_and_repeatable(kind):
    source = pickle.loads(pickle.dumps(instances.Linear(2, 3, 3, 20)))
    first, second = rows(source, kind)[0], rows(source, kind)[0]
    assert first == second
    assert {type(value) for value in first.values()} <= {int, float, str, bool, type(None)}


@pytest.mark.parametrize(
    ("source", "kind", "changes"),
    [
        (instances.Trivial(3, 2), ilb.RageGaps, {}),
        (instances.Trivial(3, 2), ilb.Exp4, {}),
        (instances.Hard(4), ilb.LinearRageGaps, {}),
        (instances.Soare(), ilb.LinearRageElimination, {"offline": 10}),
    ],
)
def test_methods_that_cannot_apply_say_so(source, kind, changes):
    with pytest.raises(ilb.NotApplicable):
        rows(source, kind, **changes)


def test_regret_of_uniform_play():
    (row,) = rows(instances.Hard(64), ilb.Uniform)
    assert row["regret"] == pytest.approx(0.25 * row["samples"], rel=0.05)


def test_counted_gaussian_noise_has_the_right_moments():
    _, rewards, counts = _rewards(np.array([0.3]), np.array([10**14]), 2.0, np.random.default_rng(0))
    moments = [np.average((rewards - 0.3) ** power, weights=counts) for power in (1, 2, 4)]
    assert moments == pytest.approx([0, 4, 48], abs=1e-4)


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: instances.Hard(m=1), "m"),
        (lambda: instances.Random(policies=10**9), "policies"),
        (lambda: instances.RareContext(mass=0), "mass"),
        (lambda: instances.Linear(d=1), "d"),
        (lambda: world(instances.Hard(), delta=1), "delta"),
        (lambda: world(instances.Hard(), epsilon=float("nan")), "epsilon"),
        (lambda: world(instances.Hard(), offline=-1), "offline"),
        (lambda: world(instances.Hard(), budget=10**30), "budget"),
    ],
)
def test_bad_settings_are_named(build, name):
    with pytest.raises(ilb.InputError, match=f"{name} must be"):
        build()
