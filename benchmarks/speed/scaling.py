"""Time and memory at the usual size, and at ten times it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.timing import ILB, command

HEADINGS = ("Grows", "Other settings", "Usual", "Time", "Memory", "Larger", "Time", "Memory")
CASES = (
    ("instance.arms", "4e3", "4e4", "trials=20"),
    ("T", "1e8", "1e9", "trials=20"),
    ("T", "1e6", "1e7", "trials=4 demonstrator=linucb"),
    ("trials", "100", "1000", "methods=[lp_time,guha,top_arm]"),
    ("instance.path", "2.5e6.csv", "2.5e7.csv", "trials=2 instance=ratings"),
)


def write_ratings(path: Path, count: int) -> None:
    """Shaped like MovieLens 25M: about 150 ratings a user, and a long tail of items."""
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(count // 150, 4)), rng.normal(size=(count // 400, 4))
    for start in range(0, count, 10**6):
        size = min(10**6, count - start)
        user, item = (
            (len(users) * rng.random(size) ** 2).astype(int),
            (len(items) * rng.random(size) ** 4).astype(int),
        )
        stars = np.clip(np.rint(7 + np.sum(users[user] * items[item], axis=1)) / 2, 0.5, 5)
        part = pd.DataFrame({"userId": user, "movieId": item, "rating": stars, "timestamp": 10**9 + user})
        part.to_csv(path, mode="a", header=start == 0, index=False)


def rows(folder: Path) -> Iterator[list[str]]:
    for name in CASES[-1][1:3]:
        write_ratings(folder / name, int(float(name.removesuffix(".csv"))))
    for number, (key, *values, others) in enumerate(CASES):
        cells = [f"`{key}`", f"`{others}`"]
        for value in values:
            usage = command(
                (*ILB, "run", f"{key}={value}", *others.split(), f"output={number}-{value}"), folder
            )
            size = value.replace(".csv", " ratings")
            cells += [size, f"{usage.seconds:.0f} s", f"{usage.gigabytes:.2f} GB"]
        yield cells
