"""An estimate with the user's own names on it: what the text, the page and the JSON are made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ilb.inverse.decisions import Decisions
from ilb.inverse.outcomes import Pursuit
from ilb.inverse.types import Change, Check, Verdict
from ilb.numerics.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    method: str
    verdict: Verdict
    reason: str
    learner: str
    theta: Floats | None
    # A row per feature: feature, value, low, high, and standard_error if θ is in the method's own units.
    coefficients: pd.DataFrame
    # A row per arm, in the arms table's order: arm, reward, low, high, rank, pulls. It also has
    # rank_low and rank_high if the method gives them, score if it has no θ, and offered if the offers change.
    arms: pd.DataFrame
    # Each maps features to their weights in a direction that the pulls say nothing about.
    unspanned: list[dict[str, float]]
    categorical: Mapping[str, list[str]]
    diagnostics: Mapping[str, float]
    # The best reward and the hints that the method was given.
    given: Mapping[str, Any]
    notes: list[str]
    log: Decisions
    # For each part that a column plays: table (log or arms), column, part, basis and why.
    roles: list[dict[str, str]]
    # The outcomes that the user named, nearest to θ first: outcome, distance, low, high. And the finding.
    outcomes: pd.DataFrame | None
    pursued: Pursuit | None
    # Names a round, counted from 0, as the user's file does.
    round_name: Callable[[int], str]
    checks: tuple[Check, ...] = ()
    # Under `not_identifiable`, the θ that comes closest: a summary of the log, and no estimate.
    best_fit: Floats | None = None
    # A row per session, if each has its own θ: session, verdict, rounds, best_arm, theta, theta_intervals,
    # and arms, which maps the columns of `arms` to their values.
    sessions: pd.DataFrame | None = None
    # The direction of the learner's own estimate: a row for each of some rounds, and a column per feature.
    beliefs: pd.DataFrame | None = None
    # If the taste changed: the round near which it did, counted from 0, and θ's direction before and after.
    change: Change | None = None

    @property
    def features(self) -> list[str]:
        return list(self.coefficients["feature"])

    @property
    def rounds(self) -> int:
        return self.log.rounds

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def ranked(self) -> bool:
        """Whether there is a ranking to show. None holds across a change of taste."""
        return self.change is None and bool(self.arms["rank"].notna().any())

    @property
    def independent(self) -> bool:
        """Whether each arm is its own feature, so that θ only repeats the ranking."""
        return self.features == list(self.arms["arm"])

    @property
    def own_units(self) -> bool:
        return "standard_error" in self.coefficients
