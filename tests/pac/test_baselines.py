"""The PAC baselines, and the bound for an instance's own noise, against independent answers."""

import functools
import math

import numpy as np
import pytest
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import logsumexp, rel_entr, zeta
from scipy.stats import binomtest, norm

import ilb
from ilb.numerics.alternatives import Alternatives
from ilb.pac import instances, trial
from ilb.pac.algorithms.likelihood_ratio import bounded_calibration, gaussian_calibration
from ilb.pac.complexity import rho_values
from ilb.pac.simulator import simulate

PEERS = [ilb.TrackAndStop, ilb.TopTwo]
# Garivier and Kaufmann's first example, and the optimal shares that they print for it.
MEANS, SHARES = [0.5, 0.45, 0.43, 0.4], [0.417, 0.390, 0.136, 0.057]


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def arms(means, **more):
    return ilb.PacInstance([1.0], [means], ilb.PolicyTable(np.arange(len(means))[:, None]), **more)


def problem_of(instance, **more):
    given = {"reward_range": (0, 1)}
    if instance.noise is not None:
        given = {"mean_range": instance.mean_range, "noise": instance.noise}
    given |= {"epsilon": 0, "delta": 0.1, "context_probabilities": instance.context_probabilities}
    return ilb.PacProblem(instance.policies, **given | more)


def row(source, method, run=0, **changes):
    settings = {"delta": 0.1, "epsilon": source.epsilon, "noise": None, "offline": None, "budget": 10**12}
    seeds = lambda purpose: np.random.default_rng([run, *purpose.encode()])  # noqa: E731
    return trial.score(trial.setup(source, trial.PacSettings(**settings | changes), seeds), method)[0]


def pooled_divergence(shares, means):
    """Chernoff's statistic for two arms, in closed form."""
    return np.dot(shares, kl(np.array(means), np.average(means, weights=shares)))


def test_the_bound_for_clicks_is_the_published_characteristic_time():
    rate = min(pooled_divergence([SHARES[0], SHARES[k]], [MEANS[0], MEANS[k]]) for k in (1, 2, 3))
    assert rho_values(arms(MEANS), 0).rho_own == pytest.approx(0.5 / rate, rel=0.01)
    assert rho_values(arms(MEANS), 0).rho_own <= 0.5 / rate


@pytest.mark.parametrize("means", [(0.012, 0.002), (1.0, 0.3), (0.4, 0.0)])
def test_the_bound_for_two_arms_is_true_and_close_at_extreme_rates(means):
    best = minimize_scalar(lambda w: -pooled_divergence([w, 1 - w], means), bounds=(0, 1), method="bounded")
    assert 0.99 <= rho_values(arms(means), 0).rho_own * 2 * -best.fun <= 1 + 1e-9


@pytest.mark.parametrize(
    ("noise", "expected"), [(None, 8 / 4 / kl(0.25, 0.5)), (1.0, 64), (0.1, 0.64), (3.0, 576)]
)
def test_the_ratio_is_to_the_bound_for_the_noise(noise, expected):
    # On `hard` the nearest alternative moves four means to ½, which get 2/m of the samples.
    found = row(instances.Hard(8), ilb.Anytime, noise=noise)
    assert found["lower_bound"] == pytest.approx(expected * math.log(1 / 0.24), rel=0.006)
    assert found["ratio"] == pytest.approx(found["samples"] / found["lower_bound"])
    assert found["rho"] == pytest.approx(64, rel=1e-3)


def test_the_contextual_likelihood_ratio_agrees_with_a_general_solver():
    rng = np.random.default_rng(0)
    mass, means, counts = rng.dirichlet([3] * 3), rng.uniform(0.05, 0.95, (3, 2)), rng.integers(5, 60, (3, 2))
    means[0, 1] = 0.0
    signs = mass[:, None] * [[-1, 1], [-1, 1], [0, 0]]
    found = minimize(
        lambda x: (counts.ravel() * kl(means.ravel(), x)).sum(),
        np.full(6, 0.5),
        method="SLSQP",
        bounds=[(1e-9, 1 - 1e-9)] * 6,
        constraints={"type": "eq", "fun": lambda x: signs.ravel() @ (x - means.ravel()) - 0.15},
    )
    rivals = Alternatives(np.array([[1, 1, 0]]), np.zeros(3, dtype=int), mass, means, None)
    assert rivals.nearest(counts * 1.0, np.array([0.15])) == pytest.approx(found.fun, rel=1e-3)
    assert rivals.furthest(counts * 1.0, np.array([found.fun])) == pytest.approx(0.15, rel=1e-3)


