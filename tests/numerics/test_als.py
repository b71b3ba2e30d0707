import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ilb.numerics import als


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    full = rng.random((60, 3)) @ rng.random((3, 40))
    seen = rng.random(full.shape) < 0.6
    return full, seen, csr_array((full[seen], np.nonzero(seen)), shape=full.shape)


def test_unseen_entries_of_a_low_rank_matrix_are_recovered(problem):
    full, seen, ratings = problem
    users, items = als.factorise(ratings, 3, np.random.default_rng(1), 1e-6, 200)
    assert (users @ items.T)[~seen] == pytest.approx(full[~seen], abs=1e-3)


def test_each_step_is_a_ridge_regression_on_the_stored_entries(problem, monkeypatch):
    full, seen, ratings = problem
    ratings.data[::5] = 0
    full[seen] = ratings.data
    monkeypatch.setattr(als, "_BLOCK_CELLS", 70)
    users, items = als.factorise(ratings, 3, np.random.default_rng(1), 0.5, 2)
    for item in range(40):
        rows = np.vstack([users[seen[:, item]], np.sqrt(0.5) * np.eye(3)])
        targets = np.append(full[seen[:, item], item], np.zeros(3))
        assert items[item] == pytest.approx(np.linalg.lstsq(rows, targets)[0])


def test_it_stops_once_the_loss_settles(problem):
    def run(iterations, tolerance):
        return als.factorise(problem[2], 2, np.random.default_rng(1), 0.01, iterations, tolerance)[1]

    assert (run(50, 1e9) == run(2, 0)).all()
    assert (run(50, 0) != run(2, 0)).any()


def test_the_thread_count_changes_nothing(problem):
    results = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            results.append(als.factorise(problem[2], 16, np.random.default_rng(1))[1].tobytes())
    assert results[0] == results[1]
