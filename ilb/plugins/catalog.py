"""The YAML files on offer: the built-in ones, and those in the user's `--config-dir` folders."""

import difflib
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

import ilb
from ilb.errors import InputError, require
from ilb.plugins.components import Component
from ilb.plugins.targets import describe

GROUPS = ("task", "instance", "demonstrator", "methods", "rewards", "experiment", "backend")

_PACKAGE = Path(ilb.__file__).resolve().parent
# A wheel has conf/ inside the package; a checkout has it alongside.
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
# The components that exist only for a study. They can be named, but are not listed.
PARTS = (_PACKAGE / "studies" if BUILT_IN.parent == _PACKAGE else _PACKAGE.parent) / "benchmarks" / "parts"


@dataclass(frozen=True)
class Catalog:
    folders: tuple[Path, ...] = ()

    @classmethod
    def open(cls, folders: Iterable[str | os.PathLike[str]] = ()) -> "Catalog":
        """Also makes the Python files in and beside the folders, and in the working one, importable."""
        catalog = cls(tuple(dict.fromkeys(Path(folder).resolve() for folder in folders)))
        for folder in catalog.folders:
            require(folder.is_dir(), f"--config-dir {folder}: no such folder")
            require(
                any((folder / group).is_dir() for group in GROUPS) or any(folder.glob("*.yaml")),
                f"{folder} has none of {'/, '.join(GROUPS)}/",
            )
            places = (folder, *(folder / group for group in GROUPS), folder.parent, Path.cwd())
            sys.path += [str(place) for place in places if place.is_dir() and str(place) not in sys.path]
        sys.path += {str(PARTS.parents[1])}.difference(sys.path)
        for group in GROUPS:
            for name, path in catalog.files(group).items():
                if path.parent != BUILT_IN / group and (BUILT_IN / group / path.name).is_file():
                    logging.getLogger(__name__).warning(
                        "note: %s is used in place of the built-in %s; rename it to have both", path, name
                    )
        return catalog

    def files(self, group: str) -> dict[str, Path]:
        """By name. A user's file wins over a built-in."""
        own: dict[str, Path] = {}
        for path in (path for folder in self.folders for path in sorted((folder / group).glob("*.yaml"))):
            earlier = own.setdefault(path.stem, path)
            require(earlier == path, f"{path}: the name {path.stem} is taken by {earlier}; rename the file")
        return {path.stem: path for path in sorted((BUILT_IN / group).glob("*.yaml"))} | own

    def find(self, group: str, name: str) -> Path:
        files = self.files(group)
        if name not in files and (part := PARTS / group / f"{name}.yaml") in (PARTS / group).glob("*.yaml"):
            return part
        if name not in files:
            close = difflib.get_close_matches(name, files, 1)
            guess = f" Did you mean {close[0]}?" if close else ""
            kind = "method" if group == "methods" else group
            raise InputError(f"unknown {kind} {name!r}.{guess} Choose from {', '.join(files)}")
        return files[name]

    def read(self, group: str, name: str) -> dict[str, Any]:
        """The file's keys, with interpolations left as they are."""
        return read_yaml(self.find(group, name))

    def of_task(self, group: str, task: str) -> dict[str, dict[str, Any]]:
        nodes = {name: self.read(group, name) for name in self.files(group)}
        return {name: node for name, node in nodes.items() if node.get("task", "inverse") == task}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        node = OmegaConf.load(path)
    except Exception as error:
        raise InputError(f"{path}: {describe(error)}") from error
    require(isinstance(node, DictConfig), f"{path} must hold keys and values")
    return {str(key): value for key, value in dict(OmegaConf.to_container(node)).items()}  # type: ignore[arg-type]


def require_task(kind: str, name: str, node: dict[str, Any], task: str) -> None:
    own = node.get("task", "inverse")
    require(own == task, f"{kind} {name} is for task={own} (the `task` in its YAML), not task={task}")


def load_method(name: str, task: str = "inverse", folders: Sequence[str | os.PathLike[str]] = ()) -> Any:
    """Build a method from its YAML, without Hydra."""
    node = Catalog.open(folders).read("methods", name)
    require_task("method", name, node, task)
    return Component.from_node(f"method.{name}", name, node).checked().build()
