"""DuckDB's errors about an expansion, retold in terms of what the user wrote."""

import re
from typing import NoReturn

import duckdb

from duckconfirm.errors import Error, refusal_in

_UNDECODABLE = (
    "The file is not UTF-8. Save it as UTF-8, or name its encoding: read_csv('file.csv', "
    "encoding = 'utf-16'), or encoding = 'latin-1' for a Western European Windows file."
)


def reraise(error: duckdb.Error, *, was_expanded: bool) -> NoReturn:
    if isinstance(error, Error):
        raise error
    if refusal := refusal_in(error):
        raise refusal from None
    if not was_expanded:
        raise error
    message = re.sub(r"\s*\nLINE \d+: .*", "", str(error), flags=re.DOTALL)
    if "Invalid unicode" in message:
        message = f"{_UNDECODABLE}\n\n{message}"
    raise type(error)(message) from None
