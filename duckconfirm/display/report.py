"""One HTML file with what a query found: a summary, charts, sentences and the table."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from duckdb import DuckDBPyRelation

from duckconfirm.display.brief import Brief
from duckconfirm.display.cells import Cells, held
from duckconfirm.display.charts.choice import draw, kinds_to_report, require
from duckconfirm.display.findings import Findings, has_findings
from duckconfirm.display.html_table import html_tables
from duckconfirm.display.printable import printable
from duckconfirm.display.sentences import Sentences
from duckconfirm.display.summary import summary
from duckconfirm.display.wording import rows_shown
from duckconfirm.version import VERSION

_SENTENCES, _TABLE_ROWS = 10, 1000
_CAUTION = "These are associations: they do not show what brings what about."


def require_libraries() -> None:
    require("altair", "vl_convert")


def report(
    result: DuckDBPyRelation, query: str, *, x: str | None = None, y: str | None = None
) -> str:
    """The page, which loads nothing. `x` and `y` name the columns, if the result cannot."""
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    result = held(result)
    is_readable = has_findings(result) and len(result)
    cells = Cells.of(result, _TABLE_ROWS)
    return page.substitute(
        findings="\n".join(_sections(Findings.of(result, x, y))) if is_readable else "",
        query=escape(query.strip()),
        count=rows_shown(cells.shown, cells.total),
        table=html_tables(cells, Brief.of(result, _TABLE_ROWS)),
        version=VERSION,
    )


def _sections(findings: Findings) -> Iterator[str]:
    from vl_convert import vegalite_to_svg

    yield '<section id="summary"><h2>What was found</h2>'
    yield from (f"<p>{_text(paragraph)}</p>" for paragraph in summary(findings))
    yield f'<p class="note">{_CAUTION}</p></section>'
    yield "<h2>Charts</h2>"
    for kind in kinds_to_report(findings):
        yield f"<figure>{vegalite_to_svg(draw(findings, kind).to_dict())}</figure>"
    if findings.total > 1:  # or else the summary has said it
        rows = findings.first(_SENTENCES)
        items = (f"<li>{_text(Sentences(row, findings).whole())}</li>" for row in rows)
        yield "<h2>In words</h2>"
        yield f'<p class="note">{rows_shown(len(rows), findings.total)}</p>'
        yield f"<ol>{''.join(items)}</ol>"


def _text(words: str) -> str:
    return escape(printable(words))
