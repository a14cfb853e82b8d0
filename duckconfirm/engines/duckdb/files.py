"""Says why a query could not use a file. DuckDB alone reads it, and tries any advice first."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import duckdb

from duckconfirm.errors import Error, suggest
from duckconfirm.sqlgen.clauses import commas
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span, folded, key_at, spans_within

_CSV_NAME = re.compile(r"\.(csv|tsv)(\.gz|\.zst)?['\"]?$", re.IGNORECASE)
_MISSING_COLUMN = re.compile(
    r'(?:Referenced column|does not have a column named|Column) "(.+?)"'
    r"(?: not found| in EXCLUDE| was not found|$)",
    re.MULTILINE,
)
_UNREADABLE = {
    "Invalid unicode": (
        "The file is not UTF-8. Save it as UTF-8, or name its encoding: "
        "read_csv(..., encoding = 'latin-1') for a Western European Windows file, "
        "or encoding = 'utf-16' for Excel's Unicode Text."
    ),
    "Error when sniffing file": (
        "DuckDB cannot tell how the file is laid out. If it is UTF-16, as Excel's Unicode Text "
        "is, use read_csv(..., encoding = 'utf-16'). If it mixes Windows and Unix line ends, use "
        "strict_mode = false. Otherwise name its delim and quote."
    ),
}
_RECIPES = "docs/files.md has a query for each layout."
_MOST_SKIPPED = 10
_MOST_NAMES_SHOWN = 12


def is_csv(path: str) -> bool:
    return bool(_CSV_NAME.search(path))


def explain_file(
    error: duckdb.Error, statement: Statement, columns_of: Callable[[str], Sequence[str]]
) -> Error | None:
    """A better error, if this one comes from how a CSV file was read."""
    message = str(error)
    for symptom, remedy in _UNREADABLE.items():
        if symptom in message and "CSV" in message:
            return Error(f"{remedy}\nDuckDB said: {_gist(message)}")
    if "Data type 'interval[" in message:
        return Error(
            "DuckDB cannot read a pandas column of intervals, as pd.cut and pd.qcut make. Convert "
            "it with .astype(str), or leave the numbers as they were and use `bins`."
        )
    missing = _MISSING_COLUMN.search(message)
    if missing is None or not isinstance(error, duckdb.BinderException):
        return None
    files = [_File(file, statement, columns_of) for file in _csv_files(statement)]
    headers = [(file, header) for file in files if (header := file.header())]
    if not headers or any(_has(header, missing[1]) for _, header in headers):
        return None
    reports = (_header_report(file, header, missing[1]) for file, header in headers)
    return Error("\n".join([f"There is no column {missing[1]!r}.", *reports]))


@dataclass(frozen=True)
class _File:
    span: Span  # a path, or a call of read_csv
    statement: Statement
    columns_of: Callable[[str], Sequence[str]]

    def header(self, options: str = "") -> Sequence[str]:
        """As it is read with these options too. Empty if it then cannot be read."""
        is_call = len(self.span) > 1
        # A bare path may have been replaced by now, but a call's parameters must be numbered.
        given = self.statement.text(self._arguments) if is_call else self.statement.typed(self.span)
        with suppress(duckdb.Error):
            return self.columns_of(f"FROM read_csv({commas(given, options)})")
        return []

    @property
    def _arguments(self) -> Span:
        return self.span[1].items if len(self.span) > 1 else self.span

    @property
    def is_empty(self) -> bool:
        path = self._arguments[0].text.strip("'")
        return os.path.isfile(path) and not os.path.getsize(path)


def _has(header: Sequence[str], name: str) -> bool:
    return folded(name) in map(folded, header)


def _csv_files(statement: Statement) -> Iterator[Span]:
    for span in spans_within(statement.nodes):
        for position, node in enumerate(span):
            is_table = key_at(span, position - 1) in ("FROM", "JOIN")
            if node.name in ("read_csv", "read_csv_auto") and key_at(span, position + 1) == "(":
                call = span[position : position + 2]
                if not statement.is_replaced(call):  # as a pipe is, which cannot be read again
                    yield call
            elif is_table and _CSV_NAME.search(statement.typed([node])):
                yield [node]


def _header_report(file: _File, header: Sequence[str], missing: str) -> str:
    name = file.statement.typed(file.span)
    if file.is_empty:
        return f"The file {name} is empty."
    shown = ", ".join(map(repr, header[:_MOST_NAMES_SHOWN]))
    if len(header) > _MOST_NAMES_SHOWN:
        shown += f" and {len(header) - _MOST_NAMES_SHOWN:,} more"
    remedy = _options_that_find(missing, file) or suggest(missing, header)
    return f"The header of {name} was read as {shown}.{remedy or f' {_RECIPES}'}"


def _options_that_find(missing: str, file: _File) -> str:
    """Advice, if the column's name stands on one of the file's first lines."""
    beside = rf"([^\w ]){re.escape(missing)}(?:\1|$)|^{re.escape(missing)}([^\w ])"
    for skip in range(_MOST_SKIPPED + 1):
        reading = f"header = true, skip = {skip}"
        header, advice = file.header(reading), [f"skip = {skip}"] * bool(skip)
        unsplit = [found for name in header if (found := re.search(beside, name, re.IGNORECASE))]
        if unsplit and len(header) == 1 and not _has(header, missing):
            advice.append(f"delim = {DUCKDB.text(unsplit[0][1] or unsplit[0][2])}")
            header = file.header(f"{reading}, {advice[-1]}")
            if not _has(header, missing):
                return f" Its lines do not all have the same number of fields. {_RECIPES}"
        if _has(header, missing):
            return f" Use read_csv(..., {commas(advice) or reading})."
    return ""


def _gist(message: str) -> str:
    """The lines that name the file and the fault, without the list of settings that follows."""
    wanted = ("Invalid Input", "Invalid unicode", "It was not possible", "file = ")
    return " ".join(
        line for line in map(str.strip, message.splitlines()) if line.startswith(wanted)
    )
