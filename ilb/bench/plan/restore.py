"""A composed config as a file that runs again: a job's .hydra/config.yaml, or DVC's params.yaml.

Composing loses the names of the files that were chosen, so such a config holds them under keys of its own.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import OmegaConf

from ilb.bench.plan.compose import Composer, Point, container, translated
from ilb.bench.plan.overrides import key_of
from ilb.errors import require
from ilb.plugins.catalog import Catalog, read_yaml

# hydra_plugins/ilb_params writes the same keys.
NAME, EXPERIMENT, NAMED = "_name_", "_experiment_", ("instance", "demonstrator")


def saved_config(point: Point) -> dict[str, Any]:
    """This job alone, though its experiment may have had many."""
    config = container(point.config, resolve=False)
    del config["hydra"]
    for group in filter(config.get, NAMED):
        config[group] = {NAME: point.config.hydra.runtime.choices[group], **config[group]}
    return config | {"methods": list(point.job.methods), "trials": point.job.trials, "grids": []}


def overrides_from(path: Path, overrides: Sequence[str], catalog: Catalog, name: str) -> list[str]:
    """Those that compose the file's config, and then `overrides`, which win."""
    saved, given = read_yaml(path), {key_of(text): text.partition("=")[2] for text in overrides}
    require("task" in saved, f"--from {path}: it has no `task`; give a .hydra/config.yaml or a params.yaml")
    saved.pop("hydra", None)
    choices = [f"task={saved['task']}"]
    if experiment := saved.pop(EXPERIMENT, None):
        choices.append(f"experiment={experiment}")
    composer = Composer(catalog, name)
    with translated():
        usual = composer.compose(choices).hydra.runtime.choices
        choices += [f"{g}={chosen}" for g, chosen in _names(path, saved, given) if chosen != usual.get(g)]
        defaults = container(composer.compose(choices), resolve=False)
    if not experiment:
        # Recorded logs run as many trials as there are logs, unless `trials` is given.
        del defaults["trials"]
    if methods := re.findall(r"[\w.-]+", given.get("methods", "")) or saved.get("methods"):
        saved["method"] = {key: v for key, v in (saved.get("method") or {}).items() if key in methods}
    replaced = tuple(f"{key}." for key in (*given, *["reward"] * ("rewards" in given)))
    choices = [text for text in choices if text not in overrides]
    own = [*choices, *(text for key in saved for text in _changes(key, saved[key], defaults))]
    return [*(text for text in own if not f"{key_of(text)}.".startswith(replaced)), *overrides]


def _names(path: Path, saved: dict[str, Any], given: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Takes the names out of `saved`."""
    for group in filter(saved.get, NAMED):
        require(isinstance(saved[group], dict), f"--from {path}: {group} must hold its settings")
        chosen = saved[group].pop(NAME, None)
        if chosen is None and (beside := path.with_name("hydra.yaml")).is_file():
            # A job that Hydra's own way saved.
            chosen, saved["grids"] = OmegaConf.load(beside).hydra.runtime.choices[group], []
        require(chosen, f"--from {path}: nothing says which {group} it is; add `{NAME}: NAME` under {group}")
        if given.get(group) == chosen:
            del given[group]
        yield group, chosen


def _changes(key: str, value: Any, defaults: Any) -> Iterator[str]:
    default = defaults.get(key.rpartition(".")[2], ...) if isinstance(defaults, dict) else ...
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _changes(f"{key}.{name}", inner, default)
    elif value != default:
        yield f"{key}={_spelled(value)}"


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_spelled(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, str):
        return QuotedString(value, Quote.double).with_quotes()
    return "null" if value is None else str(value).lower()
