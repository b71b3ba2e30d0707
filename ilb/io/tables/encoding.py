"""Text in any common encoding, as blocks of whole UTF-8 lines."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

import chardet
import numpy as np

from ilb.errors import InputError, option, require
from ilb.io import limits

BLOCK_BYTES = 4 * 2**20

# These have a byte-order mark, which outranks the user's word: that may be meant for another file.
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_UNICODE = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be")
# With more 8-bit encodings to choose from, chardet misreads short Western text.
_GUESSED = ("cp1252", "cp932", "gb18030", "cp949", "big5")


def text_blocks(stream: IO[bytes], name: str, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """Every line ends in one line feed, whatever the file had."""
    raw, rest, line = _read(stream), b"", 1
    found = chardet.detect(
        raw, max_bytes=len(raw) + 1, include_encodings=_UNICODE + _GUESSED, compat_names=False
    )["encoding"]
    if not encoding or found in _MARKED:
        # For ASCII, which is UTF-8 too, chardet names any encoding; for text that starts with BM, none.
        encoding = found if found and (found in _UNICODE or not raw.isascii()) else "utf-8"
        if encoding not in _UNICODE:
            notes.append(
                f"The text is not UTF-8 and was read as {encoding}; {option('encoding')} overrides that."
            )
    try:
        "".encode(encoding)  # Refuses codecs such as hex, which give no text.
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        while raw:
            # Joined files have byte-order marks inside, and a crash leaves zeros.
            block = rest + decoder.decode(raw).replace("\ufeff", "").replace("\0", "").encode()
            cut = block.rfind(b"\n") + 1
            block, rest = block[:cut], block[cut:]
            if block:
                yield block
            limit = (
                limits.DOCUMENT_BYTES if rest[:64].lstrip().startswith((b"[", b"{")) else limits.LINE_BYTES
            )
            line += count_lines(block)
            require(len(rest) <= limit, f"{name}, line {line}: longer than {limit // 2**20} MB, the limit")
            raw = _read(stream)
        rest += decoder.decode(b"", final=True).encode()
    except LookupError as error:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from error
    except UnicodeDecodeError as error:
        line += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{name}, line {line}: not valid {encoding} text. Unless it is a binary file, save it as UTF-8, "
            f"or name its encoding with {option('encoding')}"
        ) from error
    if rest := rest.rstrip(b"\x1a\n"):
        yield rest + b"\n"


def _read(stream: IO[bytes]) -> bytes:
    # The rest of the line comes too, so that no guess rests on half a character.
    return stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)


def count_lines(block: bytes) -> int:
    # Several times faster than bytes.count.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
