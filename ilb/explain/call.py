"""The one call behind `ilb estimate`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ilb.errors import Infeasible, InputError, NotApplicable, names_given, option, require
from ilb.explain.items import is_one_offer
from ilb.explain.naming import check_answer, explain
from ilb.explain.result import Explanation
from ilb.inverse.access import declarations, declared, require_readable
from ilb.inverse.knowledge import Kappa, Knowledge, Reward, check_hints, checked
from ilb.inverse.protocols import Estimator
from ilb.inverse.types import BestReward, Check, Estimate
from ilb.io import limits
from ilb.io.logs import Log, ReadOptions, read_log
from ilb.io.tables.table import quoted
from ilb.plugins.catalog import load_method

_READING = {field.name for field in fields(ReadOptions)}


def estimate(
    pulls: object,
    arms: object = None,
    *,
    best_reward: float | None = None,
    kappa: float = 0.0,
    method: str | Estimator = "auto",
    noise: float | None = None,
    exploration_scale: float | None = None,
    known_reward: tuple[object, float] | Mapping[Any, float] | None = None,
    config_dirs: Sequence[str | os.PathLike[str]] = (),
    arm_column: str | int | None = None,
    count_column: str | int | None = None,
    time_column: str | int | Sequence[str] | None = None,
    id_column: str | int | None = None,
    features: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    file_order: bool = False,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    chosen_column: str | int | None = None,
    available_column: str | int | None = None,
    session_column: str | Sequence[str] = (),
    context: str | Sequence[str] = (),
    alternatives: Sequence[str] = (),
    outcomes: str | Sequence[str] = (),
    first_arm: int | None = None,
    per_session: bool = False,
    checks: bool = True,
) -> Explanation:
    """Recovers the reward that a learner was maximising from the choices that it made.

    `pulls` and `arms` are each a path, a data frame or an array. `pulls` has a row per round, or a row per
    candidate. The best arm's mean reward lies in [best_reward − kappa, best_reward]; without it there is
    only a ranking. `known_reward` is (arm id, reward). `method` is a name from `ilb list`, or an estimator.
    The other keywords are the flags of `ilb estimate`. Raises InputError for bad input.
    """
    reading = ReadOptions(**{name: value for name, value in locals().items() if name in _READING})
    best = _best(best_reward, kappa)
    noise, exploration_scale = check_hints(noise, exploration_scale)
    # The suite has learners that never explore, but a user who gives the scale means it to set the unit.
    require(exploration_scale != 0, "the exploration scale must be positive, not 0")
    offered: dict[str, Any] = {
        name: value
        for name, value in (("noise", noise), ("exploration_scale", exploration_scale))
        if value is not None
    }
    known = None if known_reward is None else _known(known_reward)
    name, estimator = _method(method, config_dirs)
    try:
        hints = dict(
            declared(estimator, {"rng": None, **offered, **({"known_reward": known} if known else {})})
        )
    except NotApplicable as error:
        raise InputError(f"the method {name} {error}; use another, such as auto") from error
    hints.pop("rng", None)
    require(
        not per_session or _separates(estimator),
        f"the method {name} gives all sessions one θ, so {option('per_session')} needs another, such as auto",
    )

    log = read_log(pulls, arms, reading)
    if best is not None and is_one_offer(log.decisions):
        _check_possible(best, log)
    if known is not None:
        offered["known_reward"] = (_row_of(known[0], log), known[1])
    Knowledge.of(len(log.decisions.features), best, offered)
    notes = [f"{name} does not use the {hint.replace('_', ' ')}." for hint in offered if hint not in hints]

    with names_given(feature=log.features, item=log.ids, session=log.sessions, round=log.round_name):
        answer = (_each_session if per_session else _run)(name, estimator, log, best, offered)
        if checks and not answer.checks and answer.theta is not None:
            answer = replace(answer, checks=_checks(log, best, offered))
        fails = answer.theta is None or any(not c.passed and c.name != "learning" for c in answer.checks)
        if fails and not per_session and log.decisions.sessions > 1 and _separates(estimator):
            advice = f"{option('per_session')} gives each session its own θ"
            # The user never said that the sessions share a θ: ilb found them by itself.
            if any(r.part == "session" and r.basis != "declared" for r in log.roles) and _is_listable(log):
                each = _run(name, estimator, log, best, offered | {"per_session": True})
                answer = replace(answer, sessions=each.sessions)
                notes.append(f"One θ does not explain all sessions, so each is answered too. {advice}.")
            else:
                notes.append(f"All sessions were given one θ; {advice}.")
    if best is not None and answer.verdict == "ranking_only" and not is_one_offer(log.decisions):
        notes.append("The offers change, so a best reward does not set the scale.")
    refused = answer.theta is None and any(c.name == "signal" and not c.passed for c in answer.checks)
    if refused and name != "smooth" and is_one_offer(log.decisions) and not log.independent:
        notes.append(
            f"Rewards that peak among the arms have no slope; {option('method', 'smooth')} reads those."
        )

    told = {"best_reward": best.mu, "kappa": best.kappa, **hints} if best else hints
    if known and "known_reward" in hints:
        told["known_reward"] = {"arm": known[0], "reward": known[1]}
    return explain(name, answer, log, told, notes, getattr(estimator, "own_units", False))


def _method(method: str | Estimator, config_dirs: Any) -> tuple[str, Estimator]:
    if isinstance(method, str):
        folders = [config_dirs] if isinstance(config_dirs, str | os.PathLike) else config_dirs
        return method, load_method(method, "inverse", folders)
    require(callable(method), "method must be a name or an estimator")
    return getattr(method, "__name__", type(method).__name__), method


def _run(
    name: str, estimator: Estimator, log: Log, best: BestReward | None, offered: dict[str, Any]
) -> Estimate:
    try:
        require_readable(estimator, log.decisions)
    except NotApplicable as error:
        raise InputError(f"the method {name} {error}; use another, such as auto or logit") from error
    try:
        seeded = declared(estimator, offered | {"rng": np.random.default_rng(0)})
        answer = estimator(log.decisions, best, seeded)  # type: ignore[arg-type, unused-ignore]
    except NotApplicable as error:
        advice = f"; give {option(error.option)}" if error.option else ""
        raise InputError(f"the method {name} does not apply: {error}{advice}") from error
    except Infeasible as error:
        return Estimate(None, "not_identifiable", f"no reward meets the constraints of {name}: {error}")
    check_answer(name, answer, log)
    return answer


def _checks(log: Log, best: BestReward | None, offered: dict[str, Any]) -> tuple[Check, ...]:
    """What `auto` finds, since the checks are of the log and hold for any method."""
    found = _run("auto", load_method("auto", "inverse", ()), log, best, offered)
    if found.theta is None and all(check.passed for check in found.checks):
        return (*found.checks, Check("learner", False, found.reason))
    return found.checks


def _separates(estimator: Estimator) -> bool:
    return any("per_session" in names for names in declarations(estimator))


def _is_listable(log: Log) -> bool:
    return log.decisions.sessions * (len(log.ids) + len(log.features)) <= limits.SESSION_CELLS


def _each_session(
    name: str, estimator: Estimator, log: Log, best: BestReward | None, offered: dict[str, Any]
) -> Estimate:
    require(
        log.sessions,
        f"{option('per_session')} needs sessions; name their columns with {option('session_column')}",
    )
    require(
        _is_listable(log),
        f"{log.decisions.sessions:,} sessions, each with {len(log.ids):,} arms and {len(log.features):,} "
        f"features, pass the limit of {limits.SESSION_CELLS:,} numbers for {option('per_session')}",
    )
    if log.decisions.sessions > 1:
        return _run(name, estimator, log, best, offered | {"per_session": True})
    answer = _run(name, estimator, log, best, offered)
    return replace(answer, sessions=(answer,))


def _row_of(arm: str, log: Log) -> int:
    """A row of the log's features that is this arm."""
    require(arm in log.ids, f"the arm {quoted(arm)} of the known reward is not in {log.origin}")
    decisions, item = log.decisions, log.ids.index(arm)
    if is_one_offer(decisions):
        return item
    rows = np.flatnonzero(decisions.items == item)
    require(len(rows), f"the arm {quoted(arm)} of the known reward was never offered")
    require(
        (decisions.features[rows] == decisions.features[rows[0]]).all(),
        f"the features of the arm {quoted(arm)} change from round to round, so it has no one known reward",
    )
    return int(rows[0])


