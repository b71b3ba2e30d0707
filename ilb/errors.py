"""The errors that ilb raises on purpose."""


class InputError(ValueError):
    """A value, key or file that cannot be used. The message names it and the cause."""


class NotApplicable(Exception):
    """Raised by a method that cannot apply here. The trial counts as `skipped`, with this reason."""


class Infeasible(Exception):
    """Raised by a method whose constraints admit no answer. The trial counts as `infeasible`."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
