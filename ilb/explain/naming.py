"""From an estimator's numbers to named coefficients, rewards and ranks, with NaN for what it cannot tell."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from ilb.errors import require
from ilb.explain import directions
from ilb.explain.items import Items, differ, item_of_rows, items_of
from ilb.explain.result import Explanation
from ilb.explain.scoring import Scorer
from ilb.explain.wording import STANDING
from ilb.inverse.outcomes import distances, pursuit
from ilb.inverse.types import Estimate
from ilb.io.logs import Log
from ilb.numerics.arrays import Floats

# The relative size below which a difference of rewards is rounding.
_TIE = 1e-9
# The width of a 90% interval, in standard errors.
_WIDTH = 2 * NormalDist().inv_cdf(0.95)


def check_answer(method: str, answer: Estimate, log: Log) -> None:
    require(
        isinstance(answer, Estimate), f"the method {method} returned {type(answer).__name__}, not an Estimate"
    )
    d, count = log.decisions.d, len(log.ids)
    shapes = {"theta": (d,), "best_fit": (d,), "theta_intervals": (d, 2)}
    for part in (answer, *answer.sessions):
        for name, shape in (
            shapes | {"reward_intervals": (count, 2), "rank_intervals": (count, 2), "scores": (count,)}
        ).items():
            value = getattr(part, name)
            require(
                value is None or np.shape(value) == shape,
                f"the method {method} returned {name} of the wrong shape",
            )
    require(
        len(answer.sessions) in (0, log.decisions.sessions),
        f"the method {method} returned {len(answer.sessions)} sessions, not {log.decisions.sessions}",
    )


def explain(
    method: str, answer: Estimate, log: Log, given: dict[str, Any], notes: list[str], own_units: bool
) -> Explanation:
    """With `own_units`, θ under `ranking_only` is in the unit of the method's own model."""
    decisions = log.decisions
    items = items_of(decisions, len(log.ids))
    unexplored, redundant = directions.split(answer, decisions)
    values, scores, scorer = np.full(decisions.d, np.nan), np.full(len(log.ids), np.nan), None
    notes = [*log.notes, *notes]
    if answer.theta is not None:
        scorer = Scorer(log, answer.theta, unexplored, directions.origin(answer, decisions))
        values = np.where(np.linalg.norm(unexplored, axis=0) > directions.NEGLIGIBLE, np.nan, answer.theta)
        if differ(items, decisions, answer.theta):
            scores = directions.scores(items.features, answer.theta, unexplored, scorer.origin)
            notes += [] if items.fixed else ["Each arm is ranked at the mean of its changing features."]
        elif log.ids:
            notes.append("The arms have no rank, as a candidate's score changes with the round, not its id.")
        if log.context:
            notes.append(
                "Each arm has a θ of its own for the context, as arm:feature. Adding one number to a "
                "feature's θ in every arm changes no choice, so compare the arms with each other."
            )
        elif redundant and not log.independent:
            notes.append(
                "Some features are combinations of others, as the levels of two categorical columns "
                "are. Their coefficients are one of many sets that give the same "
                f"{'rewards' if answer.verdict == 'ok' else 'ranking'}."
            )
    if answer.scores is not None:
        scores = answer.scores
        notes += ["Scores have no scale, so the best reward does not set one."] * ("best_reward" in given)
    coefficients = {"feature": log.features, "value": values, **_bounds(answer.theta_intervals, values)}
    own_units &= answer.verdict == "ranking_only"
    if own_units:
        coefficients["standard_error"] = (coefficients["high"] - coefficients["low"]) / _WIDTH
    arms = _arms(answer, log.ids, scores, items.pulls)
    beliefs = None
    if answer.beliefs is not None:
        rounds = pd.Index(answer.beliefs.rounds, name="round")
        beliefs = pd.DataFrame(answer.beliefs.directions, rounds, log.features)
    outcomes = distances(decisions, answer, log.outcomes) if log.outcomes else []
    learns = any(check.name == "learning" and check.passed for check in answer.checks)
    return Explanation(
        method=method,
        verdict=answer.verdict,
        reason=answer.reason,
        learner=answer.learner if learns or answer.learner == STANDING else "",
        theta=answer.theta,
        coefficients=pd.DataFrame(coefficients),
        arms=pd.DataFrame(arms if items.offered is None else arms | {"offered": items.offered}),
        unspanned=directions.in_words(unexplored, log.features),
        categorical=log.categorical,
        diagnostics=dict(answer.diagnostics),
        given=given,
        notes=notes,
        log=decisions,
        round_name=log.round_name,
        change=answer.change,
        outcomes=pd.DataFrame(outcomes) if outcomes else None,
        pursued=pursuit(outcomes) if outcomes else None,
        roles=[
            {"table": table, "column": role.name, "part": role.part, "basis": role.basis, "why": role.why}
            for table, roles in (("log", log.roles), ("arms", log.arm_roles))
            for role in roles
        ],
        checks=tuple(answer.checks),
        best_fit=answer.best_fit,
        sessions=_sessions(answer, log, items),
        beliefs=beliefs,
        _scorer=scorer,
    )


