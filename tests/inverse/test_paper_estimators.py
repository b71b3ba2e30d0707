import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import ortho_group

from ilb import BestReward, Demonstration, Infeasible, LpFixed, NotApplicable
from ilb.bench.run.seeds import TrialSeeds
from ilb.inverse.demonstrators.linucb import LinUCB
from ilb.inverse.demonstrators.phased_elimination import PhasedElimination
from ilb.inverse.instances import MultiArmed, Sphere
from ilb.inverse.trial import Settings, setup
from ilb.plugins.catalog import load_method

LEAST = ("lp_phase", "lp_time", "lp_linucb", "lp_unified")
METHODS = {name: load_method(name) for name in (*LEAST, "lp_fixed", "guha", "guha_all", "top_arm", "forward")}


def world(seed, demonstrator=None, rounds=3000, kappa=0.0, source=None):
    demonstrator = demonstrator or PhasedElimination(scale=0.15)
    made = setup(
        source or Sphere(3, 2, 80), demonstrator, Settings(rounds, kappa), TrialSeeds(seed, "test", 0)
    )
    return made.checkpoints[-1].log, made.best, made.checkpoints[-1].facts, made.instance


def every_row(name, log, facts):
    """The paper's rows, one per round, with nothing reduced."""
    rows, t = log.arms[np.repeat(log.pulled, log.counts)], np.arange(1, log.rounds + 1)
    outer = np.einsum("ti,tj->tij", rows, rows)
    before = np.eye(log.d) + np.cumsum(outer, axis=0) - outer
    norms, times = (
        np.sqrt(np.einsum("ti,tij,tj->t", rows, np.linalg.inv(before), rows)),
        np.sqrt(log.d**2 / t),
    )
    if name in ("lp_phase", "lp_fixed"):
        return rows, 2.0 ** -(1 + (t[:, None] > facts["phases"]).sum(axis=1))
    return rows, {"lp_time": times, "lp_linucb": norms}.get(name, np.maximum(np.sqrt(log.d) * norms, times))


@pytest.mark.parametrize("kappa", [0.0, 0.05, 3.0])
@pytest.mark.parametrize(
    ("name", "demonstrator"), [(name, None) for name in LEAST] + [(n, LinUCB()) for n in LEAST[1:]]
)
def test_the_least_constant_is_scipys_on_the_unreduced_rows(name, demonstrator, kappa):
    log, best, facts, _ = world(1, demonstrator, kappa=kappa)
    rows, widths = every_row(name, log, facts)
    matrix = np.block([[-rows, -widths[:, None]], [rows, np.zeros((len(rows), 1))]])
    limits = np.repeat([-best.low, best.mu], len(rows))
    least = linprog([0, 0, 0, 1], matrix, limits, bounds=[(None, None)] * 3 + [(0, None)]).fun
    estimate = METHODS[name](log, best, facts)
    assert estimate.diagnostics["constant"] == pytest.approx(least, rel=1e-6, abs=1e-9)
    assert (matrix @ np.append(estimate.theta, least) <= limits + 1e-5).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_truth_is_feasible_where_theorem_2_says(seed):
    log, best, facts, instance = world(seed, PhasedElimination(), 60_000, kappa=0.02)
    rows, widths = every_row("lp_fixed", log, facts)
    vertex = LpFixed(point="vertex")(log, best, facts).theta
    slack = np.minimum(best.mu - rows @ vertex, rows @ vertex - best.low + 8 * widths)
    assert slack.min() == pytest.approx(0, abs=1e-7)
    for theta in (instance.theta, METHODS["lp_fixed"](log, best, facts).theta, vertex):
        assert (rows @ theta >= best.low - 8 * widths - 1e-6).all()
        assert (rows @ theta <= best.mu + 1e-6).all()


def test_a_fixed_width_can_be_infeasible():
    log = Demonstration([[5.0, 0], [-5, 0], [0, 1]], [0, 1, 2], [1, 1, 1])
    with pytest.raises(Infeasible):
        METHODS["lp_fixed"](log, BestReward(5), {"phases": [3]})


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.1, 2.0]))
def test_estimates_turn_with_the_arms_and_ignore_their_order(seed, kappa):
    log, best, facts, _ = world(seed, kappa=kappa)
    turn, order = (
        ortho_group.rvs(3, random_state=seed),
        np.random.default_rng(seed).permutation(len(log.arms)),
    )
    moved = Demonstration(log.arms[order] @ turn, np.argsort(order)[log.pulled], log.counts)
    moved_facts = facts | {name: facts[name][order] for name in ("eliminated", "rewards")}
    for name in (*LEAST, "lp_fixed", "guha_all", "forward"):
        expected = METHODS[name](log, best, facts).theta @ turn
        assert METHODS[name](moved, best, moved_facts).theta == pytest.approx(expected, abs=1e-5), name


@pytest.mark.parametrize("source", [MultiArmed(5), Sphere(3, 2, 80, intercept=0.3)])
def test_a_program_that_can_call_all_arms_equal_says_so(source):
    log, best, facts, _ = world(0, source=source)
    estimate = METHODS["lp_time"](log, best, facts)
    assert estimate.verdict == "not_identifiable"
    assert "same reward" in estimate.reason


def test_a_direction_that_no_pull_spans_is_named_not_guessed():
    log = Demonstration([[1, 0, 0], [0.5, 0.5, 0], [0, 0.6, 0], [0, 0, 1]], [2, 1, 0], [1, 5, 50])
    estimate = METHODS["lp_time"](log, BestReward(1), {})
    assert np.abs(estimate.unspanned) == pytest.approx(np.array([[0, 0, 1]]))
    assert estimate.theta[2] == pytest.approx(0)


def test_the_baselines_worked_by_hand():
    # Phase 4 is the last to eliminate two arms. In two dimensions every arm lies in the plane.
    arms = np.array([[1.0, 0], [0.8, 0.6], [0.8, -0.6], [0.95, 0.1], [-1, 0]])
    log, best = Demonstration(arms, [4, 1, 0], [1, 2, 9]), BestReward(1)
    facts = {"eliminated": np.array([0, 4, 4, 5, 1]), "best_arm": 0, "theta_norm": 1.0}
    assert METHODS["guha_all"](log, best, facts).theta == pytest.approx([(1 - 3 / 16) / 0.8, 0])
    estimates = [
        METHODS["guha"](log, best, facts | {"rng": np.random.default_rng(seed)}) for seed in range(8)
    ]
    assert all((arms[1:3] @ estimate.theta).max() == pytest.approx(1 - 3 / 8) for estimate in estimates)
    # The first axis is the best arm itself, so its plane is a line and no arm passes.
    assert {estimate.diagnostics["fallbacks"] for estimate in estimates} == {0.5}
    assert METHODS["top_arm"](Demonstration([[3.0, 4]], [0], [1]), BestReward(5), {}).theta == pytest.approx(
        [0.6, 0.8]
    )
    with pytest.raises(NotApplicable, match="no phase"):
        METHODS["guha"](log, best, facts | {"eliminated": np.array([0, 0, 0, 0, 1])})


def test_forward_is_ridge_regression():
    log = Demonstration(np.eye(2), [0, 1], [3, 1])
    estimate = METHODS["forward"](log, None, {"rewards": np.array([2.0, 1.0])})
    assert estimate.theta == pytest.approx([0.5, 0.5])
    assert estimate.diagnostics["width"] == pytest.approx(np.sqrt(1 / 4 + 1 / 2))
