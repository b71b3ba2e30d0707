"""The config that every task extends. conf/ holds the defaults; this holds the types and their limits."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ilb.errors import InputError, require

# Timers overflow not far above this many seconds.
LONGEST_LIMIT = 1e8
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number")
    return value


def _whole(value: object) -> object:
    """1e20 is a whole number, though pydantic converts floats only up to 2^63."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, float) or (isinstance(value, str) and not value.strip().lstrip("+-").isdecimal()):
        raise ValueError(f"{value} is not a whole number")
    return _number(value)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _workers(count: int) -> int:
    require(count, "give a number of workers, or -1 for one per core, not 0")
    return count


NUMBER, WHOLE, LISTED = BeforeValidator(_number), BeforeValidator(_whole), BeforeValidator(_listed)
Number = Annotated[float, NUMBER]
Whole = Annotated[int, WHOLE]
Count = Annotated[int, Field(ge=1), WHOLE]
Names = Annotated[list[str], LISTED]
# A component's YAML. It stays unresolved until the axes have their final values.
Node = dict[str, Any]


class _Config(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class BackendConfig(_Config):
    name: str
    address: str | None = None


class SuiteConfig(_Config):
    """A task's subclass adds its axes as fields, and its components as `Node` fields.

    A field's `description` completes "KEY must …", where its limits alone would not say it well.
    """

    task: str
    backend: BackendConfig
    methods: Annotated[Names, Field(min_length=1)] | None = Field(description="name at least one method")
    always: Names
    method: Node
    grids: Names
    trials: Count
    seed: Whole
    n_jobs: Annotated[Whole, AfterValidator(_workers)]
    time_limit: Annotated[float, Field(gt=0, lt=LONGEST_LIMIT), NUMBER] | None
    output: str = Field(min_length=1, description="name a folder")
    recompute: bool
    tags: dict[str, str]
    debug: bool
    objective: str | None
    instance: Node

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0], values)) from error

    @classmethod
    def _explain(cls, fault: Mapping[str, Any], values: Mapping[str, Any]) -> str:
        top, kind, context = fault["loc"][0], fault["type"], fault.get("ctx", {})
        key = ".".join(map(str, fault["loc"])) if top == "backend" else top
        value = "null" if fault["input"] is None else repr(fault["input"])
        if kind == "extra_forbidden":
            keys = (
                list(cls.model_fields) if key == top else [f"{top}.{k}" for k in BackendConfig.model_fields]
            )
            guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(key, keys, 1))
            return f"unknown key {key} for task={values['task']}.{guess} The keys are {', '.join(keys)}"
        if kind == "value_error":
            return f"{key}: {context['error']}"
        forms = {
            "missing": f"{key} must be given, as in {key}=VALUE",
            "dict_type": f"{key}={value}: write {key}.NAME=VALUE",
            "list_type": f"write {key} as [a,b]",
        }
        rules = [
            cls.model_fields[top].description,
            *(f"be {words} {context[bound]:g}" for bound, words in _BOUNDS.items() if bound in context),
            fault["msg"].removeprefix("Input should ").partition(", unable")[0],
        ]
        return forms.get(kind, f"{key} must {next(filter(None, rules))}, not {value}")

    def axes(self) -> dict[str, Any]:
        """The task's own values, in the order of its fields."""
        return {
            name: " ".join(value) if isinstance(value, list) else value
            for name, value in self
            if name not in SuiteConfig.model_fields and not isinstance(value, dict)
        }
