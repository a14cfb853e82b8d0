"""The `%%confirm` cell magic, for Jupyter and IPython."""

# Much of IPython has no type annotations.
# mypy: disable-error-code="no-untyped-call, untyped-decorator"

from typing import Any

import duckdb
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

from duckconfirm.display.brief import Brief
from duckconfirm.display.brief_text import brief_lines
from duckconfirm.display.cells import Cells, gives_no_table, held, is_count_of_written
from duckconfirm.display.html_table import html_tables
from duckconfirm.display.table import lines
from duckconfirm.display.wording import rows_shown
from duckconfirm.engines.duckdb.api import default_connection, wrap
from duckconfirm.engines.duckdb.connection import Connection
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.errors import refusal_in

_ROWS, _TEXT_WIDTH = 20, 80


@magics_class
class ConfirmMagics(Magics):
    @magic_arguments()
    @argument("name", nargs="?", help="a variable to assign the result to, as a DuckDB relation")
    @argument("-c", "--connection", help="a variable that holds the connection to use")
    @no_var_expand
    @cell_magic
    def confirm(self, line: str, cell: str) -> None:
        """Run the cell as SQL. The notebook's DataFrames can be read as tables."""
        arguments = parse_argstring(self.confirm, line)
        if arguments.name and not arguments.name.isidentifier():
            raise UsageError(f"{arguments.name!r} cannot name a variable. SQL starts on line 2.")
        assert self.shell is not None
        variables = self.shell.user_ns
        con = _connection(arguments.connection, variables)
        try:
            result = con.sql_for(Caller(variables, {}), cell)
            if not (gives_no_table(result) or is_count_of_written(result, cell)):
                result = held(result)  # so that using it later does not run the query again
                _show(result)
        except duckdb.Error as error:
            raise UsageError(str(refusal_in(error) or error)) from None  # shown with no traceback
        if arguments.name:
            variables[arguments.name] = result


def _connection(name: str | None, variables: dict[str, Any]) -> Connection:
    if name is None:
        return default_connection()
    if not isinstance(variables.get(name), duckdb.DuckDBPyConnection):
        raise UsageError(f"{name} is not a connection. Make one with duckconfirm.connect(...).")
    return wrap(variables[name])


def _show(result: duckdb.DuckDBPyRelation) -> None:
    """With every column, where DuckDB's own display would leave out the middle ones."""
    cells, brief = Cells.of(result, _ROWS), Brief.of(result, _ROWS)
    count = rows_shown(cells.shown, cells.total)
    if brief and (text := brief_lines(brief, _TEXT_WIDTH)):
        text.append(f"{count} For every column, write FROM (SELECT ...).")
    else:
        text = [*lines(cells, _TEXT_WIDTH), "", count]
    html = f"{html_tables(cells, brief)}<p>{count}</p>"
    display({"text/plain": "\n".join(text), "text/html": html}, raw=True)
