"""What the suite's simulator cannot play: revenue, and an experiment that is fed through files."""

from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ilb
from benchmarks.common.findings import on_one_thread

DELTA, POWER = 0.05, 0.8
RANGE, REFUNDED = (-200.0, 1000.0), 0.05
# In each segment, the chance of a reward for each action.
RATES = pd.DataFrame(
    {"mail": [0.5, 0.5], "call": [0.7, 0.198], "text": [0.198, 0.7]}, index=["new", "old"]
).stack()
BEST, EPSILON, USERS_A_DAY = "mail", 0.05, 600


def orders(count: int, rng: np.random.Generator) -> np.ndarray:
    signs = np.where(rng.random(count) < REFUNDED, -1, 1)
    return np.clip(signs * rng.lognormal(3.5, 1, count), *RANGE)


def fixed_size(rates: list[float]) -> float:
    """The users of the A/B/n test on revenue, where the first rate is the best and the second the next."""
    sample, quantile = orders(10**6, np.random.default_rng(0)), NormalDist().inv_cdf
    two = np.array(rates[:2])
    variance = float(np.sum(two * np.mean(sample**2) - (two * sample.mean()) ** 2))
    errors = quantile(POWER) - quantile(DELTA / (len(rates) - 1))
    return len(rates) * errors**2 * variance / float((two[0] - two[1]) * sample.mean()) ** 2


@on_one_thread
def on_revenue(rates: list[float], seed: int) -> ilb.Status:
    rng, actions = np.random.default_rng(seed), np.arange(len(rates))
    policies = ilb.PolicyTable(actions[:, None])
    search = ilb.Anytime(ilb.PacProblem(policies, epsilon=0, delta=DELTA, reward_range=RANGE))
    while not search.status.stopped:
        probabilities, size = search.ask([0])
        taken = np.repeat(actions, rng.multinomial(size, probabilities[0]))
        bought, rewards = rng.random(size) < np.take(rates, taken), np.zeros(size)
        rewards[bought] = orders(bought.sum(), rng)
        search.tell(0 * taken, taken, rewards)
    return search.status


@on_one_thread
def errs_on_untidy_files(seed: int) -> bool:
    rng = np.random.default_rng(seed)
    names = rng.permutation(RATES.index.levels[1]).tolist()
    experiment = ilb.Experiment(
        names, epsilon=EPSILON, delta=DELTA, reward_range=(0, 1), unit="none", seed=seed
    )
    late: list[pd.DataFrame] = []
    with TemporaryDirectory() as folder:
        while True:
            users = pd.DataFrame(
                {"segment": rng.choice(["new", "old"], USERS_A_DAY), **{n: n for n in names}}
            )
            rows = experiment.assign(users)
            chances = RATES.loc[pd.MultiIndex.from_frame(rows[["segment", "action"]])].to_numpy()
            rows = rows.assign(reward=1 * (rng.random(len(rows)) < chances)).sort_values(
                ["segment", "reward"]
            )
            first, second, third = (rows.iloc[part] for part in np.array_split(np.arange(len(rows)), 3))
            for part in (second, *late, first, second):
                part[["ilb_id", "reward"]].to_csv(path := Path(folder, "outcomes.csv"), index=False)
                experiment.record(path)
                if (status := experiment.status).stopped:
                    return status.leader != BEST
            late = [third]