@pytest.mark.parametrize("x", [0.01, 1.0, 5.0, 40.0])
def test_the_bounded_calibration_is_the_least_that_peeling_gives(x):
    # Counts are cut into slices of ratio z ≤ 1.5, slice i bets 1/(2ζ(2)i²) on each side, and a
    # density over the levels, with tail q, lets the arms' bets be multiplied.
    z, q = np.meshgrid(np.linspace(1.001, 1.5, 1000), 1 - np.geomspace(1e-3, 0.999, 1000))
    levels = z * (np.log(2 * zeta(2) / np.log(z) ** 2) + (x - np.log(1 - q)) / q)
    assert bounded_calibration(np.array([x])) == pytest.approx(levels.min(), rel=1e-5)


@pytest.mark.parametrize("x", [0.01, 1.0, 5.0, 40.0])
def test_a_gaussian_mixture_martingale_has_won_at_the_threshold(x):
    # Normal priors on the mean, with precisions e^(4λi) · (1 − λ)/λ and weights (i + 1)^(−2λ)/ζ(2λ).
    counts, level = np.geomspace(1, 1e12, 200), gaussian_calibration(np.array([x]))[0]
    tilt, i = np.linspace(0.51, 0.999, 500)[:, None, None], np.arange(40)[:, None]
    kept = 1 / (1 + tilt * counts / (np.exp(4 * tilt * i) * (1 - tilt)))
    divergence = 2 * np.log(4 + np.log(counts)) + level
    logs = np.log((i + 1) ** (-2 * tilt) / zeta(2 * tilt) * np.sqrt(kept)) + (1 - kept) * divergence
    assert x <= logsumexp(logs, axis=1).min(axis=1).max()
    # The proof keeps one prior, whose precision is within e^(4λ) of the best, and bounds its weight.
    price = np.log(zeta(2 * tilt) / (4 * tilt) ** (2 * tilt) / np.sqrt((1 - tilt) * np.exp(-4 * tilt)))
    assert level == pytest.approx(((x + price) / tilt).min(), rel=1e-3)


def told(instance, counts, rewards, **settings):
    learner = ilb.TrackAndStop(problem_of(instance, epsilon=1e-9), **settings)
    learner.ask([0])
    learner.tell([0, 0], [0, 1], rewards, counts)
    return learner.status


def test_the_folklore_test_stops_where_chernoffs_statistic_crosses_its_threshold():
    level = math.log((1 + math.log(1000)) / 0.1)
    edge = brentq(lambda mean: pooled_divergence([480, 520], [0.1, mean]) - level, 0.1, 0.9)
    for factor in 0.999, 1.001:
        status = told(arms([0.1, 0.2]), [480, 520], [0.1, edge * factor], threshold="folklore")
        assert (status.leader, status.stopped) == (1, factor > 1)


def test_the_proved_gaussian_certificate_is_the_normal_interval():
    level = 2 * np.log(4 + np.log([40, 60])).sum() + 2 * gaussian_calibration(np.array([math.log(10) / 2]))[0]
    status = told(arms([0.0, 4.0], noise=2.0), [40, 60], [1.0, 1.5])
    assert status.epsilon == pytest.approx(2 * math.sqrt(2 * level * (1 / 40 + 1 / 60)) - 0.5, rel=1e-3)


@pytest.mark.parametrize("kind", PEERS)
def test_the_shares_tend_to_the_optimal_ones(kind):
    learner = kind(problem_of(arms(MEANS), delta=1e-300))
    simulate(arms(MEANS), learner, np.random.default_rng(0))
    shares, expected = learner.counts[0] / learner.samples, SHARES
    if kind is ilb.TopTwo:
        # The best arm has half, and the others give equal evidence.
        def share(mean, rate):
            return brentq(lambda w: pooled_divergence([0.5, w], [0.5, mean]) - rate, 1e-9, 1)

        rate = brentq(lambda rate: sum(share(mean, rate) for mean in MEANS[1:]) - 0.5, 1e-5, 1.3e-3)
        expected = [0.5, *(share(mean, rate) for mean in MEANS[1:])]
    assert shares == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize("noise", [None, 0.5])
