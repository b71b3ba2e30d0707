"""Ids and labels, which are text: 007 and 7 are two arms."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.errors import option
from ilb.io.tables.table import Column, quoted
from ilb.numerics.arrays import Ints

Codes = NDArray[np.int32]

_NOT_AVAILABLE = {
    *("nan", "na", "n/a", "null", "none", "<na>", "inf", "infinity"),
    *("#n/a", "#div/0!", "#ref!", "#value!"),
}
_WHOLE = re.compile(r"(0|[1-9][0-9]*)(\.0)?")


def labels(column: Column) -> tuple[list[str], Codes]:
    """The distinct texts in order of first appearance, and each row's position among them."""
    return column.once(_labels)


def _labels(column: Column) -> tuple[list[str], Codes]:
    encoded = pc.dictionary_encode(column.cells, null_encoding="encode")
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    distinct = encoded.chunks[-1].dictionary
    if pa.types.is_floating(distinct.type):
        values = distinct.to_numpy(zero_copy_only=False)
        texts = ["" if np.isnan(v) else str(int(v)) if float(v).is_integer() else str(v) for v in values]
    else:
        texts = distinct.cast(pa.string()).fill_null("").to_pylist()
    if column.is_text and all(map(str.isascii, texts)):
        return texts, codes
    # Spellings that look the same: macOS stores an accent apart, and web pages have no-break spaces.
    plain = [unicodedata.normalize("NFC", text).replace("\u00a0", " ") for text in texts]
    merged = pc.dictionary_encode(pa.array(plain, pa.string()))
    return merged.dictionary.to_pylist(), merged.indices.to_numpy()[codes]


def ids(column: Column, markers: bool = False) -> tuple[list[str], Codes]:
    """As `labels`, with none missing. `markers` takes NaN or NA among whole numbers for a missing id."""
    texts, codes = labels(column)
    if "" in texts:
        column.table.fail(f"the value of {column.label} is missing", row_of(codes, texts.index("")))
    odd = [text for text in texts if text.lower() in _NOT_AVAILABLE] if markers else []
    if odd and sum(bool(_WHOLE.fullmatch(text)) for text in texts) == len(texts) - len(odd) > len(odd):
        column.fail(row_of(codes, texts.index(odd[0])), "stands for a missing value")
    return texts, codes


def grouped(columns: Sequence[Column], groups: Ints | None = None) -> Ints:
    """Numbers the distinct rows in order of first appearance, within `groups` if given."""
    for column in columns:
        codes = labels(column)[1].astype(np.int64)
        groups = codes if groups is None else pd.factorize(groups * (codes.max() + 1) + codes)[0]
    assert groups is not None
    return groups


def starts_of(groups: Ints) -> Ints:
    """The first row of each group, for groups that are numbered as they first appear."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1) > 0)


def row_of(codes: NDArray[np.integer], code: int) -> int:
    return int(np.argmax(codes == code))


def is_unique(column: Column) -> bool:
    return bool(pc.count_distinct(column.cells, "all").as_py() == len(column.cells))


def whole_number(text: str) -> str | None:
    """12 for 12.0 or 1.2E+01, which is what becomes of an id in a column of floats."""
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+|(\.[0-9]+)?[eE][-+][0-9]{1,2})", text):
        return None
    value = Decimal(text)
    # A spreadsheet rounds a long id to 1.23457E+11, which no longer says which it was.
    return str(int(value)) if value == int(value) and ("e" not in text.lower() or abs(value) < 1e11) else None


def mostly_among(known: Collection[str], *samples: Collection[str]) -> bool:
    """Whether most cells of some sample are known ids."""
    plain = {whole_number(text) or text for text in known}
    return any(2 * sum((whole_number(x) or x) in plain for x in cells) > len(cells) for cells in samples)


def natural(text: str) -> list[tuple[int, str]]:
    """Sorts x2 before x10."""
    return [(len(part) if n % 2 else 0, part) for n, part in enumerate(re.split(r"([0-9]+)", text))]


def in_order(texts: list[str], codes: NDArray[np.integer]) -> tuple[list[str], Ints]:
    """Renumbered by name, so that the order of the rows does not matter."""
    order = sorted(range(len(texts)), key=lambda n: natural(texts[n]))
    return [texts[n] for n in order], np.argsort(order).astype(codes.dtype)[codes]


def fold(text: str) -> str:
    """What is left of a label without the slips of typing it by hand."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def refuse_lookalikes(column: Column, flag: str) -> None:
    """Labels that differ only by such a slip are two only if the user names their column with `flag`."""
    (texts, codes), seen = labels(column), dict[str, int]()
    for n, text in enumerate(texts):
        if (earlier := seen.setdefault(fold(whole_number(text) or text), n)) != n:
            column.fail(
                row_of(codes, n),
                f"is nearly {quoted(texts[earlier])} in {column.table.line(row_of(codes, earlier))}; "
                f"spell them alike, or keep them apart with {option(flag, column.name or None)}",
            )
