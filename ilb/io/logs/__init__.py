"""A user's pulls and arms as a `Demonstration`."""

from ilb.io.logs.read import Log, read_log
from ilb.io.logs.reading import Reading

__all__ = ["Log", "Reading", "read_log"]
