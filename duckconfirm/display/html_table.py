"""A result as an HTML table, for the report and for notebooks."""

from html import escape

from duckconfirm.display.brief import Brief
from duckconfirm.display.cells import Cells, Column


def html_tables(cells: Cells, brief: Brief | None) -> str:
    """The brief table if there is one, with the whole one a click away."""
    if brief is None:
        return _table(cells)
    whole = f"<details><summary>Every column</summary>{_table(cells)}</details>"
    return _table(brief.cells, brief.heading) + whole


def _table(cells: Cells, caption: str = "") -> str:
    def cell(tag: str, text: str, column: Column) -> str:
        # Inline, since a notebook has no style sheet of ours. `pre` shows a label's outer spaces.
        style = f"text-align:{'right' if column.is_numeric else 'left'};white-space:pre"
        return f'<{tag} style="{style}">{escape(text)}</{tag}>'

    header = "".join(cell("th", column.name, column) for column in cells.columns)
    rows = (
        "".join(cell("td", *pair) for pair in zip(row, cells.columns, strict=True))
        for row in cells.rows()
    )
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    # The classes keep a notebook from reading the text between two dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">\n'
        + (
            f'<caption style="text-align:left;caption-side:top">{escape(caption)}</caption>'
            * bool(caption)
        )
        + f"<thead><tr>{header}</tr></thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    )
