"""The table macros' parameter lists, and the query for each.

A macro cannot ask whether an expression was given, but DuckDB picks an overload by the names in the
call. So options that change the plan are required parameters, and no two overloads fit one call.
"""

from collections.abc import Sequence
from dataclasses import replace

from duckconfirm.expansion.table_macros.arguments import source
from duckconfirm.expansion.table_macros.queries import BY, STRATUM, UNIT, WEIGHT, Shape, X, Y, query
from duckconfirm.render.macros import Macro
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.sqlgen.layout import wrapped
from duckconfirm.sqlgen.template import revealed, sql

_COLUMNS = {
    "x_column": X,
    "y_column": Y,
    "unit_column": UNIT,
    "event_column": X,
    "y": Y,
    "weight": WEIGHT,
    '"by"': BY,
    "adjust": STRATUM,
}
_BY, _WEIGHT = '"by" := NULL', "weight := 1"
_ACTIVITY, _MIN_COUNT = "adjust_activity := false", "min_count := 1"
_PADDING = "unused := NULL"  # no two overloads may have the same number of parameters


def confirm_macro() -> Macro:
    options = [("weight", _BY), ('"by"',), ("adjust", _WEIGHT, _BY)]
    return _macro(
        "confirm",
        "Do x and y go together? CONFIRM(x, y) over the rows of a table, as a table.",
        [("table_name", "x_column", "y_column", *more) for more in [(), *options]],
    )


def confirm_pairs_macro() -> Macro:
    options = [
        ("adjust_activity",),
        ('"by"', _ACTIVITY),
        ("adjust", _BY, _ACTIVITY),
        ("y", _BY, _ACTIVITY, _PADDING),
        ("y", "adjust", _BY, _ACTIVITY, _PADDING),
    ]
    macro = _macro(
        "confirm_pairs",
        "Which events go together? CONFIRM(event, event, per := unit), as a table.",
        [("table_name", "unit_column", "event_column", *o, _MIN_COUNT) for o in [(), *options]],
    )
    return replace(macro, tie_breaker="VARCHAR")  # a fourth argument with no name is min_count


def _macro(name: str, description: str, signatures: Sequence[tuple[str, ...]]) -> Macro:
    bodies = {each: _body(each, is_plain=each is signatures[0]) for each in signatures}
    return Macro(name, description, bodies, is_table=True)


def _body(signature: Sequence[str], *, is_plain: bool) -> str:
    """A parameter replaces every column of its name in the body, but not in a text for query().

    Text is also not parsed until it is called for, which keeps the macro quick to create.
    """
    names = [parameter.split()[0] for parameter in signature]
    parameters = {_COLUMNS[name]: name for name in names if name in _COLUMNS}
    columns = frozenset(parameters)
    if is_plain:
        rows = sql("(\n  {query}\n)", query=wrapped(query(Shape(columns)).text)).text
    elif "adjust_activity" in names:
        refusal = DUCKDB.fail("`adjust_activity` takes true or false.")
        cases = (
            f"WHEN '{str(on).lower()}' THEN {_text(Shape(columns, on))}" for on in (False, True)
        )
        rows = f"query(CASE CAST(adjust_activity AS STRING) {' '.join(cases)} ELSE {refusal} END)"
    else:
        rows = f"query({_text(Shape(columns))})"
    kept = f" WHERE n11 >= {_min_count()}" if "min_count" in names else ""
    return revealed(
        f"(\n{wrapped(source(parameters).text)}\nSELECT * FROM {rows}{wrapped(kept)}\n)"
    )


def _text(shape: Shape) -> str:
    return "'{}'".format(revealed(query(shape).text).replace("'", "''"))


def _min_count() -> str:
    """One fixed query cannot list the pairs never seen together only when asked: 0 is refused."""
    refusal = DUCKDB.fail(
        "min_count of confirm_pairs takes a whole number, 1 or more, but was given {}.",
        "coalesce(CAST(min_count AS STRING), 'NULL')",
    )
    return f"CASE WHEN min_count >= 1 AND min_count % 1 = 0 THEN min_count ELSE {refusal} END"
