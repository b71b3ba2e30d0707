"""Keeping the password in a URI out of what is printed or stored."""

import re
from urllib.parse import quote, unquote

_PASSWORD = re.compile(r"(://[^/\s:@]*:)(\S*)(?=@)|([?&](?:password|pwd|token)=)([^&\s]+)", re.IGNORECASE)


def masked(text: str, uri: str = "") -> str:
    """`text` with no password in its URIs. That of `uri` goes too where an error repeats a piece of it."""
    secrets = [match[2] or match[4] or "" for match in _PASSWORD.finditer(uri)]
    # A parser cuts a password at these signs if they were not escaped.
    pieces = [piece for secret in secrets for piece in (secret, *re.split("[/@#?]", secret)) if piece]
    text = _PASSWORD.sub(lambda match: f"{match[1] or match[3]}***", text)
    for form in (form for piece in pieces for form in (piece, unquote(piece), quote(piece, safe=""))):
        text = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "***", text)
    return text
