"""A live algorithm's state as the content of a versioned file."""

import hashlib
import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import ilb
from ilb.errors import InputError, require
from ilb.io import archive
from ilb.pac.algorithms.base import PacAlgorithm
from ilb.pac.policies import AllPolicies, LinearPolicies, ListedPolicies, PolicyClass, PolicyTable
from ilb.pac.problem import PacProblem, check_class

_REBUILT = {"known", "oracle", "geometry", "certifier", "settings", "_pending", "_arrivals", "_withheld"}


def save_state(experiment: PacAlgorithm, path: str | Path) -> None:
    """Write all that the experiment knows. A crash while saving leaves the previous file whole."""
    require(isinstance(experiment, PacAlgorithm), "save_state takes the experiment first, then the path")
    problem, kind = experiment.problem, type(experiment)
    content = {
        "settings": experiment.settings,
        "problem": {field.name: getattr(problem, field.name) for field in fields(problem)[1:]},
        "policies": _described(problem.policies),
        "state": experiment.snapshot(),
    }
    built_in = _built_in(kind.__name__) is kind
    if not built_in:
        _check_resumable(experiment)
    header = {"algorithm": kind.__name__, "built_in": built_in, "fingerprint": _fingerprint(experiment)}
    archive.write(experiment, path, header, content)


def load_state(
    path: str | Path, *, policies: PolicyClass | None = None, algorithm: type[PacAlgorithm] | None = None
) -> PacAlgorithm:
    """Resume an experiment. A file holds no code, so pass `policies` or `algorithm` if they are your own."""
    with archive.reading(path) as (header, content, owners):
        require("candidates" not in content, "it holds an ilb.Experiment; open it with ilb.Experiment.load")
        kind = _algorithm(header, algorithm)
        problem = PacProblem(_policies(content["policies"], policies), **content["problem"])
        experiment = kind(problem, **content["settings"])
        experiment.restore(content["state"])
        require(
            _fingerprint(experiment) == header["fingerprint"], "it was saved with other policies than these"
        )
        owners.append(experiment)
    return experiment


def _check_resumable(experiment: PacAlgorithm) -> None:
    """A user's algorithm may change an attribute that it does not save, and would then resume wrongly."""
    name = type(experiment).__name__
    try:
        twin = type(experiment)(experiment.problem, **experiment.settings)
    except TypeError as error:
        raise InputError(f"cannot save {name}: give its settings as keywords ({error})") from error
    twin.restore(experiment.snapshot())
    for attribute, value in vars(experiment).items():
        other = vars(twin).get(attribute)
        if other is not value and attribute not in _REBUILT and not callable(value):
            require(
                joblib.hash(other) == joblib.hash(value),
                f"cannot save {name}: it changes {attribute!r}, so list that in its class attribute `saved`",
            )


def _built_in(name: str) -> Any:
    """A file names its algorithm, but only those that ilb exports are ever built from a name."""
    kind = getattr(ilb, name, None)
    return kind if isinstance(kind, type) and issubclass(kind, PacAlgorithm) else None


def _algorithm(header: dict[str, Any], given: type[PacAlgorithm] | None) -> type[PacAlgorithm]:
    name = header["algorithm"]
    kind = given or (header["built_in"] and _built_in(name))
    require(kind, f"pass algorithm=..., the class {name!r} that saved it")
    require(getattr(kind, "__name__", None) == name, f"it was saved by {name!r}, not by {given!r}")
    return kind


def _described(policies: PolicyClass) -> dict[str, Any]:
    if type(policies) is PolicyTable:
        return {"kind": "table", "table": policies.rows, "actions": policies.actions}
    if type(policies) is AllPolicies:
        return {"kind": "all", "contexts": policies.contexts, "actions": policies.actions}
    if type(policies) is LinearPolicies and not callable(policies.features):
        return {"kind": "linear", "features": policies.features, "directions": policies.directions}
    return {
        "kind": "own",
        "name": type(policies).__name__,
        "actions": policies.actions,
        "log_size": policies.log_size,
    }


def _policies(saved: dict[str, Any], given: PolicyClass | None) -> PolicyClass:
    arguments = {name: value for name, value in saved.items() if name != "kind"}
    if saved["kind"] != "own":
        kinds: dict[str, Any] = {"table": PolicyTable, "all": AllPolicies, "linear": LinearPolicies}
        stored = kinds[saved["kind"]](**arguments)
        saved = {"actions": stored.actions, "log_size": stored.log_size}
        given = stored if given is None else given
    require(given is not None, f"pass policies=..., the {arguments.get('name')!r} that it was saved with")
    check_class(given)
    assert given is not None
    same = given.actions == saved["actions"] and math.isclose(given.log_size, saved["log_size"])
    require(same, "it was saved with other policies than these")
    return given


def _fingerprint(experiment: PacAlgorithm) -> str:
    """A hash of what the policies (for an oracle, the leader) do in the known contexts."""
    policies, contexts = experiment.problem.policies, experiment.known.values
    actions = experiment.oracle.act(experiment.leader, contexts)
    if isinstance(policies, ListedPolicies) and len(contexts):
        actions = policies.table(contexts)
    return hashlib.sha256(np.ascontiguousarray(actions, dtype="<i8").tobytes()).hexdigest()
