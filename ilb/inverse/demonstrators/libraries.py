"""The learners of coba and MABWiser, which decide and learn with their own code."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import repeat
from typing import Any, ClassVar

import numpy as np

from ilb.errors import NotApplicable, require
from ilb.inverse.environment import Environment
from ilb.inverse.offers import OfferEnvironment
from ilb.numerics.arrays import Floats


@dataclass(frozen=True)
class LibraryLearner:
    """`exploration` is the learner's own setting for how much it explores. None leaves its default."""

    library: ClassVar[str]
    # For each learner: its class in the library, and that class's name for `exploration`.
    classes: ClassVar[dict[str, tuple[str, str | None]]]
    learner: str = "linucb"
    exploration: float | None = None

    def __post_init__(self) -> None:
        require(
            find_spec(self.library),
            f"it needs {self.library}, from ilb's `learners` extra: pip install 'ilb[learners]'",
        )
        require(self.learner in self.classes, f"learner must be one of {', '.join(self.classes)}")
        if self.exploration is not None:
            setting = self.classes[self.learner][1]
            require(setting, f"{self.learner} has no setting for exploration")
            require(
                0 < self.exploration < math.inf,
                f"exploration must be positive and finite, not {self.exploration}",
            )
            require(
                setting != "epsilon" or self.exploration <= 1,
                "exploration is ε here, so it must be at most 1",
            )

    @property
    def linear(self) -> bool:
        return self.learner in ("linucb", "lints")

    def _built(self, home: Any, **keywords: Any) -> Any:
        name, setting = self.classes[self.learner]
        if setting and self.exploration is not None:
            keywords[setting] = float(self.exploration)
        return getattr(home, name)(**keywords)

    def _offers(self, environment: OfferEnvironment, rounds: int) -> Iterable[Floats]:
        if not self.linear:
            raise NotApplicable(f"{self.learner} ignores the features, so it needs fixed arms")
        return (environment.offer for _ in range(rounds))


@dataclass(frozen=True)
class Coba(LibraryLearner):
    """A learner of coba: `linucb`, `lints`, `ucb` or `epsilon_greedy`."""

    library: ClassVar = "coba"
    classes: ClassVar = {
        "linucb": ("LinUCBLearner", "alpha"),
        "lints": ("LinTSLearner", "v"),
        "ucb": ("BanditUCBLearner", None),
        "epsilon_greedy": ("BanditEpsilonLearner", "epsilon"),
    }

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        actions = arms.tolist() if self.linear else list(range(len(arms)))
        self._play(repeat(actions, rounds), environment, rng)

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        self._play((offer.tolist() for offer in self._offers(environment, rounds)), environment, rng)

    def _play(
        self,
        offers: Iterable[list[Any]],
        environment: Environment | OfferEnvironment,
        rng: np.random.Generator,
    ) -> None:
        import coba.learners

        learner = self._built(coba.learners, seed=_seed(rng))
        for actions in offers:
            action, probability = learner.predict(None, actions)
            learner.learn(None, action, environment.pull(actions.index(action)), probability)


@dataclass(frozen=True)
class Mabwiser(LibraryLearner):
    """A learner of MABWiser: `linucb`, `lints`, `ucb`, `epsilon_greedy` or `softmax`."""

    library: ClassVar = "mabwiser"
    classes: ClassVar = {
        "linucb": ("LinUCB", "alpha"),
        "lints": ("LinTS", "alpha"),
        "ucb": ("UCB1", "alpha"),
        "epsilon_greedy": ("EpsilonGreedy", "epsilon"),
        "softmax": ("Softmax", "tau"),
    }

    def play(self, arms: Floats, environment: Environment, rounds: int, rng: np.random.Generator) -> None:
        if self.linear:
            self._play_linear(repeat(np.array(arms), rounds), arms.shape[1], environment, rng)
            return
        # It predicts nothing before it is fitted, so each arm is pulled once first.
        bandit, first = self._bandit(len(arms), rng), np.arange(min(len(arms), rounds))
        bandit.fit(first, environment.pull_many(first))
        for _ in range(rounds - len(first)):
            arm = bandit.predict()
            bandit.partial_fit([arm], [environment.pull(arm)])

    def play_offers(self, environment: OfferEnvironment, rounds: int, rng: np.random.Generator) -> None:
        self._play_linear(self._offers(environment, rounds), environment.d, environment, rng)

    def _play_linear(
        self,
        offers: Iterable[Floats],
        d: int,
        environment: Environment | OfferEnvironment,
        rng: np.random.Generator,
    ) -> None:
        """MABWiser keeps a model for each arm. To share one θ, the candidates are one arm's contexts."""
        bandit = self._bandit(1, rng)
        # A context of zeros teaches it nothing.
        bandit.fit([0], [0.0], np.zeros((1, d)))
        for offer in offers:
            chosen = int(np.argmax([values[0] for values in bandit.predict_expectations(offer)]))
            bandit.partial_fit([0], [environment.pull(chosen)], offer[[chosen]])

    def _bandit(self, arms: int, rng: np.random.Generator) -> Any:
        from mabwiser.mab import MAB, LearningPolicy

        return MAB(list(range(arms)), self._built(LearningPolicy), seed=_seed(rng))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**30))
