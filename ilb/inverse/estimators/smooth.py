"""A ranking of fixed arms whose reward is a smooth function of their features. See docs/smooth.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import chdtrc, softmax

from ilb.errors import NotApplicable
from ilb.inverse.auto.thresholds import LEAST_ROUNDS
from ilb.inverse.decisions import Decisions
from ilb.inverse.halves import falls
from ilb.inverse.smooth.models import SmoothFit, fit_accounts, log_evidence
from ilb.inverse.types import BestReward, Check, Estimate
from ilb.numerics.arrays import Floats, Ints

# A fit takes up to a minute with this many.
MAX_ARMS = 1000
# The log Bayes factor that shows something: e³ is 20 to 1.
SHOWN = 3.0
# The level of the test that all arms are pulled equally often.
EVEN_LEVEL = 1e-3
# Draws from the posterior, for the intervals. Each end of one then errs by about half a point of coverage.
DRAWS = 2000
SIGNAL = Check("signal", True, "The moves favour some arms over others.")


@dataclass(frozen=True)
class Smooth:
    """Ranks the arms where the reward is smooth in the features, but not linear.

    It fits a Gaussian process to the learner's moves from arm to arm, and averages over length-scales.
    """

    hints: ClassVar = ("rng",)
    takes_decisions: ClassVar = True

    def __call__(self, log: Decisions, best: BestReward | None, given: Mapping[str, Any]) -> Estimate:
        if len(log.offsets) > 2:
            raise NotApplicable("needs fixed arms, but the offer changes from round to round")
        if not 3 <= len(log.features) <= MAX_ARMS:
            raise NotApplicable(f"needs 3 to {MAX_ARMS:,} arms, not {len(log.features):,}")
        if _is_even(log.totals):
            return _refusal("every arm is pulled about equally often")
        rng = given.get("rng") or np.random.default_rng(0)
        accounts = fit_accounts(log, rng)
        models = accounts.learner + accounts.standing
        if log_evidence(models) - log_evidence(accounts.blind) < SHOWN:
            return _refusal("the moves from arm to arm fit as well if all arms pay alike")
        learns = log_evidence(accounts.learner) - log_evidence(accounts.standing) >= SHOWN
        weights, scores = _averaged(models)
        draws, checks = _draws(models, weights, rng), (SIGNAL, _learning(learns), *_movement(log, rng))
        if failed := next((check for check in checks if check.name == "movement" and not check.passed), None):
            return Estimate(None, "not_identifiable", failed.message, checks=checks)
        ranks = np.argsort(np.argsort(-draws, axis=1), axis=1) + 1.0
        return Estimate(
            scores=scores,
            reason="no line is assumed, so there is a score for each arm in place of θ",
            learner="one that explores where it is unsure" if learns else "a standing preference",
            rank_intervals=np.quantile(ranks, (0.05, 0.95), axis=0, method="inverted_cdf").T.astype(float),
            checks=checks,
            diagnostics={
                "length_scale": float(weights @ [model.length_scale for model in models]),
                "uniform_share": float(weights @ [model.random_share for model in models]),
            },
        )


def _is_even(totals: Ints) -> bool:
    """A sweep through the arms has an order, which the model would take for a preference."""
    chi_square = np.sum((totals - totals.mean()) ** 2) / totals.mean()
    return bool(totals.all() and chdtrc(len(totals) - 1, chi_square) > EVEN_LEVEL)


def _refusal(reason: str) -> Estimate:
    return Estimate(None, "not_identifiable", reason, checks=(Check("signal", False, reason),))


def _learning(shown: bool) -> Check:
    if shown:
        return Check("learning", True, "A learner explains the moves better than a standing preference does.")
    return Check("learning", False, "No learning is shown, so the ranking may be one of popularity.")


def _movement(log: Decisions, rng: np.random.Generator) -> list[Check]:
    """Not run on several sessions, as each begins by exploring again."""

    def early(step: Floats) -> tuple[float, float]:
        accounts = fit_accounts(log.prefix(log.rounds // 2), rng)
        weights, scores = _averaged(models := accounts.learner + accounts.standing)
        spread = float(scores.std())
        return float(step @ scores) / spread, float(np.std(_draws(models, weights, rng) @ step)) / spread

    if log.sessions > 1 or log.rounds < LEAST_ROUNDS:
        return []
    if not falls(log, early):
        return [Check("movement", True, "The last pulls keep to the ranking that the first half shows.")]
    found = "Preferences change in the second half, or the items on offer do."
    return [Check("movement", False, f"{found} Split the log there, or by user if it mixes several.")]


def _averaged(models: list[SmoothFit]) -> tuple[Floats, Floats]:
    """Each model's weight, and the arms' mean scores."""
    weights = softmax([model.log_evidence for model in models])
    return weights, weights @ np.array([model.mean for model in models])


def _draws(models: list[SmoothFit], weights: Floats, rng: np.random.Generator) -> Floats:
    return np.vstack(
        [
            model.mean + rng.standard_normal((count, model.root.shape[1])) @ model.root.T
            for model, count in zip(models, rng.multinomial(DRAWS, weights), strict=True)
        ]
    )
