from functools import cache

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.algorithms.likelihood_ratio import LikelihoodRatioTest

# A batch is planned in a part for each action, so that it can serve them all, but in no more than this.
_PARTS = 16


class TopTwo(LikelihoodRatioTest):
    """Russo's top-two sampling, in Shang et al.'s form T3C: half to a drawn leader, half to its challenger.

    `threshold` is "proved", or "folklore", which stops sooner and guarantees nothing. Each batch is
    `growth` − 1 times the samples so far.
    """

    def plan(self) -> float:
        size, means = self.batch_size(), self.estimates()
        deviations = np.sqrt(means * (1 - means)) if self.noise is None else self.noise
        values, parts = self.values(means), min(size, self.shape[1], _PARTS)
        rivals_of = cache(lambda leader: self.alternatives(leader, means, self.noise))
        rng, planned = np.random.default_rng(self.samples), np.zeros(self.shape)
        for _ in range(parts):
            # Earlier parts count as played, though their rewards are not known yet.
            counts = self.counts + planned * size * self.known.mass[:, None]
            errors = np.where(counts > 0, deviations / np.sqrt(np.maximum(counts, 1)), 1.0)
            leader = int(self.values(rng.normal(means, errors)).argmax())
            gains = values[leader] - np.delete(values, leader) + self.problem.scaled_epsilon
            costs = np.where(gains > 0, rivals_of(leader).nearest(counts, gains), gains)
            for actions in self.oracle.table[leader], self._challengers(leader, costs):
                planned[np.arange(len(actions)), actions] += 0.5 / parts
        self.design = planned
        return size

    def _challengers(self, leader: int, costs: Floats) -> Ints:
        """In each context, the action of the rival of least cost among those that differ there."""
        table = self.oracle.table
        ranked = np.delete(table, leader, axis=0)[np.argsort(costs, kind="stable")]
        return ranked[(ranked != table[leader]).argmax(axis=0), np.arange(self.shape[0])]
