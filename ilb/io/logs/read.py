"""From the pulls and, if there is one, the arms table, to a log with names."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ilb.errors import require
from ilb.inverse.decisions import Decisions
from ilb.io import limits
from ilb.io.logs.build import build
from ilb.io.logs.log import Log
from ilb.io.logs.options import COLUMN_OPTIONS, ReadOptions
from ilb.io.logs.roles import names
from ilb.io.logs.roles.resolve import resolve
from ilb.io.logs.vowpal import read_vowpal
from ilb.io.tables import Expected, Table, key, read_table
from ilb.io.tables.containers import files_in, titled
from ilb.io.tables.ids import labels
from ilb.io.tables.numbers import numeric_share

PULL_TITLES = ("pulls", "choices", "log")
ARM_TITLES = ("arms", "item_context")


def read_log(pulls: object, arms: object = None, options: ReadOptions | None = None) -> Log:
    """Each is a path, an array or a data frame. A folder of pulls supplies its own arms, if it has them."""
    options = options or ReadOptions()
    if isinstance(pulls, Decisions):
        require(
            arms is None and not any(map(options.columns, COLUMN_OPTIONS)),
            f"a {type(pulls).__name__} has its own arms, and no columns to choose",
        )
        return _unnamed(pulls)
    if arms is None and isinstance(pulls, str | os.PathLike) and str(pulls):
        folder = Path(pulls).expanduser()
        arms = folder if folder.is_dir() and titled(files_in(folder), ARM_TITLES) else None
    declared = {key(name) for flag in COLUMN_OPTIONS if flag != "ignore" for name in options.columns(flag)}
    headings = names.KNOWN | (declared - {""})
    expected = Expected(ARM_TITLES, headings, (), None, limits.ARMS, options.encoding, options.decimal)
    catalogue = None if arms is None else read_table(arms, expected)
    expected = replace(expected, titles=PULL_TITLES, values=_texts(catalogue), max_rows=limits.ROWS)
    table = read_table(pulls, replace(expected, other=partial(read_vowpal, options.columns("context"))))
    return build(resolve(table, catalogue, options))


def _unnamed(log: Decisions) -> Log:
    items = 0 if log.items is None else log.items.max() + 1
    ids = list(map(str, range(len(log.features) if len(log.offsets) == 2 else items)))
    sessions = list(map(str, range(log.sessions)))
    return Log(log, ids, [f"x{k}" for k in range(log.d)], {}, False, "the log", sessions=sessions)


def _texts(catalogue: Table | None) -> set[str]:
    """Whatever may be an arm's name, which a header is not."""
    columns = [] if catalogue is None else catalogue.columns[:3] + catalogue.columns[-1:]
    return {text for column in columns if not numeric_share(column) for text in labels(column)[0]}
