"""An instance, demonstrator or method as a YAML file describes it: a target and its settings."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ilb.errors import InputError, require
from ilb.plugins.targets import describe, locate

# Hydra's keys that stay among the settings, since they change what is built.
ARGS, RECURSIVE = "_args_", "_recursive_"


@dataclass(frozen=True)
class Component:
    # The config key that its settings go under, such as `instance` or `method.guha`.
    key: str
    name: str
    target: str
    # Plain data: a nested target stays a mapping until `build`.
    settings: Mapping[str, Any]
    partial: bool = False

    @classmethod
    def from_node(cls, key: str, name: str, node: Mapping[str, Any]) -> "Component":
        require("_target_" in node, f"{name}.yaml needs `_target_: module.Name`")
        return cls._parse(key, name, {k: value for k, value in node.items() if k not in ("task", "default")})

    @classmethod
    def _parse(cls, key: str, name: str, node: Mapping[str, Any]) -> "Component":
        settings = dict(node)
        target, partial = settings.pop("_target_"), settings.pop("_partial_", False)
        require(
            isinstance(target, str) and "." in target, f"{name}.yaml needs `_target_: module.Name` for {key}"
        )
        require(
            settings.pop("_convert_", "all") in ("all", "partial", "object"),
            f"{key}._convert_ must be all, partial or object: targets get plain lists and dicts",
        )
        require(isinstance(settings.get(ARGS, []), list), f"{key}.{ARGS} must be a list")
        require(isinstance(settings.get(RECURSIVE, True), bool), f"{key}.{RECURSIVE} must be true or false")
        return cls(key, name, target, settings, bool(partial))

    @property
    def modules(self) -> tuple[str, ...]:
        """The target's module, and then those of the targets nested in it."""
        found = [locate(self.target, self.name)[0]]
        for setting, value in self.settings.items():
            # `checked` has refused a bad target, unless `_recursive_: false` leaves it to the user's code.
            with suppress(InputError):
                self._replace_nested(f"{self.key}.{setting}", value, lambda part: found.extend(part.modules))
        return tuple(dict.fromkeys(found))

    def locate(self) -> Callable[..., Any]:
        return locate(self.target, self.name)[1]

    def checked(self) -> "Component":
        """With each setting converted to the type that the target annotates, so `p=2` equals `p=2.0`."""
        parameters = _signature(self.locate()).parameters
        open_ended = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
        settings = dict(self.settings)
        for setting, value in self.settings.items():
            key = f"{self.key}.{setting}"
            require(not (isinstance(value, float) and math.isnan(value)), f"{key} must not be nan")
            require(
                open_ended or setting in (*parameters, ARGS, RECURSIVE),
                f"unknown key {key}; {self.name} takes {', '.join(parameters) or 'none'}",
            )
            if self._recursive and holds_target(value):
                settings[setting] = self._replace_nested(key, value, lambda part: part.checked().node())
            elif setting in parameters:
                settings[setting] = _convert(key, value, parameters[setting].annotation)
        return replace(self, settings=settings)

    def build(self) -> Any:
        target = self.locate()
        keywords = {
            setting: self._replace_nested(f"{self.key}.{setting}", value, Component.build)
            if self._recursive
            else value
            for setting, value in self.settings.items()
            if setting != RECURSIVE
        }
        arguments = keywords.pop(ARGS, [])
        if self.partial:
            bound = functools.partial(target, *arguments, **keywords)
            # A plain function declares what it sees in attributes of its own.
            return functools.update_wrapper(bound, target) if inspect.isfunction(target) else bound
        try:
            _signature(target).bind(*arguments, **keywords)
        except TypeError as error:
            advice = "set it, or add `_partial_: true` to the YAML if ilb is to pass it"
            raise InputError(f"{self.name}: {self.target}: {error}; {advice}") from error
        try:
            return target(*arguments, **keywords)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"{self.key.partition('.')[0]} {self.name}: {describe(error)}") from error

    @property
    def _recursive(self) -> bool:
        return self.settings.get(RECURSIVE, True)

    def node(self) -> dict[str, Any]:
        return {"_target_": self.target, **({"_partial_": True} if self.partial else {}), **self.settings}

    def _replace_nested(self, key: str, value: Any, by: Callable[["Component"], Any]) -> Any:
        """`value`, with what `by` makes of each outermost target in it."""
        if not holds_target(value):
            return value
        if isinstance(value, list):
            return [self._replace_nested(f"{key}.{place}", item, by) for place, item in enumerate(value)]
        if "_target_" in value:
            return by(self._parse(key, self.name, value))
        return {name: self._replace_nested(f"{key}.{name}", item, by) for name, item in value.items()}


def holds_target(value: object) -> bool:
    if isinstance(value, dict):
        return "_target_" in value or any(map(holds_target, value.values()))
    return isinstance(value, list) and any(map(holds_target, value))


def _signature(target: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(target, eval_str=True)
    except NameError:
        return inspect.signature(target)
    except ValueError:
        # A compiled function may not say what it takes.
        return inspect.signature(lambda *arguments, **keywords: None)


def _convert(key: str, value: Any, annotation: Any) -> Any:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return value
    import pydantic

    require(
        not (isinstance(value, bool) and annotation in (int, float)), f"{key} must be a number, not {value}"
    )
    try:
        adapter = pydantic.TypeAdapter(annotation, config=pydantic.ConfigDict(coerce_numbers_to_str=True))
        converted = adapter.validate_python(value)
    except pydantic.ValidationError as error:
        raise InputError(f"{key}={value}: {error.errors()[0]['msg'].lower()}") from error
    except pydantic.PydanticUserError:
        return value
    return converted
