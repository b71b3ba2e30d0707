import numpy as np

from ilb.numerics.arrays import Floats
from ilb.pac.algorithms.sequential import SequentialTest
from ilb.pac.policies import Contexts


class Uniform(SequentialTest):
    """An A/B/n test: uniform actions, with the anytime stopping rule."""

    uses_contexts = False

    def probabilities(self, contexts: Contexts) -> Floats:
        return np.full((len(contexts), self.shape[1]), 1 / self.shape[1])
