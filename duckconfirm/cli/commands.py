"""One function for each command. Its docstring is its help."""

import shutil
import textwrap
from pathlib import Path

from duckconfirm.cli import inputs, lookalikes, signals
from duckconfirm.cli.destination import Destination
from duckconfirm.cli.progress import progress_bar
from duckconfirm.cli.script import Script
from duckconfirm.cli.terminal import show, tell
from duckconfirm.display.cells import gives_no_table, is_count_of_written
from duckconfirm.engines.duckdb import install as installing
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.errors import Error
from duckconfirm.measures.catalogue import BUILT_IN, FAMILIES

# A table name must never find one of our own Python variables.
_NO_VARIABLES = Caller({}, {})


def query(sql: str, db: Path | None, format_name: str | None, output: Path | None) -> None:
    """Run SQL, and print or save the rows of its last statement."""
    script, destination = Script.read(sql), Destination.of(format_name, output)
    with script.connect(db) as con, destination.draft() as draft:
        guard = inputs.Guard(output, script, con)
        guard.check()
        if destination.format == "html":
            con.tell_screened()
        with progress_bar(con), signals.stoppable(con.native, draft.parent):
            result = con.sql_for(_NO_VARIABLES, script.text)
            if gives_no_table(result):
                if output:
                    raise Error(f"The last statement gives no rows to write to {output}.")
                return
            if not (output or format_name) and is_count_of_written(result, script.text):
                return
            guard.check()  # now, and not only after a long query
            result, warning = lookalikes.find(result)
            destination.write(result, script.text, draft)
        guard.check()
        destination.deliver(draft)
    if warning:
        tell(warning)


def expand(sql: str, db: Path | None, dialect: str) -> None:
    """Print a query as plain SQL that needs nothing of duckconfirm."""
    script = Script.read(sql)
    if dialect == "spark":
        from duckconfirm import spark

        show(spark.expand(script.text, database=db))
        return
    with script.connect(db, only_to_read=True) as con:
        show(con.expand_for(_NO_VARIABLES, script.text))


def install(file: Path) -> None:
    """Store the functions in a database file, for BI tools and other clients."""
    installation = installing.install(file)
    show(f"Stored {len(installation.stored)} functions in {file}.")
    if installation.skipped:
        tell(f"Skipped, as you have macros of these names: {', '.join(installation.skipped)}.")
    if installation.outdated_views:
        tell(
            "These hold the adjust_activity of version 0.1.0, whose ratios are too low. "
            f"Create them again: {', '.join(installation.outdated_views)}."
        )


def uninstall(file: Path) -> None:
    """Remove the stored functions from a database file."""
    show(f"Removed {len(installing.uninstall(file))} functions from {file}.")


def measures(name: str | None) -> None:
    """List the measures, or describe one."""
    if name:
        from duckconfirm.render.reference import entry

        show(entry(BUILT_IN[name]))
        return
    indent = 4 + max(len(measure.name) for measure in BUILT_IN)
    width = max(shutil.get_terminal_size().columns, 2 * indent)
    for family in FAMILIES:
        print(family.title)
        for measure in family.measures:
            line = f"  {measure.name}".ljust(indent) + measure.question
            print(textwrap.fill(line, width, subsequent_indent=" " * indent))
        print()
    print("`duckconfirm measures NAME` gives a measure's formula, range and source.")
