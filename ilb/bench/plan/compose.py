"""From a command line to checked jobs, through Hydra. Every error here comes before any trial."""

import logging
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, cast

import cloudpickle
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from ilb.bench.jobs import Job, Options, cell, digest
from ilb.bench.plan.overrides import expand, is_sweep, key_of, value_of
from ilb.bench.plan.settings import check_settings, is_basic
from ilb.bench.tasks import Hashed, get_task
from ilb.bench.tasks.schema import Node, SuiteConfig
from ilb.errors import InputError, require
from ilb.plugins.catalog import BUILT_IN, GROUPS, PARTS, Catalog, require_task
from ilb.plugins.components import Component, holds_target
from ilb.plugins.targets import describe

PRIMARY = "config"


@dataclass(frozen=True)
class Point:
    """A job as Hydra sees it: the composed config, with Hydra's own part, and the overrides that made it."""

    job: Job
    config: DictConfig
    overrides: list[str]

    @property
    def label(self) -> str:
        return digest([self.job.id, {name: method.settings for name, method in self.job.methods.items()}])

    @contextmanager
    def running(self, number: int) -> Iterator[None]:
        """Makes `${hydra:…}` and `hydra.job.num` resolve, as they do inside a job."""
        OmegaConf.set_readonly(self.config.hydra, False)
        with open_dict(self.config):
            self.config.hydra.job.num = self.config.hydra.job.id = number
        before = HydraConfig.instance().cfg
        HydraConfig.instance().set_config(self.config)
        OmegaConf.set_readonly(self.config.hydra, False)
        try:
            yield
        finally:
            HydraConfig.instance().cfg = before


@dataclass(frozen=True)
class Plan:
    points: list[Point]
    options: Options

    @property
    def jobs(self) -> list[Job]:
        return [point.job for point in self.points]

    @property
    def launcher(self) -> DictConfig | None:
        """The first config, if it names a launcher for whole jobs."""
        return None if is_basic(self.points[0].config, "launcher") else self.points[0].config


def plan(
    overrides: Sequence[str],
    multirun: bool = False,
    catalog: Catalog | None = None,
    name: str = PRIMARY,
    chosen: Sequence[list[str]] | None = None,
) -> Plan:
    """`name` is the primary config's.

    A sweeper gives the points that it has `chosen` in place of overrides.
    """
    composer = Composer(catalog or Catalog.open(), name)
    with translated():
        if chosen is None:
            lines = expand(overrides, multirun, composer.catalog)
            composed = [point for line in lines for point in composer.points(line)]
        else:
            composed = [(composer.compose(line), line) for given in chosen for line in expand(given, False)]
        check_settings([config for config, _ in composed])
        jobs, options = zip(*(composer.job(*point) for point in composed), strict=True)
    for field in fields(Options):
        values = {repr(getattr(option, field.name)) for option in options}
        require(len(values) == 1, f"{field.name} cannot be swept: it applies to the whole invocation")
    planned = Plan([Point(job, *point) for job, point in zip(jobs, composed, strict=True)], options[0])
    apart = planned.launcher is not None or options[0].backend != "local" or options[0].time_limit is not None
    require(
        not (options[0].debug and apart),
        "debug=true runs trials in this process, with no launcher, backend or time_limit",
    )
    return planned


def sweeper_config(
    overrides: Sequence[str], multirun: bool, catalog: Catalog, name: str
) -> DictConfig | None:
    """The config without its swept keys, if it names a sweeper plug-in."""
    fixed = [text for text in overrides if not is_sweep(text)]
    if name == PRIMARY and not any(key_of(text) in ("experiment", "hydra/sweeper") for text in fixed):
        return None
    with translated():
        config = Composer(catalog, name).compose(expand(fixed, False)[0], loose=True)
    if is_basic(config, "sweeper"):
        return None
    require(multirun, "a sweeper leads a sweep; add -m")
    return config


def for_hydra(overrides: Sequence[str], catalog: Catalog, loose: bool = False) -> list[str]:
    """`loose` leaves out the settings of components, which an experiment's grids may yet choose."""
    passed = []
    for text in overrides:
        key = key_of(text)
        if key in GROUPS and not _is_method_key(key):
            catalog.find(key, str(value_of(text)))
        if not _is_method_key(key) and not (loose and "." in key and not key.startswith("hydra")):
            # `++` lets the schema and the targets, not Hydra, say which keys exist.
            passed.append(text if key in GROUPS or key.startswith("hydra") else f"++{text.lstrip('+')}")
    return passed


