"""Inverse linear bandits and PAC contextual bandits.

The names below are the whole public API, with `ilb.testing`. They load on first use.
"""

from importlib import import_module

__version__ = "0.1.0"

_HOMES = {
    "InputError": "ilb.errors",
    "NotApplicable": "ilb.errors",
    "Infeasible": "ilb.errors",
    # Inverse bandits
    "Demonstration": "ilb.inverse.types",
    "BestReward": "ilb.inverse.types",
    "Estimate": "ilb.inverse.types",
    "Instance": "ilb.inverse.types",
    "Environment": "ilb.inverse.environment",
    # PAC policy identification
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ilb' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
