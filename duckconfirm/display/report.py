"""One HTML file with a query, its charts, its sentences and its table. It loads nothing."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from duckdb import DuckDBPyRelation

from duckconfirm.display import charts
from duckconfirm.display.cells import Cells, held
from duckconfirm.display.findings import Findings, has_ratios
from duckconfirm.display.html_table import html_table
from duckconfirm.display.sentences import sentence
from duckconfirm.display.wording import rows_shown
from duckconfirm.version import VERSION

_SENTENCES, _TABLE_ROWS = 10, 1000
_CAUTION = (
    "These are associations: they do not show what brings what about. "
    "Intervals are for each row alone, at the query's level."
)


def require_libraries() -> None:
    charts.require("altair", "vl_convert")


def report(result: DuckDBPyRelation, query: str) -> str:
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    sections = "\n".join(_sections(held(result)))
    return page.substitute(query=escape(query.strip()), sections=sections, version=VERSION)


def _sections(result: DuckDBPyRelation) -> Iterator[str]:
    if has_ratios(result) and len(result):
        findings = Findings.of(result)
        yield "<h2>Charts</h2>"
        yield from (f"<figure>{svg}</figure>" for svg in _pictures(findings))
        rows = findings.first(_SENTENCES)
        items = (f"<li>{escape(sentence(row, findings.is_adjusted))}</li>" for row in rows)
        yield "<h2>In words</h2>"
        yield _note(f"{rows_shown(len(rows), findings.total)} {_CAUTION}")
        yield f"<ol>{''.join(items)}</ol>"
    cells = Cells.of(result, _TABLE_ROWS)
    yield "<h2>Table</h2>"
    yield _note(rows_shown(cells.shown, cells.total))
    yield html_table(cells)


def _pictures(findings: Findings) -> Iterator[str]:
    from vl_convert import vegalite_to_svg

    for kind in charts.suitable_kinds(findings):
        yield vegalite_to_svg(charts.draw(findings, kind).to_dict())


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'
