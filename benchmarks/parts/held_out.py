"""The kinds of chooser that were written after the tests of fit were fixed. No limit was set by them."""

import numpy as np

from benchmarks.parts.agents import Agent, Floats


class Steady(Agent):
    """A logit with a taste of its own, which it never changes."""

    def begin(self) -> None:
        self.theta = self.taste() + np.ones(self.d) / np.sqrt(self.d)

    def scores(self, offer: Floats) -> Floats:
        return 2 * offer @ self.theta + self.gumbel(offer)


class Loyal(Steady):
    """The same, but half of the time it repeats its last choice."""

    def scores(self, offer: Floats) -> Floats:
        stays = self.t and self.rng.random() < 0.5
        return (np.arange(len(offer)) == self.last).astype(float) if stays else super().scores(offer)


class Dealing(Steady):
    """It deals its choices from a shuffled deck of 100, in which better arms have more cards."""

    def scores(self, offer: Floats) -> Floats:
        if self.t % 100 == 0:
            shares = np.cumsum(np.exp(2 * offer @ self.theta))
            self.deck = self.rng.permutation(np.searchsorted(shares, np.linspace(0, 0.99, 100) * shares[-1]))
        return (np.arange(len(offer)) == self.deck[self.t % 100]).astype(float)


class Restless(Agent):
    """Its θ takes a random walk, which a softmax with a constant step size follows."""

    def begin(self) -> None:
        self.theta = self.taste()

    def scores(self, offer: Floats) -> Floats:
        return 8 * offer @ self.moment + self.gumbel(offer)

    def learn(self, x: Floats, reward: float) -> None:
        self.theta = 0.997 * self.theta + 0.04 * self.rng.normal(size=self.d)
        self.moment += 0.2 * (self.felt(x @ self.theta) - x @ self.moment) * x


class Annealing(Agent):
    """ε-greedy, with an ε that falls as 3/√t."""

    def scores(self, offer: Floats) -> Floats:
        return self.gumbel(offer) if self.rng.random() ** 2 * (self.t + 1) < 9 else self.belief(offer)[0]


class Cooling(Agent):
    """A softmax whose temperature falls as 1/log t."""

    def scores(self, offer: Floats) -> Floats:
        return np.log(self.t + 1) * self.belief(offer)[0] + self.gumbel(offer)


class Hesitant(Agent):
    """LinUCB that takes its second choice in one round of five."""

    def scores(self, offer: Floats) -> Floats:
        indices = super().scores(offer)
        return np.where(indices == indices.max(), -np.inf, indices) if self.rng.random() < 0.2 else indices


KINDS = {
    kind.__name__.lower(): kind for kind in (Steady, Loyal, Dealing, Restless, Annealing, Cooling, Hesitant)
}
