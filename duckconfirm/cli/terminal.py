"""Prints users' text so that it cannot steer the terminal."""

import sys

from duckconfirm.display.printable import printable


def show(text: str) -> None:
    """Print to standard output. A program that reads it there gets it unchanged."""
    print((_printable_lines(text) if sys.stdout.isatty() else text).rstrip("\n"))


def tell(message: str) -> None:
    """Print to standard error."""
    print(_printable_lines(message), file=sys.stderr)


def _printable_lines(text: str) -> str:
    return printable(text.replace("\r\n", "\n"), keep="\n\t")
