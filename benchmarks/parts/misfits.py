"""The choosers that the tests of fit were developed on, and the demonstrator that plays any kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.parts import held_out, unmodelled
from benchmarks.parts.agents import Agent, Floats


class Changing(Agent):
    """Its taste is replaced half-way, and it forgets slowly enough to follow."""

    keep = 0.998

    def begin(self) -> None:
        self.tastes = self.taste(), self.taste()

    def learn(self, x: Floats, reward: float) -> None:
        super().learn(x, self.felt(x @ self.tastes[2 * self.t // self.rounds]))


class Mixed(Agent):
    """Three users, each with a taste and a learner, take turns at random."""

    def begin(self) -> None:
        self.users = [(Agent(self.d, self.rounds, self.rng), self.taste()) for _ in range(3)]

    def scores(self, offer: Floats) -> Floats:
        self.user = self.users[self.rng.integers(3)]
        return self.user[0].scores(offer)

    def learn(self, x: Floats, reward: float) -> None:
        self.user[0].learn(x, self.felt(x @ self.user[1]))


class Unrelated(Agent):
    """It learns from features that the log does not have."""

    def scores(self, offer: Floats) -> Floats:
        if not self.t:
            self.hidden, self.theta = self.rng.normal(size=offer.shape) / np.sqrt(self.d), self.taste()
        return super().scores(self.hidden)

    def learn(self, x: Floats, reward: float) -> None:
        super().learn(self.hidden[self.last], self.felt(self.hidden[self.last] @ self.theta))


class Habit(Agent):
    """Pólya's urn: what was chosen is chosen more."""

    def scores(self, offer: Floats) -> Floats:
        self.counts = getattr(self, "counts", np.full(len(offer), 0.3))
        return np.log(self.counts) + self.gumbel(offer)

    def learn(self, x: Floats, reward: float) -> None:
        self.counts[self.last] += 1


class Popular(Habit):
    """Independent draws by a fixed popularity."""

    def learn(self, x: Floats, reward: float) -> None:
        if not self.t:
            self.counts = self.rng.dirichlet(np.full(len(self.counts), 0.5)) + 1e-12


class Gradient(Agent):
    """ε-greedy on an estimate that takes gradient steps."""

    def scores(self, offer: Floats) -> Floats:
        return self.gumbel(offer) if self.rng.random() < 0.1 else offer @ self.moment

    def learn(self, x: Floats, reward: float) -> None:
        self.moment += 0.5 / np.sqrt(self.t + 1) * (reward - x @ self.moment) * x


class Forgetful(Agent):
    """LinUCB with a memory of about 300 rounds."""

    keep = 1 - 1 / 300


class Sticky(Agent):
    """A softmax that favours its last choice."""

    def scores(self, offer: Floats) -> Floats:
        return 6 * self.belief(offer)[0] + 2 * (np.arange(len(offer)) == self.last) + self.gumbel(offer)


class Arriving(Agent):
    """Every other arm is not to be had in the first half, and the log does not say so."""

    def scores(self, offer: Floats) -> Floats:
        return super().scores(offer) - 1e9 * (np.arange(len(offer)) % 2) * (2 * self.t < self.rounds)


class Wide(Agent):
    """LinUCB with a constant width of 2, which ilb models."""

    width = 2.0


KINDS: dict[str, type[Agent]] = {**held_out.KINDS, **unmodelled.KINDS} | {
    kind.__name__.lower(): kind
    for kind in (Changing, Mixed, Unrelated, Habit, Popular, Gradient, Forgetful, Sticky, Arriving, Wide)
}


@dataclass(frozen=True)
class Playing:
    """A demonstrator that lets the agent of this `kind` play."""

    kind: str

    def play(self, arms: Floats, environment: Any, rounds: int, rng: np.random.Generator) -> None:
        self._play(lambda: arms, arms.shape[1], environment, rounds, rng)

    def play_offers(self, environment: Any, rounds: int, rng: np.random.Generator) -> None:
        self._play(lambda: environment.offer, environment.d, environment, rounds, rng)

    def _play(self, offered: Any, d: int, environment: Any, rounds: int, rng: np.random.Generator) -> None:
        agent = KINDS[self.kind](d, rounds, rng)
        for agent.t in range(rounds):
            offer = offered()
            agent.last = int(np.argmax(agent.scores(offer)))
            agent.learn(offer[agent.last], environment.pull(agent.last))
