"""Tables as people save them: the one reader behind pulls, arms and ratings."""

from ilb.io.tables.read import read_table
from ilb.io.tables.table import Column, Expected, Table, key

__all__ = ["Column", "Expected", "Table", "key", "read_table"]
