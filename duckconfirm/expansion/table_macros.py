"""CONFIRM as table macros, for clients without Python."""

from duckconfirm.counting.sql.strategies import SQL_STRATEGIES
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.planner.choose import choose
from duckconfirm.planner.columns import Column, Kind, Side, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Units
from duckconfirm.planner.strategy import Size
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.macros import Macro
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.layout import wrapped
from duckconfirm.sqlgen.steps import with_steps
from duckconfirm.sqlgen.template import Step, revealed, sql

_SOURCE = Step("duckconfirm_source", None)
# Before DuckDB 2.0, alias() may give a condition's constant value, or only the name of a struct.
_ARE_THE_SAME = (
    "alias(x_column) = alias(y_column) AND hash(x_column) = hash(y_column) "
    "AND NOT regexp_matches(alias(x_column), '^(true$|false$|constant_or_null)')"
)


def confirm_macro() -> Macro:
    x, y = (
        Side(name, (Variable(_column(f"v{var}"), var, may_be_indicator=True),), is_list=False)
        for var, name in enumerate("xy")
    )
    columns = {"v0": "x_column", "v1": "y_column"}
    return Macro(
        "confirm",
        "Do x and y go together? CONFIRM(x, y) over the rows of a table, as a table.",
        {("table_name", *columns.values()): _body(Plan(DUCKDB, _SOURCE, x, y), columns)},
        is_table=True,
    )


def confirm_pairs_macro() -> Macro:
    x, y = (Side(name, (Variable(_column("v0"), 0),), is_list=False) for name in "xy")
    columns = {"unit0": "unit_column", "v0": "event_column"}
    pairs = _body(Plan(DUCKDB, _SOURCE, x, y, Units((_column("unit0"),))), columns)
    # One fixed query cannot list the pairs never seen together only when asked, so 0 is refused.
    refusal = DUCKDB.fail(
        "min_count of confirm_pairs takes a whole number, 1 or more, but was given {}.",
        "coalesce(CAST(min_count AS STRING), 'NULL')",
    )
    least = f"CASE WHEN min_count >= 1 AND min_count % 1 = 0 THEN min_count ELSE {refusal} END"
    return Macro(
        "confirm_pairs",
        "Which events go together? CONFIRM(event, event, per := unit), as a table.",
        {("table_name", *columns.values(), "min_count := 1"): f"{pairs} WHERE n11 >= {least}"},
        is_table=True,
    )


TABLE_MACROS = {"confirm": confirm_macro, "confirm_pairs": confirm_pairs_macro}


def _column(name: str) -> Column:
    return Column(name, name, "", Kind.UNKNOWN)


def _body(plan: Plan, parameters: dict[str, str]) -> str:
    """The plan's query, given the parameter that supplies each of its columns.

    A parameter replaces every column of its name in the body, so none may be named x or value.
    """
    result = Confirm(plan, Formulas(BUILT_IN, DUCKDB), ())
    counts = choose(SQL_STRATEGIES, plan, Size(rows=1), startup=0)[0].count(plan, None)
    for stage in result.stages(None):
        counts = stage.run(counts)
    # The source comes first, or a step would hide a table of the user's with the same name.
    body = sql(
        """
        WITH {source} AS (
          SELECT {names}
          FROM (
            SELECT {columns}
            FROM query_table(table_name)
          )
          WHERE {one_column_each}
        )
        SELECT * FROM (
          {query}
        )
        """,
        source=_SOURCE,
        names=list(parameters),
        columns=[f"{_checked(given)} AS {column}" for column, given in parameters.items()],
        one_column_each=_one_column_each(len(parameters)),
        query=with_steps(result.select(counts), DUCKDB),
    )
    return revealed(wrapped(body.text))


def _checked(parameter: str) -> str:
    """Refuses what would give misleading rows: a quoted name is a constant, and y is not x."""
    text = f"alias({parameter})"
    refusal = DUCKDB.fail("{} is a string, not a column. Leave out the quotes.", text)
    checks = f"WHEN regexp_full_match({text}, '''([^'']|'''')*''') THEN {refusal}"
    if parameter == "y_column":
        refusal = DUCKDB.fail(
            "x and y are the same, so each value would be paired with itself. To find the values "
            "that share a unit, such as a basket, use confirm_pairs(table, unit, event)."
        )
        checks += f" WHEN {_ARE_THE_SAME} THEN {refusal}"
    return f"CASE {checks} ELSE {parameter} END"


def _one_column_each(parameters: int) -> str:
    """COLUMNS(...) as an argument adds columns, which the fixed query would ignore."""
    refusal = DUCKDB.fail(
        "A table macro takes one column for each argument, not several. "
        "Call it once for each, or store the query with CONFIRM as a view."
    )
    too_many = f"len([UNPACK(typeof(COLUMNS(*)))]) > {parameters}"
    return f"CASE WHEN {too_many} THEN {refusal} ELSE true END"
