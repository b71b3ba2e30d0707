import gzip
import hashlib
import json
import pickle
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ilb.errors import InputError
from ilb.io import factors
from ilb.io.cache import cached_arrays
from ilb.io.ratings import read_ratings

# User, item, rating. The first pair comes twice.
TRIPLES = [(0, 0, 5), (0, 1, 3), (1, 1, 0), (2, 0, 2), (0, 0, 4), (2, 2, 1)]
MATRIX = [[4.5, 3, 0], [0, 0, 0], [2, 0, 1]]
NUMBERS = (["1", "2", "10"], ["7", "30", "200"])
AMAZON = (["A1AAAAAAAAAAA", "A2BBBBBBBBBBB", "A3CCCCCCCCCCC"], ["0306406152", "B000000001", "B00000000X"])
LAYOUTS = {
    "ml-latest": (NUMBERS, "userId,movieId,rating,timestamp\n", "{u},{i},{r}.0,964982703\n"),
    "ml-100k": (NUMBERS, "", "{u}\t{i}\t{r}\t881250949\n"),
    "ml-1m": (NUMBERS, "", "{u}::{i}::{r}::978300760\n"),
    "amazon 2014": (AMAZON, "", "{u},{i},{r}.0,1158019200\n"),
    "amazon 2018": (AMAZON, "", "{i},{u},{r}.0,1158019200\n"),
    "amazon json": (
        AMAZON,
        "",
        '{{"overall": {r}, "reviewerID": "{u}", "asin": "{i}", "helpful": [0, {r}]}}\n',
    ),
    "amazon 2023": (AMAZON, "user_id,parent_asin,rating,timestamp\n", "{u},{i},{r}.0,1618972613292\n"),
    "amazon 2023 json": (
        AMAZON,
        "",
        '{{"rating": {r}, "asin": "B0{r}", "parent_asin": "{i}", "user_id": "{u}"}}\n',
    ),
    "spreadsheet": (NUMBERS, "Ratings;;\nRating;Movie ID;User ID\n", "{r},0;{i};{u}\r\n"),
}


def text_of(layout):
    (users, items), header, row = LAYOUTS[layout]
    return header + "".join(row.format(u=users[u], i=items[i], r=r) for u, i, r in TRIPLES)


@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_matrix(tmp_path, layout, packing):
    path, content = tmp_path / "file", text_of(layout).encode()
    path.write_bytes(gzip.compress(content) if packing == "gzip" else content)
    if packing == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name in ("movies.csv", "u.item", "u1.base", "README"):
                archive.writestr(f"set/{name}", "1,2,3\n")
            archive.writestr(
                "set/" + {"ml-100k": "u.data", "ml-1m": "ratings.dat"}.get(layout, "ratings.csv"), content
            )
    ratings = read_ratings(path)
    assert (ratings.users, ratings.items) == LAYOUTS[layout][0]
    assert (ratings.matrix.toarray().tolist(), ratings.matrix.nnz) == (MATRIX, 5)


@pytest.mark.parametrize("row", ["{},7,5\n", "{}\t7\t5\n", "{}\t7\t5\t2024-01-01\n", "{},7,5,881250949\n"])
def test_a_layout_that_the_file_does_not_show_is_asked_for(tmp_path, row):
    path = tmp_path / "ratings.csv"
    path.write_text(row.format(20) + row.format(30))
    with pytest.raises(InputError, match=r"which column holds the users; set instance\.layout"):
        read_ratings(path)
    for ratings in (read_ratings(path, "item_first"), read_ratings(path, user_column="2")):
        assert (ratings.users, ratings.items) == (["7"], ["20", "30"])
    assert read_ratings(path, "user_first").users == ["20", "30"]


