"""Which columns can be features, and which of those are categories."""

import re
from collections.abc import Sequence

import numpy as np

from ilb.errors import option
from ilb.io.logs.features import TRUTH, check_offers
from ilb.io.logs.roles import names
from ilb.io.logs.roles.parts import Basis, Roles
from ilb.io.tables import Column
from ilb.io.tables.ids import labels, row_of
from ilb.io.tables.numbers import MISSING, numbers, numeric_share
from ilb.io.tables.times import is_clock, is_date

_VECTOR = re.compile(r"[\[({][-+\d.,;eE\s]+[\])}]|(-?\d*\.\d+(e[-+]?\d+)?[,;| ]+)+-?[\d.e+-]+")
_ADORNED_NUMBER = re.compile(r"\W{0,2}\d+[.,]\d+\D{0,6}")


def categorical(roles: Roles) -> list[Column]:
    """The columns of this table that the user calls categories."""
    return list(filter(None, map(roles.table.find, roles.options.columns("categorical"))))


def judge(roles: Roles, columns: Sequence[Column], part: str = "feature") -> None:
    """Gives each column the part with its coding, or leaves it out if it is unfit and was not declared."""
    check_offers(roles.table, len(roles.table), len(columns))
    levels = categorical(roles)
    grounds: tuple[Basis, str] = ("assumed", "as it has no other part")
    if roles.of("round"):
        grounds = ("shown", "as it is known for every candidate")
    for column in columns:
        declared = roles.role(column, part) is not None
        if column in levels:
            roles.assign(column, part, "declared", option("categorical"), "levels")
        elif not declared and (reason := _unfit(column, bool(roles.of("round")))):
            roles.assign(column, "ignored", "assumed", f"{reason}; {option('features')} overrides that")
        elif _is_numeric(column, declared):
            roles.assign(column, part, *grounds)
        else:
            _check_words(column)
            roles.assign(column, part, *grounds, "levels")


def _is_numeric(column: Column, declared: bool) -> bool:
    """Whether it has numbers that are no codes, or truth values."""
    is_code = names.is_id_name(column) or column.key in names.ARM[0] | names.ARM[1]
    if numeric_share(column) >= 0.5:
        return declared or not is_code
    words = _words(column)
    return bool(words) and all(text.lower() in TRUTH for text in words)


def _words(column: Column) -> list[str]:
    return [text for text in labels(column)[0] if not MISSING.fullmatch(text)]


def _unfit(column: Column, long: bool) -> str:
    """Why it is no feature, or nothing if it may be one."""
    if column.is_blank:
        # An empty x3 is a missing feature; an empty column of remarks is none.
        return "empty" if column.name and not column.key[-1:].isdigit() else column.fail(0, "is missing")
    # Beside fixed arms a reward is the answer. Beside each candidate of each round it may be on show.
    if column.key in names.REWARD and not long:
        return "a reward"
    if is_date(column) or is_clock(column):
        return "a date or time"
    if numeric_share(column) < 0.5 or not _is_numeric(column, declared=False):
        return _unfit_words(column)
    values = numbers(column)
    if len(values) > 4 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        if long:
            return "it counts the rows"
        # A name such as x0, or none, says that the column is part of a vector.
        if re.search(r"[^\d\]]$", column.name):
            column.table.fail(
                f"{column.label} counts the rows, so it may be a serial number and no feature; leave it out "
                f"with {option('ignore', column.name)}, or list the features with {option('features')}"
            )
    return ""


def _unfit_words(column: Column) -> str:
    texts, codes = labels(column)
    if len(texts) == 1:
        return "the same throughout"
    if _is_numeric(column, declared=False):
        return ""
    _check_words(column)
    if "" in texts and 2 * np.count_nonzero(codes == texts.index("")) > len(codes):
        return "mostly empty"
    return "a label" if len(texts) == len(codes) or len(texts) > max(20, 0.8 * len(codes)) else ""


def _check_words(column: Column) -> None:
    """Numbers that ilb cannot read must not pass for labels or categories."""
    words = _words(column)[:50]
    if words and (_VECTOR.fullmatch(words[0]) or all(map(_ADORNED_NUMBER.fullmatch, words))):
        texts, codes = labels(column)
        column.fail(
            row_of(codes, texts.index(words[0])),
            "holds several numbers, or is not a plain number; give each feature a column of plain numbers, "
            f"or use {option('categorical')} or {option('ignore')}",
        )