def _best(best_reward: float | None, kappa: float) -> BestReward | None:
    kappa = checked(kappa, Kappa, "kappa")
    if best_reward is None:
        require(kappa == 0, f"kappa is the slack of the best reward, so it needs {option('best_reward')}")
        return None
    return BestReward(checked(best_reward, Reward, "the best reward"), kappa)


def _known(known_reward: Any) -> tuple[str, float]:
    if isinstance(known_reward, Mapping) and len(known_reward) == 1:
        (known_reward,) = known_reward.items()
    require(
        isinstance(known_reward, tuple | list) and len(known_reward) == 2,
        "known_reward must be (arm, reward)",
    )
    return str(known_reward[0]).strip(), checked(known_reward[1], Reward, "the known reward")


def _check_possible(best: BestReward, log: Log) -> None:
    """Arms that surround the origin have a positive best reward under every θ but 0."""
    arms = log.decisions.features
    impossible = f"{log.origin}: a best reward of {best.mu:g} is impossible"
    require(arms.any() or best.low <= 0 <= best.mu, f"{impossible}, as every feature of every arm is 0")
    if best.mu > 0 or log.independent or not arms.any():
        return
    from scipy.optimize import linprog

    scale = np.abs(arms).max(axis=0)
    rows = arms / np.where(scale > 0, scale, 1)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(lengths > 0, lengths, 1)
    # Below 0, every arm must pay less than 0. At 0, none may pay more, and some must pay less.
    bounds = np.append(np.full(len(rows), -1.0 if best.mu < 0 else 0.0), -1.0)
    solution = linprog(
        np.zeros(rows.shape[1]), np.vstack([rows, rows.sum(axis=0)]), bounds, bounds=(None, None)
    )
    require(
        solution.status != 2,
        f"{impossible}: these arms surround the origin, so under any θ but 0 some arm's reward is "
        f"{'at least' if best.mu < 0 else 'above'} 0. If rewards have an offset, add a column of ones to "
        "the arms",
    )
