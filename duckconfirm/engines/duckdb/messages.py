"""DuckDB's errors about an expansion, retold in terms of what the user wrote."""

import json
import re
from contextlib import suppress
from typing import NoReturn

import duckdb

from duckconfirm.errors import Error, refusal_in

_QUOTED_QUERY = re.compile(r"\s*\nLINE \d+: .*", re.DOTALL)
_OUR_CANDIDATES = re.compile(r'(, )?"duckconfirm_[\w.]+"(?(1)|(, )?)')
_NO_CANDIDATES = re.compile(r"\nCandidate \w+: *$", re.MULTILINE)


def reraise(error: duckdb.Error, *, was_expanded: bool) -> NoReturn:
    if isinstance(error, Error):
        raise error
    as_json = _message_in_json(str(error))
    if refusal := refusal_in(duckdb.Error(as_json) if as_json else error):
        raise refusal from None
    if as_json or not was_expanded:
        raise error
    message, heading, candidates = _QUOTED_QUERY.sub("", str(error)).partition("\nCandidate ")
    candidates = _NO_CANDIDATES.sub("", heading + _OUR_CANDIDATES.sub("", candidates))
    raise type(error)(message + candidates) from None


def _message_in_json(text: str) -> str | None:
    """Under `errors_as_json`, DuckDB's message is one field of an object."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(text[text.index("{") :])["exception_message"])
    return None
