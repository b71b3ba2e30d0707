"""Names and reasons come from users' files. They must not steer the terminal, nor overrun a figure."""

import re
import unicodedata

_REVERSING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """With controls, line breaks and the marks that reverse the direction of text written as escapes."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in hidden or c in _REVERSING else c for c in text
    )


def wrapped(name: str, width: int) -> str:
    """On lines of at most `width` characters, broken after a space or an underscore where there is one."""
    lines = re.findall(rf".{{1,{width}}}$|.{{1,{width}}}(?<=[ _])|.{{{width}}}", visible(name))
    return "\n".join(line.strip() for line in lines)


def shortened(text: str, most: int) -> str:
    """Cuts the middle, as ids tend to differ at one end or the other."""
    return text if len(text) <= most else f"{text[: most - most // 3 - 3]}...{text[-(most // 3) :]}"
