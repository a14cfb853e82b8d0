"""Decides what each column is: a condition, labels, a quantity, a time or a list.

It then rewrites the source so that the type says so. Whatever comes later sees only clean columns,
however the data was typed or laid out.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from duckconfirm.binder.survey import Survey
from duckconfirm.binder.text_forms import Text, is_one_of, odd_values, tidied, what_text_holds
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind
from duckconfirm.sqlgen.clauses import all_of, commas, literal
from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Step, sql

ROW_AS_UNIT = "row_unit"
_TYPES = {
    Text.CONDITION: ("BOOLEAN", Kind.CONDITION),
    Text.WHOLE: ("BIGINT", Kind.INTEGER),
    Text.FRACTION: ("DOUBLE", Kind.FRACTION),
    Text.CODES: ("STRING", Kind.TEXT),
}


def elements(
    rows: Step, names: Sequence[str], lists: Sequence[str], known: Sequence[str], dialect: Dialect
) -> Step:
    """A row for each element of the lists, side by side. An empty list leaves a NULL.

    `known` is given where each row is a unit: the columns that leave a row out if they are NULL.
    """
    others = [name for name in names if name not in lists]
    table = sql("{rows}", rows=rows)
    if known:
        others.append(ROW_AS_UNIT)
        table = sql(
            """
            (
              SELECT *, {row_id} AS {unit}
              FROM {rows}
              WHERE {are_known}
            )
            """,
            row_id=dialect.row_id.format(commas(names)),
            unit=ROW_AS_UNIT,
            rows=rows,
            are_known=all_of(f"{name} IS NOT NULL" for name in known if name),
        )
    body = sql(
        "SELECT {others}, {elements}\nFROM {table}",
        others=others,
        elements=dialect.side_by_side(lists),
        table=table,
    )
    return Step("elements", body, is_cheap=True)


def cleaned(
    columns: Mapping[str, Column], may_be_misread: Collection[str], survey: Survey
) -> dict[str, Column]:
    """The columns as they are to be counted. Moves the survey on to a step that has them so.

    NaN becomes NULL. Text among `may_be_misread` becomes what a clean file would have given.
    """
    dialect, found, values = survey.dialect, dict(columns), {}
    texts = [columns[name] for name in may_be_misread if columns[name].kind is Kind.TEXT]
    for column, holds in what_text_holds(texts, survey).items():
        if holds is Text.UNCLEAR:
            raise _unclear(column, survey)
        if holds is not Text.LABELS:
            type_, kind = _TYPES[holds]
            values[column.name] = _converted(column, holds, dialect)
            is_canonical = kind is not Kind.FRACTION and (
                kind is not Kind.TEXT or column.is_canonical
            )
            found[column.name] = Column(column.name, column.label, type_, kind, is_canonical)
    for name, column in columns.items():
        if column.type.upper() in ("FLOAT", "DOUBLE"):
            values[name] = f"CASE WHEN NOT isnan({name}) THEN {name} END"
        elif column.type == "BIGNUM" and name in may_be_misread:
            values[name] = f"CAST({name} AS HUGEINT)"
            found[name] = Column(name, column.label, "HUGEINT", Kind.INTEGER)
        elif column.kind is Kind.LIST:  # a key or a stratum, whose whole list is its value
            found[name] = replace(column, kind=Kind.OTHER)
    if values:
        items = [f"{values[name]} AS {name}" if name in values else name for name in columns]
        body = sql("SELECT {items}\nFROM {rows}", items=items, rows=survey.rows)
        survey.rows = Step("clean_source", body, is_cheap=True)
    return found


def _converted(column: Column, holds: Text, dialect: Dialect) -> str:
    """A value of another form can only come from a table that has changed under a view."""
    name, text = column.name, tidied(column.name)
    refusal = dialect.fail(
        "{} now holds {}, which is unlike its values when this view or macro was made. "
        "Create the view or macro again.",
        literal(dialect, column.label),
        name,
    )
    unknown = f"WHEN {name} IS NULL OR {is_one_of(text, 'mark', dialect)} THEN NULL"
    if holds is Text.CODES:
        return f"CASE {unknown} ELSE CAST({name} AS STRING) END"
    if holds is Text.CONDITION:
        truths = (
            f"WHEN {is_one_of(text, word, dialect)} THEN {word}" for word in ("true", "false")
        )
        return f"CASE {' '.join(truths)} {unknown} ELSE {refusal} END"
    number = f"TRY_CAST({text} AS {_TYPES[holds][0]})"
    is_exact = f"{number} = TRY_CAST({text} AS DOUBLE)"
    return f"CASE {unknown} WHEN {is_exact} THEN {number} ELSE {refusal} END"


def _unclear(column: Column, survey: Survey) -> Error:
    odd, label, dialect = odd_values(column, survey), column.label, survey.dialect
    value = name = label if label.isidentifier() or "(" in label else dialect.identifier(label)
    separated = "".join(text for text, form in odd if form == "separated")
    for space in sorted({character for character in separated if character.isspace()}):
        value = f"replace({value}, {dialect.text(space)}, '')"
    remedy = f"To take those as unknown, write `TRY_CAST({value} AS DOUBLE)`."
    if separated:
        remedy = (
            "If the decimal mark is a point, write "
            f"`TRY_CAST(replace({value}, ',', '') AS DOUBLE)`. If it is a comma, write "
            f"`TRY_CAST(replace(replace({value}, '.', ''), ',', '.') AS DOUBLE)`."
        )
    return Error(
        f"{label} holds numbers, but is text because of values such as "
        f"{commas(repr(text) for text, _ in odd[:3])}. {remedy} "
        f"To keep every value as a label, write `'#' || {name}`."
    )
