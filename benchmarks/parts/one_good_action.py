"""The instance from the proof of the PAC paper's Theorem 2.9, which is hard for the class of all policies."""

import numpy as np

from ilb import AllPolicies, PacInstance


class OneGoodAction:
    """In each context one action earns `lead` · ε more than the rest, under unit Gaussian noise."""

    def __init__(self, contexts: int, actions: int, lead: float, epsilon: float | None) -> None:
        self.contexts, self.actions, self.lead, self.epsilon = contexts, actions, lead, epsilon or 0.05

    def sample(self, rng: np.random.Generator) -> PacInstance:
        good = np.eye(self.actions)[rng.integers(self.actions, size=self.contexts)]
        mass, policies = np.full(self.contexts, 1 / self.contexts), AllPolicies(self.contexts, self.actions)
        return PacInstance(mass, self.lead * self.epsilon * good, policies, noise=1.0)
