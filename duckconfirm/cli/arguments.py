"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path

from duckconfirm.cli import commands
from duckconfirm.version import VERSION

_ABOUT = "Which events go with which, how strongly, and could something else explain it?"
_QUERY_EXAMPLES = """\
examples:
  duckconfirm query "SELECT CONFIRM(plan, churned) FROM 'customers.csv'"
  duckconfirm query pairs.sql --db shop.duckdb -o report.html
  duckconfirm query - --format json < pairs.sql"""


def parser() -> argparse.ArgumentParser:
    """Parses to `command`, a function, and that function's arguments."""
    program = argparse.ArgumentParser(prog="duckconfirm", description=_ABOUT)
    program.add_argument("--version", action="version", version=f"duckconfirm {VERSION}")
    program.set_defaults(command=program.print_help)
    subparsers = program.add_subparsers(title="commands", metavar="COMMAND")

    def add(command: Callable[..., None], examples: str | None = None) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(
            command.__name__,
            help=command.__doc__,
            description=command.__doc__,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(command=command)
        return subparser

    query, expand = add(commands.query, _QUERY_EXAMPLES), add(commands.expand)
    for each in (query, expand):
        each.add_argument(
            "sql", metavar="SQL", help="the SQL, a .sql file, or - for standard input"
        )
        each.add_argument("--db", metavar="FILE", type=Path, help="a DuckDB database to query")
    query.add_argument(
        "--format",
        dest="format_name",
        choices=("table", "csv", "json", "markdown"),
        help="default: table, or what the ending of -o says",
    )
    query.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="write a .csv, .parquet, .json, .md or .html file",
    )
    expand.add_argument(
        "--dialect", choices=("duckdb", "spark"), default="duckdb", help="default: duckdb"
    )
    for each in (add(commands.install), add(commands.uninstall)):
        each.add_argument("file", metavar="FILE", type=Path, help="a DuckDB database")
    add(commands.measures).add_argument("name", metavar="NAME", nargs="?", help="such as rr")
    return program
