"""Text in any common encoding, as blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from ilb.errors import InputError, require
from ilb.io import limits

BLOCK_BYTES = 4 * 2**20

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]


def text_blocks(stream: IO[bytes], name: str, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """Every line ends in one line feed, whatever the file had."""
    raw = stream.read(BLOCK_BYTES)
    encoding = next((e for mark, e in _MARKS.items() if raw.startswith(mark)), encoding) or _wide(raw[:4096])
    decoder = _decoder(encoding) if encoding else None
    if decoder is None:
        controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", raw[:4096]))
        require(controls <= 2 + len(raw[:4096]) // 25, f"{name}: a binary file, in no format that ilb reads")
    rest, line = b"", 1
    while raw:
        following = stream.read(BLOCK_BYTES)
        # Plain ASCII fits every candidate, so the choice waits for the first other byte.
        if decoder is None and not raw.isascii():
            encoding = _guess(raw + following[:4096])
            decoder = _decoder(encoding)
            if encoding != "utf-8":
                notes.append(f"The text is not UTF-8 and was read as {encoding}; --encoding overrides that.")
        if decoder is not None:
            try:
                raw = decoder.decode(raw, not following).replace("\ufeff", "").encode()
            except UnicodeDecodeError as error:
                line += error.object[: error.start].count(b"\n")
                raise InputError(
                    f"{name}, line {line}: not valid {encoding} text; save the file as UTF-8, or name "
                    "its encoding"
                ) from error
        block, rest = rest + raw, b""
        if following:
            # A final carriage return may be half of a Windows line end.
            cut = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            block, rest = block[:cut], block[cut:]
        else:
            block = block.rstrip(b"\x1a")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in block:
            block = block.replace(b"\0", b"")
        if block:
            yield block if block.endswith(b"\n") else block + b"\n"
        is_json = rest[:64].lstrip().startswith((b"[", b"{"))
        limit = limits.DOCUMENT_BYTES if is_json else limits.LINE_BYTES
        line += count_lines(block)
        require(len(rest) <= limit, f"{name}, line {line}: longer than {limit // 2**20} MB, the limit")
        raw = following


def count_lines(block: bytes) -> int:
    # Several times faster than bytes.count.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError as error:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from error


def _wide(head: bytes) -> str | None:
    """UTF-16 without a byte-order mark: every other byte is zero."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _guess(raw: bytes) -> str:
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(raw)
    damaged = text.count("\ufffd")
    # Mostly valid UTF-8 is damaged UTF-8, and is reported as such.
    if not damaged or len(text) - len(text.encode("ascii", "ignore")) >= 3 * damaged:
        return "utf-8"
    sample = b"\n".join([line for line in raw.splitlines() if not line.isascii()][:2000])
    runs = re.findall(rb"[\x80-\xff]+", sample)
    # Western accents stand alone or in pairs. On so little evidence a statistical guess is often wrong.
    if sum(map(len, runs)) <= 1.7 * len(runs) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_LEGACY).best()
    return best.encoding if best else "cp1252"
