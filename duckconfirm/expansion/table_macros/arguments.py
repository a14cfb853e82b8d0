"""A table macro's arguments as the columns of its source, checked as far as their types allow."""

from collections.abc import Mapping

from duckconfirm.expansion.table_macros.queries import BY, SOURCE, STRATUM, X, Y
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.template import Sql, joined, sql, verbatim

_NAN_AMONG_OTHERS = r"[ (\[]-?nan[,)\]}]"
_PAIRED_WITH_ITSELF = {
    "y_column": "x and y are the same, so each value would be paired with itself. To find the "
    "values that share a unit, such as a basket, use confirm_pairs(table, unit, event).",
    "y": "`y` is the event column itself. Leave `y` out.",
}


def source(parameters: Mapping[str, str]) -> Sql:
    """A WITH clause for the source, given the parameter that supplies each of its columns.

    It comes first, or a step would hide a table of the user's with the same name.
    """
    return sql(
        """
        WITH {source} AS (
          SELECT {cleaned}
          FROM (
            SELECT {given}
            FROM query_table(table_name)
          )
          WHERE CASE
            {refusals}
            ELSE true
          END
        )
        """,
        source=SOURCE,
        cleaned=[f"{_without_nan(column)} AS {column}" for column in parameters],
        given=[f"{_checked(column, parameters)} AS {column}" for column in parameters],
        refusals=joined(
            "\n", (f"WHEN {when} THEN {DUCKDB.fail(why)}" for when, why in _refusals(parameters))
        ),
    )


def _checked(column: str, parameters: Mapping[str, str]) -> str:
    """Refuses what would give misleading rows: a quoted name is a constant, and y is not x."""
    parameter = parameters[column]
    text = f"alias({parameter})"
    refusal = DUCKDB.fail("{} is a string, not a column. Leave out the quotes.", text)
    string = "'([^']|'')*'"
    if column in (BY, STRATUM):  # alone, or as the start of a row or a list
        string = rf"((main\.)?.?(row.?|list_value)\()?{string}([,)].*)?"
    checks = {f"regexp_full_match({text}, {_pattern(string)})": refusal}
    if column == Y:
        checks[_are_the_same(parameters[X], parameter)] = DUCKDB.fail(
            _PAIRED_WITH_ITSELF[parameter]
        )
    if column == STRATUM:
        own = (_are_the_same(parameters[side], parameter) for side in (X, Y) if side in parameters)
        checks[" OR ".join(own)] = DUCKDB.fail(
            "`adjust` holds only x or y itself. Adjust for other columns."
        )
    cases = " ".join(f"WHEN {when} THEN {then}" for when, then in checks.items())
    return f"CASE {cases} ELSE {parameter} END"


def _pattern(expression: str) -> str:
    return verbatim(DUCKDB.text(expression))


def _are_the_same(a: str, b: str) -> str:
    """Before DuckDB 2.0, alias() may give a condition's constant value, or a struct's name."""
    return (
        f"alias({a}) = alias({b}) AND hash({a}) = hash({b}) "
        f"AND NOT regexp_matches(alias({a}), '^(true$|false$|constant_or_null)')"
    )


def _without_nan(column: str) -> str:
    is_nan = f"typeof({column}) IN ('FLOAT', 'DOUBLE') AND isnan(TRY_CAST({column} AS DOUBLE))"
    return f"CASE WHEN {is_nan} THEN NULL ELSE {column} END"


def _refusals(parameters: Mapping[str, str]) -> list[tuple[str, str]]:
    events = [column for column in (X, Y) if column in parameters]
    found = [
        (
            # COLUMNS(...) as an argument adds columns, which the fixed query would ignore.
            f"len([UNPACK(typeof(COLUMNS(*)))]) > {len(parameters)}",
            "A table macro takes one column for each argument, not several. "
            "Call it once for each, or store the query with CONFIRM as a view.",
        ),
        (
            " OR ".join(f"ends_with(typeof({column}), ']')" for column in events),
            "A table macro cannot take its events from a list. Unnest the list in a CTE and "
            "use confirm_pairs, or store the query with CONFIRM as a view.",
        ),
    ]
    if composites := [column for column in (BY, STRATUM) if column in parameters]:
        holds_nan = (
            f"regexp_matches(typeof({column}), '(FLOAT|DOUBLE).') "
            f"AND regexp_matches(CAST({column} AS STRING), {_pattern(_NAN_AMONG_OTHERS)})"
            for column in composites
        )
        found.append(
            (
                " OR ".join(holds_nan),
                "One of several columns in `by` or `adjust` holds NaN. To take it as unknown, "
                "write nullif(column, 'NaN').",
            )
        )
    return found