def test_failures_are_no_more_common_than_delta(kind, noise):
    method = functools.partial(kind, growth=1.3)
    rows = [row(instances.Hard(4), method, run, epsilon=0.24, noise=noise) for run in range(20)]
    assert binomtest(sum(not found["correct"] for found in rows), 20, 0.1, "greater").pvalue > 0.05


@pytest.mark.parametrize("kind", PEERS)
def test_rewards_without_noise_stop_once_every_cell_is_seen(kind):
    found = row(instances.Hard(4), kind, noise=0.0)
    assert found["correct"] and 8 <= found["samples"] < 100


@pytest.mark.parametrize("kind", PEERS)
def test_what_the_likelihood_cannot_cover_is_refused(kind):
    with pytest.raises(ilb.NotApplicable, match="lists every policy"):
        row(instances.Trivial(3, 2), kind)
    with pytest.raises(ilb.NotApplicable, match="exact context distribution"):
        row(instances.Hard(4), kind, offline=10)
    with pytest.raises(ilb.InputError, match="proved or folklore"):
        kind(problem_of(arms(MEANS)), threshold="loose")


def test_codas_design_is_the_known_optimum_for_equal_gaps():
    # Equal gaps would give the best arm √(K − 1) times a rival's share; far arms need almost none.
    instance = arms([0.6, 0.58, 0.58, 0.58, 0.58] + [0.1] * 5)
    learner = ilb.CodaAnytime(problem_of(instance, delta=1e-300))
    simulate(instance, learner, np.random.default_rng(0))
    shares = learner.counts[0] / learner.samples
    assert learner.status.leader == 0
    assert shares == pytest.approx([1 / 3] + [1 / 6] * 4 + [0] * 5, abs=0.04)


@pytest.mark.parametrize(
    ("source", "changes"), [(instances.Hard(8), {}), (instances.Trivial(4, 3), {"offline": 0})]
)
def test_the_anytime_test_saves_most_of_codas_samples(source, changes):
    ours, coda = (row(source, kind, **changes) for kind in (ilb.CodaAnytime, ilb.Coda))
    assert ours["correct"] and 10 * ours["samples"] < coda["samples"]


def test_sequential_halving_has_the_published_schedule():
    instance = arms(np.linspace(0.1, 0.8, 8), noise=0.0)
    learner = ilb.SequentialHalving(problem_of(instance, budget=2_400_000))
    simulate(instance, learner, np.random.default_rng(0))
    assert (learner.status.leader, learner.samples, learner.batches) == (7, 2_400_000, 3)
    assert learner.counts[0] == pytest.approx([1e5] * 4 + [3e5] * 2 + [7e5] * 2, rel=0.02)
    with pytest.raises(ilb.NotApplicable, match="budget=N"):
        ilb.SequentialHalving(problem_of(instance))
    with pytest.raises(ilb.NotApplicable, match="score=simple_regret"):
        row(instances.Hard(4), ilb.SequentialHalving)


@pytest.mark.parametrize("kind", [ilb.SequentialHalving, functools.partial(ilb.Uniform, growth=10)])
def test_the_simple_regret_of_two_arms_is_the_normal_tail(kind):
    fixed = {"score": "simple_regret", "budget": 1000, "noise": 1.0, "epsilon": 0}
    rows = [row(instances.NearRivals(1, 0.05), kind, run, **fixed) for run in range(150)]
    assert {(found["status"], round(found["simple_regret"], 9)) for found in rows} == {
        ("ok", 0),
        ("ok", 0.05),
    }
    wrong = sum(found["simple_regret"] > 0 for found in rows)
    assert binomtest(wrong, 150, norm.cdf(-0.05 / math.sqrt(2 / 500))).pvalue > 0.01


@pytest.mark.parametrize("kind", [*PEERS, ilb.CodaAnytime])
@pytest.mark.parametrize("budget", [1, 10**15])
def test_a_tie_runs_to_the_budget(kind, budget):
    instance = arms([0.5, 0.5, 0.1])
    learner = kind(problem_of(instance, delta=1e-3, budget=budget), growth=2)
    simulate(instance, learner, np.random.default_rng(0))
    assert (learner.status.reason, learner.samples) == ("budget", budget)
