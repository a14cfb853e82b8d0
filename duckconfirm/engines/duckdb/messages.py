"""DuckDB's errors about an expansion, retold in terms of what the user wrote."""

import re
from typing import NoReturn

import duckdb

from duckconfirm.errors import Error, refusal_in

_QUOTED_QUERY = re.compile(r"\s*\nLINE \d+: .*", re.DOTALL)
_OUR_CANDIDATES = re.compile(r'(, )?"duckconfirm_[\w.]+"(?(1)|(, )?)')
_NO_CANDIDATES = re.compile(r"\nCandidate \w+: *$", re.MULTILINE)


def reraise(error: duckdb.Error, *, was_expanded: bool) -> NoReturn:
    if isinstance(error, Error):
        raise error
    if refusal := refusal_in(error):
        raise refusal from None
    if not was_expanded:
        raise error
    message, heading, candidates = _QUOTED_QUERY.sub("", str(error)).partition("\nCandidate ")
    candidates = _NO_CANDIDATES.sub("", heading + _OUR_CANDIDATES.sub("", candidates))
    raise type(error)(message + candidates) from None
