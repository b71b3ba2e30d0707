import itertools
import math

import numpy as np
import pytest

import ilb
from ilb.pac.simulator import simulate


def every_tree(trees, depth):
    smaller = list(range(trees.actions)) if depth == 1 else every_tree(trees, depth - 1)
    questions = [(j, cut) for j, cuts in enumerate(trees.thresholds) for cut in cuts]
    pairs = list(itertools.permutations(smaller, 2))
    return list(range(trees.actions)) + [(*question, *pair) for question in questions for pair in pairs]


def walk(tree, row):
    while isinstance(tree, tuple):
        tree = tree[2] if row[tree[0]] <= tree[1] else tree[3]
    return tree


@pytest.mark.parametrize(("actions", "depth"), [(2, 2), (3, 2), (3, 1)])
def test_the_search_equals_brute_force(actions, depth):
    rng = np.random.default_rng(actions)
    trees, rows = (
        ilb.Trees([[0, 1, 2], [], [1], [0.5, 2]], actions, depth),
        rng.integers(4, size=(25, 4)) * 1.0,
    )
    listed = every_tree(trees, depth)
    assert trees.log_size == pytest.approx(math.log(len(listed)))
    table = np.array([[walk(tree, row) for row in rows.tolist()] for tree in listed])
    for run in range(60):
        # Small whole scores bring ties.
        scores = rng.normal(size=(25, actions)) if run % 2 else rng.integers(2, size=(25, actions)) * 1.0
        found = trees.argmax(rows, scores)
        values = scores[np.arange(25), table].sum(axis=1)
        assert values[listed.index(found)] == pytest.approx(values.max())
        assert np.array_equal(trees.act(found, rows), table[listed.index(found)])


def test_a_tree_asks_no_needless_question():
    rows = np.random.default_rng(0).integers(10, size=(300, 3)) * 1.0
    trees = ilb.Trees.from_rows(rows, 2)
    assert trees.argmax(rows, 0.1 * np.eye(2)[(rows[:, 1] > 4) * 1]) == (1, 4, 0, 1)
    assert trees.argmax(rows, np.tile([0.1, 0.3], (300, 1))) == 1


def test_cuts_are_round_numbers_near_the_quantiles():
    spread = np.random.default_rng(0).uniform(0, 80, 4000)
    rows = np.column_stack([spread, spread > 79, np.ones(4000), np.minimum(spread, 1)])
    trees = ilb.Trees.from_rows(rows, 2, cuts=3)
    assert [cuts.tolist() for cuts in trees.thresholds[:3]] == [[20, 40, 60], [0], []]
    assert trees.thresholds[3] == spread[spread < 1].max()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ilb.Trees([[1]], 2, depth=3), "depth must be"),
        (lambda: ilb.Trees([], 2), "for each column"),
        (lambda: ilb.Trees([[np.nan]], 2), "column 0 has a missing"),
        (lambda: ilb.Trees([range(50)] * 41, 2), "2,000 in all"),
        (lambda: ilb.Trees([[1]], 2).act(0, np.zeros((3, 2))), "rows of 1 numbers"),
    ],
)
def test_limits_are_refused(build, message):
    with pytest.raises(ilb.InputError, match=message):
        build()


@pytest.mark.parametrize("kind", [ilb.Anytime, ilb.Coda])
def test_a_planted_rule_is_certified(kind):
    rows = np.array(list(itertools.product(range(4), repeat=3)), dtype=float)
    trees, planted = ilb.Trees.from_rows(rows, 3), (0, 1.0, (2, 0.0, 0, 1), (1, 2.0, 2, 0))
    means = 0.3 + 0.4 * np.eye(3)[trees.act(planted, rows)]
    instance = ilb.PacInstance(np.full(64, 1 / 64), means, trees, contexts=rows)
    learner = kind(ilb.PacProblem(trees, epsilon=0.02, delta=0.05, reward_range=(0, 1)))
    simulate(instance, learner, np.random.default_rng(0))
    assert (learner.status.reason, learner.status.leader) == ("certified", planted)