class _UserFolder(FileConfigSource):
    """A --config-dir. It may be that of the user's own Hydra app, whose config.yaml is not meant for ilb."""

    @staticmethod
    def scheme() -> str:
        return "ilb"

    def is_config(self, config_path: str) -> bool:
        return config_path.removesuffix(".yaml") != PRIMARY and super().is_config(config_path)


@contextmanager
def callers_hydra_kept() -> Iterator[None]:
    """Hydra and its plug-ins keep their state in the process, which may be the user's own Hydra app."""
    Plugins.instance()
    kinds = (version.VersionBase, HydraConfig, JobRuntime, ConfigStore)
    states = [(kind(), copy(vars(kind()))) for kind in kinds]
    # Hydra would merge the app's stored configs into those of ilb's that have their names.
    ConfigStore().repo = {"hydra": ConfigStore().repo["hydra"]}
    JobRuntime().conf = deepcopy(JobRuntime().conf)
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        for holder, state in states:
            vars(holder).update(state)
        root.handlers = handlers
        root.setLevel(level)


def open_hydra(catalog: Catalog, name: str = PRIMARY) -> Hydra:
    """One that is not the process's global Hydra, and that looks in the user's folders first."""
    own = "/" not in name and any((folder / f"{name}.yaml").is_file() for folder in catalog.folders)
    require(own or name == PRIMARY, f"--config-name {name}: no {name}.yaml at the top of a --config-dir")
    version.setbase("1.3")
    path = create_config_search_path(str(BUILT_IN))
    Plugins.instance().register(_UserFolder)
    for folder in catalog.folders:
        path.prepend("--config-dir", f"ilb://{folder}", SearchPathQuery(provider="main"))
    path.append("studies", f"file://{PARTS}", SearchPathQuery(provider="main"))
    return Hydra("ilb", ConfigLoaderImpl(path))


class Composer:
    def __init__(self, catalog: Catalog, name: str) -> None:
        self.catalog, self.name, self.hydra = catalog, name, open_hydra(catalog, name)
        self.sources: dict[str, Any] = {}
        self.yaml = cache(catalog.read)

    def points(self, overrides: list[str]) -> Iterator[tuple[DictConfig, list[str]]]:
        """The config itself or, if its experiment has sweeps, each of their points. The command line wins."""
        config = self.compose(overrides, loose=any(key_of(text) == "experiment" for text in overrides))
        require(is_basic(config, "sweeper"), "a sweeper takes one experiment at a time, and `ilb run -m`")
        grids = [shlex.split(str(grid)) for grid in config.grids]
        swept = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
        if not grids and not swept:
            yield (
                self.compose(overrides) if config.hydra.runtime.choices["experiment"] else config,
                overrides,
            )
            return
        given = set(map(key_of, overrides))
        for grid in grids or [[]]:
            for point in expand(
                [text for text in (*grid, *swept) if key_of(text) not in given], True, self.catalog
            ):
                yield self.compose(point + overrides), point + overrides

    def compose(self, overrides: list[str], loose: bool = False) -> DictConfig:
        passed = for_hydra(overrides, self.catalog, loose)
        config = self.hydra.compose_config(self.name, passed, RunMode.RUN, from_shell=False)
        require(
            "task" in config.hydra.runtime.choices,
            f"{self.name}.yaml must begin with `defaults: [config, _self_]`",
        )
        for text in overrides:
            # Hydra would take `methods=` for a choice from the group of that name.
            if _is_method_key(key_of(text)):
                OmegaConf.update(config, key_of(text), value_of(text), merge=False, force_add=True)
        return config

    def job(self, composed: DictConfig, overrides: list[str]) -> tuple[Job, Options]:
        choices = composed.hydra.runtime.choices
        task = get_task(choices["task"])
        raw = container(composed, resolve=False)
        del raw["hydra"]
        nodes = {key for key, field in task.schema.model_fields.items() if field.annotation == Node}
        config = task.schema.of({key: raw[key] if key in nodes else _resolved(composed, key) for key in raw})

        require_task("instance", choices["instance"], config.instance, config.task)
        instance = _component("instance", choices["instance"], config.instance, config)
        source = self._source(instance)
        task.complete(config, source, set(map(key_of, overrides)))
        components = {"instance": instance} | {
            group: _component(group, choices[group], getattr(config, group), config)
            for group in task.components[1:]
            if getattr(config, group)
        }
        for axis, key in task.named.items():
            name = getattr(config, axis)
            raw[key] = self.catalog.read(axis, name) | getattr(config, key)
            components[key] = _component(key, name, raw[key], config)
        methods = self._methods(config, set(map(key_of, overrides)))

        axes: dict[str, Any] = {"task": config.task}
        axes |= {group: choices[group] if group in components else None for group in task.components}
        axes |= config.axes() | {"seed": config.seed}
        for group, component in components.items():
            # A setting that only repeats an axis, as `d: ${d}` does, is no axis of its own.
            own = {name for name in component.settings if not _repeats_axis(raw[group][name], axes)}
            axes |= {f"{group}.{name}": cell(component.settings[name]) for name in sorted(own)}
        if isinstance(source, Hashed):
            axes["instance.sha256"] = source.sha256

        backend = config.backend
        options = Options(
            Path(config.output).expanduser().resolve(),
            config.n_jobs,
            backend.name,
            backend.address,
            config.time_limit,
            config.recompute,
            config.tags,
            config.debug,
            config.objective,
        )
        yamls = {name: self.yaml("methods", name) for name in methods}
        given = {name: sorted(settings) for name, settings in config.method.items()}
        job = Job(axes, components, source, methods, config.trials, choices["experiment"], yamls, given)
        return job, options

    def _source(self, instance: Component) -> Any:
        key = repr(instance)
        if key not in self.sources:
            try:
                self.sources[key] = instance.build()
            except OSError as error:
                raise InputError(f"instance {instance.name}: {error.filename}: {error.strerror}") from error
            except MemoryError as error:
                raise InputError(f"instance {instance.name} is too large for memory: {error}") from error
            try:
                cloudpickle.dumps(self.sources[key])
            except Exception as error:
                raise InputError(
                    f"instance {instance.name} cannot be sent to workers: {describe(error)}"
                ) from error
        return self.sources[key]

    def _methods(self, config: SuiteConfig, given: set[str]) -> dict[str, Component]:
        nodes = ((name, self.yaml("methods", name)) for name in self.catalog.files("methods"))
        names = config.methods or [
            name
            for name, node in nodes
            if node.get("task", "inverse") == config.task and node.get("default", True)
        ]
        names = [*names, *config.always]
        for name, settings in config.method.items():
            # A config may set a method that an override then leaves out.
            left_out = "methods" in given and not any(
                f"{key}.".startswith(f"method.{name}.") for key in given
            )
            require(name in names or left_out, f"method.{name} is set, but {name} is not among the methods")
            require(isinstance(settings, dict), f"write method.{name}.SETTING=VALUE")
            for key in ("_target_", "_partial_", "_convert_", "task", "default"):
                require(
                    key not in settings, f"method.{name}.{key} is no setting; write it in a method's YAML"
                )
        methods = {}
        for name in names:
            node = _overridden(f"method.{name}", self.yaml("methods", name), config.method.get(name, {}))
            require_task("method", name, node, config.task)
            methods[name] = _component(f"method.{name}", name, node, config)
        return methods


