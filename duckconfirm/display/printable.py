"""Makes users' text safe to print."""

import json
import re

# C0 and C1 controls, line separators, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    r"""The text with its control characters spelled as in JSON, so JSON stays valid.

    >>> print(printable("red\x1b[31m\n"))
    red\u001b[31m\n
    """
    return _CONTROL.sub(lambda c: c[0] if c[0] in keep else json.dumps(c[0])[1:-1], text)


def width(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
