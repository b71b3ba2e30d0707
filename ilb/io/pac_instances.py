"""PAC instances that come from files: a user's JSON, and scikit-learn's digits."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import chardet
import numpy as np

from ilb.errors import InputError, require
from ilb.numerics.arrays import frozen_floats
from ilb.pac.checks import checked_features, distribution, number, whole
from ilb.pac.classification import classification_bandit, tree_bandit
from ilb.pac.instance import PacInstance, is_linear
from ilb.pac.policies import AllPolicies, LinearPolicies, PolicyClass, PolicyTable

_MAX_BYTES = 200 * 2**20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_REQUIRED = ("nu", "mean_reward", "policies")
_OPTIONAL = ("eps", "features", "theta", "noise", "mean_range", "directions")
_ALIASES = {"epsilon": "eps", "sigma": "noise"}


def load_pac_instance(path: str | Path, name: str | None = None) -> tuple[PacInstance, float]:
    """The instance in a JSON file, and its ε. `name` picks one from a file that lists several."""
    source = InstanceFile(str(path), name)
    return source.instance, source.epsilon


class InstanceFile:
    """Your own instance, from a JSON file."""

    def __init__(self, path: str, name: str | None = None) -> None:
        try:
            with Path(path).open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        try:
            require(len(content) <= _MAX_BYTES, f"larger than the limit of {_MAX_BYTES >> 20} MiB")
            fields = _chosen(_parsed(content), name)
            self.instance, self.epsilon = _instance(fields), number(fields.get("eps", 0), "eps", 0)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        self.assumes_noise = self.instance.noise is not None and "noise" not in fields
        self.sha256 = hashlib.sha256(content).hexdigest()

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return self.instance


@dataclass(frozen=True)
class Digits:
    """Handwritten digits as contexts, reward 1 for the right label, and trained classifiers as policies."""

    policies: int = 24
    epsilon: ClassVar[float] = 0.01

    def __post_init__(self) -> None:
        whole(self.policies, "policies", 2, 1000)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return _digits(classification_bandit, self.policies)


@dataclass(frozen=True)
class DigitsTrees:
    """Handwritten digits as contexts, reward 1 for the right label, and every small tree on the pixels."""

    depth: int = 2
    cuts: int = 1
    epsilon: ClassVar[float] = 0.05

    def __post_init__(self) -> None:
        whole(self.depth, "depth", 1, 2)
        # A pixel has 17 shades.
        whole(self.cuts, "cuts", 1, 16)

    def sample(self, rng: np.random.Generator) -> PacInstance:
        return _digits(tree_bandit, self.depth, self.cuts)


@cache
def _digits(bandit: Callable[..., PacInstance], *settings: int) -> PacInstance:
    from sklearn.datasets import load_digits

    return bandit(*load_digits(return_X_y=True), *settings)


def _parsed(content: bytes) -> Any:
    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            require(key not in fields, f"the key {key!r} appears twice")
            fields[key] = value
        return fields

    require(content.strip(), "the file is empty")
    try:
        # Only names and notes can hold other letters, so a wrong guess cannot change a number.
        encoding = chardet.detect(content, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
        return json.loads(content.decode(encoding, "replace"), object_pairs_hook=unrepeated)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})"
        ) from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError("not an instance: it nests too deeply or holds an enormous number") from error


def _chosen(document: Any, name: str | None) -> dict[str, Any]:
    listed = document.get("instances", [document]) if isinstance(document, dict) else document
    require(
        isinstance(listed, list) and listed and all(isinstance(entry, dict) for entry in listed),
        f"expected a JSON object with the keys {', '.join(_REQUIRED)}",
    )
    matches = [entry for entry in listed if name is None or entry.get("name") == name]
    names = ", ".join(ascii(entry.get("name")) for entry in listed[:20])
    require(matches, f"it has no instance named {name!r}, only {names}")
    require(len(matches) == 1, f"it holds {len(matches)} instances; give the name of one of {names}")
    fields = {key: value for key, value in matches[0].items() if value is not None}
    # Other keys are notes and are ignored, unless they look like a slip that would change the answer.
    for key in fields.keys() - {*_REQUIRED, *_OPTIONAL}:
        plain = re.sub(r"\s", "", key.lower())
        close = get_close_matches(plain, _REQUIRED + _OPTIONAL, 1, 0.85) or [_ALIASES.get(plain)]
        require(close[0] is None, f"unknown key {key!r}; did you mean {close[0]!r}?")
    return fields


def _instance(fields: dict[str, Any]) -> PacInstance:
    features = frozen_floats(fields["features"], "features", 3) if "features" in fields else None
    if features is not None and "theta" in fields:
        theta = frozen_floats(fields["theta"], "theta", 1)
        require(
            len(theta) == features.shape[2], f"theta must have {features.shape[2]} entries, like a feature"
        )
        fields = {"mean_reward": features @ theta} | fields
    for key in _REQUIRED:
        require(key in fields, f"the key {key!r} is missing")
    mass, means = distribution(fields["nu"], "nu"), frozen_floats(fields["mean_reward"], "mean_reward", 2)
    require(
        len(means) == len(mass) and means.size,
        f"mean_reward must have a row of actions for each of the {len(mass)} contexts in nu",
    )
    if features is not None:
        checked_features(features, means.shape)
    if features is not None and "theta" in fields:
        require(is_linear(means, features, theta), "mean_reward differs from features @ theta")
    policies: PolicyClass
    if fields["policies"] == "all":
        policies = AllPolicies(*means.shape)
    elif fields["policies"] == "linear" and features is not None:
        policies = LinearPolicies(features, fields.get("directions", 1000))
        # Linear policies need no linear rewards; the features then only define the class.
        features = features if is_linear(means, features) else None
    else:
        require(
            isinstance(fields["policies"], list) and fields["policies"],
            'policies must be a list of rows of actions, "all", or "linear" with features',
        )
        policies = PolicyTable(fields["policies"], means.shape[1])
        require(
            policies.contexts == len(mass), f"each of the policies needs {len(mass)} actions, one per context"
        )
    bernoulli = means.min() >= 0 and means.max() <= 1
    noise = fields.get("noise", None if bernoulli else 1.0)
    return PacInstance(
        mass, means, policies, noise=noise, mean_range=fields.get("mean_range"), features=features
    )