def _is_method_key(key: str) -> bool:
    return key.partition(".")[0] in ("methods", "method", "rewards")


def _resolved(config: DictConfig, key: str) -> Any:
    value = config[key]
    return container(value, resolve=True) if OmegaConf.is_config(value) else value


def _overridden(key: str, node: Any, change: Any) -> Any:
    """A change replaces a setting whole, unless it is to the settings of a target nested there."""
    if not (holds_target(node) and isinstance(change, dict)) or "_target_" in change:
        return change
    require(isinstance(node, dict), f"{key} is a list; give it whole, as [a,b]")
    return node | {name: _overridden(f"{key}.{name}", node.get(name), new) for name, new in change.items()}


def _component(key: str, name: str, node: dict[str, Any], config: SuiteConfig) -> Component:
    root = OmegaConf.create(config.axes() | {"seed": config.seed, "instance": config.instance})
    OmegaConf.update(root, key, node, merge=False)
    return Component.from_node(key, name, container(OmegaConf.select(root, key), resolve=True)).checked()


def container(config: DictConfig, resolve: bool) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=resolve, throw_on_missing=resolve))


def _repeats_axis(value: object, axes: dict[str, Any]) -> bool:
    match = re.fullmatch(r"\$\{(\w+)\}", str(value))
    return match is not None and match[1] in axes


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} must be given, as in {error.full_key}=VALUE") from error
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key or 'config'}: {str(error).splitlines()[0]}") from error
    except HydraException as error:
        first = str(error).splitlines()[0]
        if unused := re.match(r"Could not override '(\w+)'\. No match", first):
            first = f"{unused[1]} does not apply to this task"
        elif "Could not find 'hydra/launcher/" in first:
            first += "; the joblib and submitit launchers need ilb's `launchers` extra"
        elif "Could not find 'hydra/sweeper/" in first:
            first += "; Optuna's sweeper needs ilb's `sweepers` extra"
        raise InputError(f"{first} {describe(error.__cause__)}" if error.__cause__ else first) from error
    except YAMLError as error:
        raise InputError(" ".join(str(error).split())) from error
