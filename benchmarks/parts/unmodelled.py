"""More choosers that the tests of fit were developed on."""

import numpy as np

from benchmarks.parts.agents import Agent, Floats


class Rotating(Agent):
    """Its taste turns steadily through half a circle."""

    keep = 0.995

    def begin(self) -> None:
        self.plane = np.linalg.qr(self.rng.normal(size=(self.d, 2)))[0]

    def learn(self, x: Floats, reward: float) -> None:
        angle = np.pi * self.t / self.rounds
        super().learn(x, self.felt(x @ self.plane @ [np.cos(angle), np.sin(angle)]))


class Shifts(Agent):
    """Every 500 rounds a new user takes over, with a new taste."""

    def scores(self, offer: Floats) -> Floats:
        if self.t % 500 == 0:
            self.theta, self.gram, self.moment = self.taste(), 0 * self.gram, 0 * self.moment
        return super().scores(offer)

    def learn(self, x: Floats, reward: float) -> None:
        super().learn(x, self.felt(x @ self.theta))


class Bored(Agent):
    """It shuns what it chose lately, and has a liking for each place that owes nothing to the features."""

    def scores(self, offer: Floats) -> Floats:
        if not self.t:
            self.liking, self.lately = self.rng.normal(size=len(offer)), np.zeros(len(offer))
        return self.liking - self.lately + 0.3 * self.gumbel(offer)

    def learn(self, x: Floats, reward: float) -> None:
        self.lately = 0.9 * self.lately + (np.arange(len(self.lately)) == self.last)


class Curved(Agent):
    """It learns, arm by arm, rewards that peak at an ideal point and so are not linear."""

    def scores(self, offer: Floats) -> Floats:
        if not self.t:
            self.axis, self.counts, self.sums = self.taste(), np.ones(len(offer)), np.zeros(len(offer))
        return self.sums / self.counts + 0.5 * self.rng.normal(size=len(offer)) / np.sqrt(self.counts)

    def learn(self, x: Floats, reward: float) -> None:
        self.counts[self.last] += 1
        self.sums[self.last] += self.felt(0.5 - 3 * (x @ self.axis) ** 2)


class Ensemble(Agent):
    """Each round it follows one of ten estimates, each fitted to perturbed rewards."""

    def begin(self) -> None:
        self.moments = self.rng.normal(size=(10, self.d))

    def scores(self, offer: Floats) -> Floats:
        return offer @ np.linalg.solve(self.gram + np.eye(self.d), self.moments[self.rng.integers(10)])

    def learn(self, x: Floats, reward: float) -> None:
        super().learn(x, reward)
        self.moments += np.outer(reward + self.rng.normal(size=10), x)


class Delayed(Agent):
    """LinUCB whose rewards come 30 rounds late."""

    def begin(self) -> None:
        self.due: list[tuple[Floats, float]] = []

    def learn(self, x: Floats, reward: float) -> None:
        self.due.append((x, reward))
        if len(self.due) > 30:
            super().learn(*self.due.pop(0))


class Committing(Agent):
    """It explores evenly for a tenth of the rounds, and then takes one of its three best at random."""

    def scores(self, offer: Floats) -> Floats:
        if 10 * self.t < self.rounds:
            return self.gumbel(offer)
        means = self.belief(offer)[0]
        return 100 * (means >= np.sort(means)[-3]) + self.gumbel(offer)


class Restarting(Agent):
    """LinUCB that is wiped every 1,000 rounds, which the log does not say."""

    def scores(self, offer: Floats) -> Floats:
        if self.t % 1000 == 0:
            self.gram, self.moment = 0 * self.gram, 0 * self.moment
        return super().scores(offer)


KINDS = {
    kind.__name__.lower(): kind
    for kind in (Rotating, Shifts, Bored, Curved, Ensemble, Delayed, Committing, Restarting)
}
