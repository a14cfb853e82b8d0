"""Prints users' text so that it cannot steer the terminal."""

import json
import re
import sys

# C0 and C1 controls, line separators, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    r"""The text with its control characters spelled as in JSON, so JSON stays valid.

    >>> print(printable("red\x1b[31m\n"))
    red\u001b[31m\n
    """
    return _CONTROL.sub(lambda c: c[0] if c[0] in keep else json.dumps(c[0])[1:-1], text)


def show(text: str) -> None:
    """Print to standard output. A program that reads it there gets it unchanged."""
    print((_printable_lines(text) if sys.stdout.isatty() else text).rstrip("\n"))


def tell(message: str) -> None:
    """Print to standard error."""
    print(_printable_lines(message), file=sys.stderr)


def _printable_lines(text: str) -> str:
    return printable(text.replace("\r\n", "\n"), keep="\n\t")
