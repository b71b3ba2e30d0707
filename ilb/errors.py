"""The errors that ilb raises on purpose, and how their messages name an option, a feature or an item."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

# From an option's name and a value for it, or None, to what the user would type.
Spelling = Callable[[str, str | None], str]
# The name for each number, or a function that gives the whole phrase.
Names = Sequence[str] | Callable[[int], str]


class InputError(ValueError):
    """A value, key or file that cannot be used. The message names it and the cause."""


class NotApplicable(Exception):
    """Raised by a method that cannot apply here. The trial counts as `skipped`, with this reason.

    `option` names the keyword of `ilb.estimate` that would make it apply, if there is one.
    """

    def __init__(self, *args: object, option: str | None = None) -> None:
        super().__init__(*args)
        self.option = option


class Infeasible(Exception):
    """Raised by a method whose constraints admit no answer. The trial counts as `infeasible`."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def _as_keyword(name: str, value: str | None) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: str | None = None) -> str:
    """An option for a message or a note: a Python keyword, unless the caller is in `options_spelled`.

    Call it while the message is written, never on import.
    """
    return _spelling.get()(name, value)


@contextmanager
def options_spelled(spelling: Spelling) -> Iterator[None]:
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def as_instance_key(name: str, value: str | None) -> str:
    """The spelling for what reads the files of a suite's instance."""
    if name == "arms":
        return "a file called arms"
    return f"instance.{name}" if value is None else f"instance.{name}={value!r}"


_names: ContextVar[Mapping[str, Names] | None] = ContextVar("names", default=None)


def named(kind: Literal["feature", "item", "session", "round"], number: int) -> str:
    """For a message: "feature 'price'" if the caller is in `names_given`, and else "feature 3"."""
    names = (_names.get() or {}).get(kind, ())
    if callable(names):
        return names(number)
    return f"{kind} {names[number]!r}" if number < len(names) else f"{kind} {number}"


@contextmanager
def names_given(**names: Names) -> Iterator[None]:
    token = _names.set(names)
    try:
        yield
    finally:
        _names.reset(token)
