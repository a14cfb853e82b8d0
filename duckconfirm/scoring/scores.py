"""Measures as SQL steps over counts."""

from collections.abc import Collection, Iterable, Sequence

from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.render.formulas import Formulas
from duckconfirm.sqlgen.template import Step, joined, step


def column_of(name: str, formulas: Formulas) -> str:
    """A user's measure may be named like a keyword."""
    return name if name in BUILT_IN.definitions else formulas.dialect.identifier(name)


def formula_of(name: str, formulas: Formulas) -> str:
    """Over a step that has a column for each name that it reads."""
    template = formulas.template(name)
    defined = (read for read in template.names if read in formulas.catalogue.definitions)
    return template.fill({read: column_of(read, formulas) for read in defined})


def as_doubles(
    name: str,
    table: Step,
    formulas: Formulas,
    needed: Iterable[str],
    counts: Iterable[str],
    carried: Iterable[str],
) -> Step:
    """The carried columns, the counts as DOUBLE, and the constants that the needed names read."""
    read = {read for each in needed for read in formulas.template(each).names}
    return step(
        name,
        """
        SELECT {carried}, {counts}, {constants}
        FROM {table}
        """,
        carried=carried,
        counts=[f"CAST({count} AS DOUBLE) AS {count}" for count in counts],
        constants=[f"{value} AS {c}" for c, value in formulas.constants.items() if c in read],
        table=table,
    )


def with_columns(name: str, table: Step, columns: Sequence[str]) -> Step:
    template = """
        SELECT *,
          {columns}
        FROM {table}
    """
    return step(name, template, columns=joined(",\n", columns), table=table)


def scores(
    table: Step,
    formulas: Formulas,
    wanted: Sequence[str],
    counts: Sequence[str],
    carried: Collection[str],
    prefix: str = "",
) -> Step:
    """A step with the carried columns, the counts as DOUBLE, and a column for each wanted name.

    Each layer of formulas is a step, named for the first that it adds, a wanted one if it can be.
    """
    layers = formulas.layers(wanted, {*counts, *carried})
    needed = [name for layer in layers for name in layer]
    table = as_doubles(f"{table.name}_as_doubles", table, formulas, needed, counts, carried)
    for layer in layers:
        title = next((name for name in layer if name in wanted), layer[0])
        columns = [f"{formula_of(name, formulas)} AS {column_of(name, formulas)}" for name in layer]
        table = with_columns(f"{prefix}with_{title}", table, columns)
    return table
