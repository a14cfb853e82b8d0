"""Runs one command, and turns whatever stops it into a message and an exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import duckdb

from duckconfirm.cli import signals
from duckconfirm.cli.arguments import parser
from duckconfirm.cli.terminal import tell, warnings_in_plain_words
from duckconfirm.errors import refusal_in

# What a shell reports for a process that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def run() -> NoReturn:
    """`main` for a process of its own, which gains nothing by freeing its objects one by one."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):  # closed, or never open
            stream.flush()
    os._exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale, a pipe gets UTF-8, and a terminal gets escapes for what it lacks.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = vars(parser().parse_args(argv))
    command = arguments.pop("command")
    received: list[int] = []
    try:
        with signals.as_interrupts(received), warnings_in_plain_words():
            command(**arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Otherwise Python would complain at exit, when it flushes what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt, duckdb.InterruptException:
        if received:
            return signals.status_after(received[0])
        tell("Interrupted.")
        return _INTERRUPTED
    except duckdb.Error as error:
        tell(f"duckconfirm: {refusal_in(error) or error}")
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        tell(f"duckconfirm: {place}{error.strerror or error}")
        return 1
    except MemoryError:
        tell("duckconfirm: Out of memory. Ask for fewer rows, with min_count or LIMIT.")
        return 1
    return 0
