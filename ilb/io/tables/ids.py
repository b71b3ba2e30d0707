"""Ids and labels, which are text: 007 and 7 are two arms."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ilb.io.tables.numbers import first
from ilb.io.tables.table import Column

Codes = NDArray[np.int32]


def labels(column: Column) -> tuple[list[str], Codes]:
    """The distinct texts in order of first appearance, and each row's position among them."""
    encoded = pc.dictionary_encode(column.cells, null_encoding="encode")
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    distinct = encoded.chunks[-1].dictionary
    if pa.types.is_floating(distinct.type):
        values = distinct.to_numpy(zero_copy_only=False)
        texts = ["" if v != v else str(int(v)) if float(v).is_integer() else str(v) for v in values]
    else:
        texts = distinct.cast(pa.string()).fill_null("").to_pylist()
    if not all(map(str.isascii, texts)) or not column.is_text:
        # macOS stores an accent as a character of its own.
        merged = pc.dictionary_encode(pc.utf8_normalize(pa.array(texts, pa.string()), "NFC"))
        return merged.dictionary.to_pylist(), merged.indices.to_numpy()[codes]
    return texts, codes


def ids(column: Column) -> tuple[list[str], Codes]:
    """As `labels`, with none missing."""
    texts, codes = labels(column)
    if "" in texts:
        column.table.fail(f"the value of {column.label} is missing", row_of(codes, texts.index("")))
    # A data frame writes NaN for a missing number. Among words, the same letters may be an id.
    odd = [n for n, text in enumerate(texts) if text.lower() in _NOT_AVAILABLE]
    if odd and len(odd) < len(texts):
        words = pc.match_substring_regex(
            pa.array(texts).filter(~np.isin(np.arange(len(texts)), odd)), r"[^\d.]"
        )
        if first(words) < 0:
            column.fail(row_of(codes, odd[0]), "stands for a missing value")
    return texts, codes


_NOT_AVAILABLE = {"nan", "na", "n/a", "#n/a", "null", "none", "<na>", "inf", "#div/0!", "#ref!", "#value!"}


def row_of(codes: NDArray[np.integer], code: int) -> int:
    return int(np.argmax(codes == code))
