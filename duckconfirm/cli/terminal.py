"""Prints users' text so that it cannot steer the terminal."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from duckconfirm.display.printable import printable
from duckconfirm.errors import NoPairsWarning


def show(text: str) -> None:
    """Print to standard output. A program that reads it there gets it unchanged."""
    print((_printable_lines(text) if sys.stdout.isatty() else text).rstrip("\n"))


def tell(message: str) -> None:
    """Print to standard error."""
    print(_printable_lines(message), file=sys.stderr)


@contextmanager
def warnings_in_plain_words() -> Iterator[None]:
    """Ours are about the query, so a file and a line of Python would only confuse."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", NoPairsWarning)
        show_as_python = warnings.showwarning

        def show_warning(message: Warning | str, category: type[Warning], *where: Any) -> None:
            if issubclass(category, NoPairsWarning):
                tell(f"Warning: {printable(str(message))}")
            else:
                show_as_python(message, category, *where)

        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


def _printable_lines(text: str) -> str:
    return printable(text.replace("\r\n", "\n"), keep="\n\t")
