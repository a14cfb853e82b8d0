"""A result as a file. DuckDB itself writes the formats that can be large."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from duckdb import DuckDBPyRelation

from duckconfirm.display import table
from duckconfirm.display.brief import Brief
from duckconfirm.display.brief_text import brief_lines, wrap
from duckconfirm.display.cells import Cells, held, is_numeric
from duckconfirm.display.printable import printable
from duckconfirm.display.wording import rows_shown
from duckconfirm.sqlgen.dialects import DUCKDB

_SCREEN_ROWS = 100
# A spreadsheet runs a cell that starts like this, unless it is just a negative number.
_FORMULA = r"^[\t\r]|^\s*[-=+@]"
_NEGATIVE_NUMBER = r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?"
# Either branch goes back in quotes: a string is unchanged, and a bare word becomes a string.
_STRING_OR_NON_FINITE = r'"((?:[^"\\]|\\.)*)"|(-?Infinity|NaN)'
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def write_csv(result: DuckDBPyRelation, file: Path) -> None:
    """With an apostrophe before each text that a spreadsheet would take for a formula."""
    columns = []
    for position, (name, type_) in enumerate(zip(result.columns, result.types, strict=True), 1):
        value = f"#{position}" if is_numeric(type_) else _as_spreadsheet_text(f"#{position}")
        is_formula = re.search(_FORMULA, name) and not re.fullmatch(_NEGATIVE_NUMBER, name)
        header = f"'{name}" if is_formula else name
        columns.append(f"{value} AS {DUCKDB.identifier(header)}")
    result.project(", ".join(columns)).write_csv(str(file), header=True)


def _as_spreadsheet_text(column: str) -> str:
    text = f"CAST({column} AS VARCHAR)"
    # No formula starts after "@" in ASCII, and that test is far cheaper than the pattern.
    return (
        f"CASE WHEN ascii({text}) <= ascii('@') AND regexp_matches({text}, '{_FORMULA}') "
        f"AND NOT regexp_full_match({text}, '{_NEGATIVE_NUMBER}') "
        f"THEN '''' || {text} ELSE {text} END"
    )


def write_parquet(result: DuckDBPyRelation, file: Path) -> None:
    result.write_parquet(str(file))


def write_json(result: DuckDBPyRelation, file: Path) -> None:
    """An array with one object a line. JSON has no infinite number, so that becomes a string."""
    objects = result.project("CAST(to_json(struct_pack(*COLUMNS(*))) AS VARCHAR) AS object")
    valid = (
        "CASE WHEN contains(object, 'Infinity') OR contains(object, 'NaN') "
        rf"""THEN regexp_replace(object, '{_STRING_OR_NON_FINITE}', '"\1\2"', 'g') """
        "ELSE object END"
    )
    # Unquoted CSV of one column is plain lines, and its header opens the array.
    objects.project(f"""{valid} || ',' AS "[" """).write_csv(
        str(file), header=True, quotechar="", escapechar=""
    )
    with file.open("r+b") as data:
        data.seek(-2, os.SEEK_END)
        if data.read(1) == b",":
            data.seek(-1, os.SEEK_CUR)
        data.write(b"\n]\n")


def write_table(result: DuckDBPyRelation, file: Path, screen: int | None = None) -> None:
    _write_lines(_table_lines(result, screen), file)


def _table_lines(result: DuckDBPyRelation, screen: int | None) -> Iterator[str]:
    if result.columns == ["explain_key", "explain_value"]:  # a plan is already laid out
        for _, plan in result.fetchall():
            yield from map(printable, plan.rstrip().split("\n"))
        return
    result = held(result)
    brief = Brief.of(result, _SCREEN_ROWS) if screen else None
    if screen and brief and (lines := brief_lines(brief, screen)):
        yield from lines
        count = rows_shown(brief.cells.shown, brief.total)
        yield from wrap(f"{count} For the whole result, add -o FILE or | less -S.", screen)
        return
    cells = Cells.of(result, _SCREEN_ROWS if screen else None)
    yield from table.lines(cells, screen)
    if cells.shown < cells.total:
        yield f"\n{rows_shown(cells.shown, cells.total)} For all, use -o FILE or a pipe."


def write_markdown(result: DuckDBPyRelation, file: Path) -> None:
    _write_lines(_markdown_lines(Cells.of(result)), file)


def _markdown_lines(cells: Cells) -> Iterator[str]:
    def line(texts: Iterable[str]) -> str:
        escaped = (_MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text)) for text in texts)
        return f"| {' | '.join(escaped)} |"

    yield line(column.name for column in cells.columns)
    yield line("--:" if column.is_numeric else "---" for column in cells.columns)
    yield from map(line, cells.rows())


def _write_lines(lines: Iterable[str], file: Path) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as text:
        text.writelines(f"{line}\n" for line in lines)


WRITERS: dict[str, Callable[[DuckDBPyRelation, Path], None]] = {
    "table": write_table,
    "csv": write_csv,
    "parquet": write_parquet,
    "json": write_json,
    "markdown": write_markdown,
}
