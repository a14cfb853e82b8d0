"""Runs or expands Spark SQL that holds our functions."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import duckdb

from duckconfirm.binder.parameters import by_name
from duckconfirm.engines.spark.stand_in import StandIn
from duckconfirm.errors import Error
from duckconfirm.expansion.statements import expand_statement
from duckconfirm.measures.catalogue import BUILT_IN, Catalogue
from duckconfirm.render.user_measures import user_measure
from duckconfirm.sqlgen.dialects import SPARK
from duckconfirm.syntax.request import SPREADING_FUNCTIONS
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Unreadable


def sql(
    spark: Any,
    query: str,
    args: Mapping[str, Any] | Sequence[Any] | None = None,
    measures: Mapping[str, str | Callable[..., Any]] | None = None,
) -> Any:
    """The query as a Spark DataFrame, computed wholly on the cluster.

    `args` are the values of `?` or `:name` markers, as for `spark.sql`. `measures` are the
    caller's own, by name, each as for `Connection.add_measure`.
    """
    from duckconfirm.engines.spark.session import Session
    from duckconfirm.engines.spark.strategies import STRATEGIES

    catalogue = BUILT_IN
    for name, definition in (measures or {}).items():
        catalogue = catalogue.plus(user_measure(name, definition, "", catalogue))
    try:
        (statement,) = Statement.all_in(query, SPARK)
    except Unreadable, ValueError:
        return spark.sql(query, args)  # for Spark to say what is wrong
    ours = {name for name in _ours(statement, catalogue) if not spark.catalog.functionExists(name)}
    if not ours:
        return spark.sql(query, args)
    if not isinstance(args, Mapping):
        numbered = by_name(statement, args, may_be_missing=False)
        args = {SPARK.parameter.format(name).lstrip(":"): value for name, value in numbered.items()}
    session = Session(
        catalogue,
        statement.runs_now,
        spark=spark,
        strategies=STRATEGIES,
        parameters=args,
        has_python=not statement.is_stored or statement.is_temporary,
    )
    statement.number_parameters()
    expand_statement(statement, session, ours)
    return session.frame(statement.sql)


def expand(query: str, database: str | os.PathLike[str] | None = None) -> str:
    """The query as plain Spark SQL.

    Column types are read by DuckDB: from Parquet files that the query names, or from tables of
    the same names in `database`.
    """
    with duckdb.connect(os.fspath(database or ":memory:"), read_only=database is not None) as duck:
        statements = Statement.all_in(query, SPARK)
        for statement in statements:
            try:
                expand_statement(
                    statement, StandIn(BUILT_IN, False, duck=duck), _ours(statement, BUILT_IN)
                )
            except (duckdb.CatalogException, duckdb.BinderException, duckdb.IOException) as error:
                raise Error(
                    f"{str(error).splitlines()[0]} Expansion must read the source's columns: name "
                    "a "
                    "Parquet source as parquet.`path`, or give a DuckDB file with the same tables."
                ) from None
    return "".join(statement.sql for statement in statements) or query


def _ours(statement: Statement, catalogue: Catalogue) -> set[str]:
    return {
        n for n in statement.names_called if n in catalogue.functions or n in SPREADING_FUNCTIONS
    }