def _arms(answer: Estimate, ids: list[str], scores: Floats, pulls: Any) -> dict[str, Any]:
    rewards = scores if answer.verdict == "ok" else np.full(len(ids), np.nan)
    columns = {"arm": ids, "reward": rewards, **_bounds(answer.reward_intervals, rewards)}
    columns |= {"rank": ranks(scores), "pulls": pulls}
    if answer.scores is not None:
        columns["score"] = answer.scores
    if answer.rank_intervals is not None:
        columns |= {f"rank_{end}": ends for end, ends in _bounds(answer.rank_intervals, scores).items()}
    return columns


def _sessions(answer: Estimate, log: Log, items: Items) -> pd.DataFrame | None:
    """A row per session. Its `arms` is a mapping of columns, as a frame for each would be slow to build."""
    if not answer.sessions:
        return None
    decisions, rows = log.decisions, []
    pulls = np.zeros((decisions.sessions, len(log.ids)), np.int64)
    if (item := item_of_rows(decisions)) is not None:
        np.add.at(pulls, (decisions.session, item[decisions.rows]), decisions.counts)
    rounds = np.zeros(decisions.sessions, np.int64)
    np.add.at(rounds, decisions.session, decisions.counts)
    unknown = np.full(len(log.ids), np.nan)
    for n, part in enumerate(answer.sessions):
        scores = items.features @ part.theta if part.theta is not None and items.fixed else unknown
        arms = _arms(part, log.ids, scores, pulls[n])
        leaders = np.flatnonzero(arms["rank"] == 1)
        rows.append(
            {
                "session": log.sessions[n] if log.sessions else "0",
                "verdict": part.verdict,
                "rounds": rounds[n],
                "best_arm": log.ids[leaders[0]] if len(leaders) == 1 else None,
                "theta": part.theta,
                "theta_intervals": part.theta_intervals,
                "arms": arms,
            }
        )
    return pd.DataFrame(rows)


def _bounds(intervals: Floats | None, values: Floats) -> dict[str, Any]:
    known = np.where(
        np.isnan(values)[:, None], np.nan, np.full((1, 2), np.nan) if intervals is None else intervals
    )
    return {"low": known[:, 0], "high": known[:, 1]}


def ranks(scores: Floats) -> Floats:
    """1 is best, ties share the better rank (1, 2, 2, 4), and NaN has none."""
    result = np.full(len(scores), np.nan)
    known = np.flatnonzero(~np.isnan(scores))
    if len(known):
        order = known[np.argsort(-scores[known], kind="stable")]
        drops = -np.diff(scores[order], prepend=np.inf) > _TIE * np.abs(scores[order]).max()
        result[order] = np.maximum.accumulate(np.where(drops, np.arange(1, len(order) + 1), 1))
    return result
