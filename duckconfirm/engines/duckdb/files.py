"""Says why a query could not use a CSV file. DuckDB alone reads the file; nothing is guessed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import duckdb

from duckconfirm.errors import Error, suggest
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span, folded, key_at, spans_within

_CSV_NAME = re.compile(r"\.(csv|tsv)(\.gz|\.zst)?['\"]$", re.IGNORECASE)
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
_DELIMITERS = {",": "','", ";": "';'", "\t": r"'\t'", "|": "'|'"}
_MOST_NAMES_SHOWN = 12


def explain_file(
    error: duckdb.Error, statement: Statement, columns_of: Callable[[str], Sequence[str]]
) -> Error | None:
    """A better error, if this one comes from how a CSV file was read."""
    message = str(error)
    for symptom, remedy in _UNREADABLE.items():
        if symptom in message and "CSV" in message:
            return Error(f"{remedy}\nDuckDB said: {_gist(message)}")
    missing = _MISSING_COLUMN.search(message)
    if missing is None or not isinstance(error, duckdb.BinderException):
        return None
    headers = {}
    for file in _csv_files(statement):
        with suppress(duckdb.Error):
            headers[statement.typed(file)] = columns_of(f"SELECT * FROM {statement.text(file)}")
    names = {folded(name) for header in headers.values() for name in header}
    if not headers or folded(missing[1]) in names:
        return None
    reports = (_header_report(file, header, missing[1]) for file, header in headers.items())
    return Error("\n".join([f"There is no column {missing[1]!r}.", *reports]))


def _csv_files(statement: Statement) -> Iterator[Span]:
    for span in spans_within(statement.nodes):
        for position, node in enumerate(span):
            is_table = key_at(span, position - 1) in ("FROM", "JOIN")
            if node.name in ("read_csv", "read_csv_auto") and key_at(span, position + 1) == "(":
                call = span[position : position + 2]
                if "/dev/" not in statement.typed(call):  # a pipe cannot be read again
                    yield call
            elif is_table and _CSV_NAME.search(statement.typed([node])):
                yield [node]


def _header_report(file: str, header: Sequence[str], missing: str) -> str:
    shown = ", ".join(map(repr, header[:_MOST_NAMES_SHOWN]))
    if len(header) > _MOST_NAMES_SHOWN:
        shown += f" and {len(header) - _MOST_NAMES_SHOWN:,} more"
    return f"The header of {file} was read as {shown}.{_remedy(header, missing)}"


def _remedy(header: Sequence[str], missing: str) -> str:
    if header[0].lower().startswith("sep="):
        return " That is a spreadsheet's note of the delimiter. Use read_csv(..., skip = 1)."
    for delimiter, option in _DELIMITERS.items():
        if any(folded(missing) in folded(name).split(delimiter) for name in header):
            return (
                " Its columns were not split, as happens when a line, such as a footer, has "
                f"another number of fields. Use read_csv(..., delim = {option}, "
                "ignore_errors = true), which leaves such lines out."
            )
    return suggest(missing, header) or (
        " If that is a title, use read_csv(..., skip = N) to pass over the N lines above the "
        "real header. If the file has no header, use header = false, names = [...]."
    )


def _gist(message: str) -> str:
    """The lines that name the file and the fault, without the list of settings that follows."""
    wanted = ("Invalid Input", "Invalid unicode", "It was not possible", "file = ")
    return " ".join(
        line for line in map(str.strip, message.splitlines()) if line.startswith(wanted)
    )
