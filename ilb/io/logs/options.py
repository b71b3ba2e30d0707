"""What the user declares about a log."""

from collections.abc import Sequence
from dataclasses import dataclass

from ilb.errors import option, require

# The part that each option gives to its columns.
PARTS = {
    "arm_column": "arm",
    "chosen_column": "chosen",
    "available_column": "available",
    "count_column": "count",
    "time_column": "time",
    "session_column": "session",
    "context": "context",
}
COLUMN_OPTIONS = (*PARTS, "id_column", "features", "categorical", "ignore", "outcomes")


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name or its number from 1. The fields are `ilb estimate`'s flags."""

    arm_column: str | int | None = None
    chosen_column: str | int | None = None
    available_column: str | int | None = None
    count_column: str | int | None = None
    time_column: str | int | Sequence[str] | None = None
    id_column: str | int | None = None
    session_column: Sequence[str] = ()
    context: Sequence[str] = ()
    features: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    first_arm: int | None = None
    file_order: bool = False
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        require(
            self.date_order in (None, "dmy", "mdy"),
            f"{option('date_order')} must be dmy or mdy, not {self.date_order!r}",
        )
        require(self.first_arm in (None, 0, 1), f"{option('first_arm')} must be 0 or 1")
        require(self.file_order in (True, False), f"{option('file_order')} must be true or false")
        require(
            not (self.file_order and self.time_column),
            f"use {option('time_column')} or {option('file_order')}, not both",
        )

    def columns(self, name: str) -> list[str]:
        """The columns that this option names, whether it was given one or several."""
        value = getattr(self, name)
        several = hasattr(value, "__iter__") and not isinstance(value, str)
        return list(map(str, value)) if several else [] if value in (None, "") else [str(value)]
