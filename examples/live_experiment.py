"""A live experiment that runs over several days, saving its state each night.

Three kinds of visitor arrive at a shop, and each is shown one of three banners. Which of five rules for
choosing the banner earns the most clicks? Run `python examples/live_experiment.py [STATE_FILE]`; with a
state file that exists, it carries on from there.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import ilb

RULES = {
    "always the sale": [0, 0, 0],
    "always new arrivals": [1, 1, 1],
    "always free delivery": [2, 2, 2],
    "the sale for newcomers, else new arrivals": [0, 1, 1],
    "a banner for each kind": [0, 1, 2],
}
VISITORS_PER_DAY = 1000


class Shop:
    """Stands in for the real world. The experiment never sees these numbers."""

    shares = (0.5, 0.3, 0.2)
    click_rates = np.array([[0.12, 0.04, 0.06], [0.05, 0.14, 0.06], [0.04, 0.05, 0.20]])

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def visitors(self, count: int) -> np.ndarray:
        return self.rng.choice(3, count, p=self.shares)

    def clicks(self, visitor: int, banner: int) -> bool:
        return bool(self.rng.random() < self.click_rates[visitor, banner])


def start(path: Path) -> None:
    problem = ilb.PacProblem(
        ilb.PolicyTable(list(RULES.values())),
        epsilon=0.005,
        delta=0.05,
        reward_range=(0, 1),
        contexts=Shop(seed=0).visitors(500),  # last week's visitors
    )
    ilb.save_state(ilb.Anytime(problem), path)


def run_one_day(path: Path) -> bool:
    """Serve a day's visitors, and say whether the experiment is over."""
    experiment = ilb.load_state(path)
    shop = Shop(seed=1 + experiment.status.samples)
    for visitor in shop.visitors(VISITORS_PER_DAY):
        if experiment.status.stopped:
            break
        probabilities = experiment.ask(visitor).probabilities[0]
        banner = shop.rng.choice(3, p=probabilities)
        experiment.tell(visitor, banner, shop.clicks(visitor, banner))
    ilb.save_state(experiment, path)
    status = experiment.status
    leader = list(RULES)[status.leader]
    print(f"{status.samples:>6,} visitors, {status.reason}: {leader!r} is within {status.epsilon:.4f}")
    return status.stopped


def main(path: Path) -> None:
    if not path.exists():
        start(path)
    while not run_one_day(path):
        pass


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(folder, "banners.ilb"))