def test_columns_can_be_named(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("Film,Note,Kunde,rating\np,5,u,1\nq,3,u,1\n")
    assert read_ratings(path, "auto", "Kunde", "Film", "Note").matrix.toarray().tolist() == [[5, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,item,rating\n1,1,5\n1,2,good\n", "line 3: 'good' in 'rating' is not a number"),
        ("user,item,rating\n1,1,5\n,2,3\n", "line 3: the value of 'user' is missing"),
        ("user,item,grade\n1,1,5\n", "no column of ratings; its columns are 'user', 'item', 'grade'"),
        ("1,5\n2,3\n", "need a user, an item and a rating"),
        ("1::1::881250949::5\n", "line 1: .* too large for a rating"),
        ("".join(f"5::1::{n}\n" for n in range(200)), "does not look like ratings"),
    ],
    ids=range(6),
)
def test_bad_ratings(tmp_path, content, message):
    (tmp_path / "ratings.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_ratings(tmp_path / "ratings.csv")


@pytest.fixture
def dense(tmp_path, monkeypatch):
    """30 users rate 20 items by a matrix of rank 2, and 15 more users rate an item each."""
    monkeypatch.setenv("ILB_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    full = 3 * rng.random((30, 2)) @ rng.random((2, 20))
    rows = [f"{u},{i},{r}\n" for (u, i), r in np.ndenumerate(full)] + [f"{n},{n},1\n" for n in range(50, 65)]
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    return tmp_path / "ratings.csv", full


def test_the_most_active_are_factorised(dense):
    path, full = dense
    source = pickle.loads(pickle.dumps(factors.load(str(path), 2, users=30, items=20, normalize=False)))
    assert source.users @ source.arms.T == pytest.approx(full, abs=0.03)
    assert (source.shape, source.noise**2) == ((20, 2), pytest.approx(0.02))
    assert source.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert source.sample(np.random.default_rng(0)).theta.tolist() in source.users.tolist()


def test_normalising_bounds_arms_and_rewards_by_one(dense):
    instance = factors.load(str(dense[0]), 2).sample(np.random.default_rng(0))
    assert np.linalg.norm(instance.arms, axis=1).max() == pytest.approx(1)
    assert np.abs(instance.means).max() == pytest.approx(1)


def test_random_selection_is_seeded_and_drops_the_unrated(dense):
    first, second = (factors.load(str(dense[0]), 2, 20, 15, "random", seed=seed) for seed in (0, 1))
    assert len(first.arms) < 15 and len(first.users) < 20 and first.arms.any(axis=1).all()
    assert first.arms.tobytes() != second.arms.tobytes()


def test_the_order_of_rows_changes_nothing(dense):
    header, *rows = dense[0].read_text().splitlines(keepends=True)
    before = factors.load(str(dense[0]), 2)
    dense[0].write_text(header + "".join(reversed(rows)))
    after = factors.load(str(dense[0]), 2)
    assert before.sha256 != after.sha256 and (before.arms == after.arms).all()


def test_the_cache_follows_content_settings_and_code_and_survives_damage(dense, monkeypatch):
    path, reads = dense[0], []
    monkeypatch.setattr(factors, "read_ratings", lambda *args: reads.append(1) or read_ratings(*args))
    arms = factors.load(str(path), 2).arms
    copy = path.with_name("copy.csv")
    copy.write_bytes(path.read_bytes())
    assert (factors.load(str(copy), 2).arms == arms).all() and len(reads) == 1
    (entry,) = path.parent.glob("cache/factors/*.npz")
    good = entry.read_bytes()
    for damaged in (b"", good[:-30], good[:300] + bytes([good[300] ^ 1]) + good[301:]):
        entry.write_bytes(damaged)
        assert (factors.load(str(path), 2).arms == arms).all()
    assert len(reads) == 4
    factors.load(str(path), 2, regularization=1.0)
    monkeypatch.setattr(factors, "code_hash", lambda *modules: "other")
    factors.load(str(path), 2)
    assert len(reads) == 6


def test_of_concurrent_writers_one_computes(dense):
    calls = []

    def compute():
        calls.append(1)
        time.sleep(0.1)
        return {"a": np.arange(3)}

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cached_arrays("test", "key", compute)["a"].tolist(), range(4)))
    assert (results, len(calls)) == ([[0, 1, 2]] * 4, 1)


def test_an_unusable_cache_only_warns(dense, monkeypatch):
    monkeypatch.setenv("ILB_CACHE", str(dense[0]))
    with pytest.warns(UserWarning, match="cannot write to the cache"):
        assert factors.load(str(dense[0]), 2).shape == (35, 2)


def test_a_sparse_set_warns_every_time(tmp_path):
    path = tmp_path / "reviews.jsonl"
    path.write_text(
        "".join(json.dumps({"user_id": n, "parent_asin": n % 9, "rating": 5}) + "\n" for n in range(40))
    )
    for _ in range(2):
        with pytest.warns(UserWarning, match="too sparse for 8 factors: 1.0 per user"):
            factors.load(str(path))


@pytest.mark.parametrize(
    "setting",
    [{"users": 0}, {"items": 1}, {"select": "all"}, {"layout": "x"}, {"regularization": 0.0}, {"seed": -1}],
)
def test_bad_settings_are_named(dense, setting):
    with pytest.raises(InputError, match=f"instance.{next(iter(setting))} must be"):
        factors.load(str(dense[0]), **setting)


@pytest.mark.parametrize(
    ("name", "shape", "count"),
    [("ml-latest-small", (610, 9724), 100_836), ("amazon-digital-music-2014.csv", (5541, 3568), 64_706)],
)
def test_real_files(shared_data, name, shape, count):
    ratings = read_ratings(shared_data / "ratings" / name)
    assert (ratings.matrix.shape, ratings.matrix.nnz) == (shape, count)
