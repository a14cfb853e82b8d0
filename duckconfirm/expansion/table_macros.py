"""CONFIRM as table macros, for clients without Python."""

from duckconfirm.counting.plan import Column, Kind, Plan, Side, Variable
from duckconfirm.counting.steps import Steps
from duckconfirm.dialects import DUCKDB
from duckconfirm.expansion.results import Confirm
from duckconfirm.expansion.spread import final_select
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.macros import Macro

_SOURCE = "duckconfirm_source"


def confirm_macro() -> Macro:
    x, y = (
        Side(name, (Variable(_column(f"v{var}"), var, may_be_indicator=True),), is_list=False)
        for var, name in enumerate("xy")
    )
    return _macro(
        "confirm",
        "Do x and y go together? CONFIRM(x, y) over the rows of a table, as a table.",
        Plan(DUCKDB, _SOURCE, x, y),
        {"v0": "x", "v1": "y"},
    )


def confirm_pairs_macro() -> Macro:
    x, y = (Side(name, (Variable(_column("v0"), 0),), is_list=False) for name in "xy")
    return _macro(
        "confirm_pairs",
        "Which events go together? CONFIRM(event, event, per := unit), as a table.",
        Plan(DUCKDB, _SOURCE, x, y, unit=(_column("unit0"),)),
        {"unit0": "unit", "v0": "event"},
    )


TABLE_MACROS = {"confirm": confirm_macro, "confirm_pairs": confirm_pairs_macro}


def _column(name: str) -> Column:
    return Column(name, name, "", Kind.UNKNOWN)


def _macro(name: str, description: str, plan: Plan, arguments: dict[str, str]) -> Macro:
    steps, result = Steps(DUCKDB), Confirm(plan, Formulas(BUILT_IN, DUCKDB), ())
    query = steps.query(final_select(steps, result.count(steps), result, []))
    # A parameter replaces every column of its name in the body, so ours have unusual names.
    parameters = {column: f"{word}_column" for column, word in arguments.items()}
    columns = ", ".join(
        f"{_not_a_string(parameter)} AS {column}" for column, parameter in parameters.items()
    )
    source = f"SELECT {columns} FROM query_table(table_name)"
    body = f"WITH {_SOURCE} AS ({source})\nSELECT * FROM (\n{query}\n)"
    return Macro(name, description, {("table_name", *parameters.values()): body}, is_table=True)


def _not_a_string(parameter: str) -> str:
    """A quoted name would be a constant, and give an empty result instead of an error."""
    refusal = DUCKDB.fail(
        "{} is a string, not a column. Leave out the quotes.", f"alias({parameter})"
    )
    is_string = f"regexp_full_match(alias({parameter}), '''([^'']|'''')*''')"
    return f"CASE WHEN {is_string} THEN {refusal} ELSE {parameter} END"
