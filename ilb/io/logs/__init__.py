"""A user's pulls and arms as `Decisions` with names: read the tables, resolve the roles, build the log."""

from ilb.io.logs.log import Log
from ilb.io.logs.options import ReadOptions
from ilb.io.logs.read import read_log

__all__ = ["Log", "ReadOptions", "read_log"]
