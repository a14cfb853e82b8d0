"""Writes a measure call out in full, where a macro cannot serve."""

from duckconfirm.binder.engine import Engine
from duckconfirm.errors import Error
from duckconfirm.render.functions import Function
from duckconfirm.sqlgen.layout import wrapped
from duckconfirm.sqlgen.template import revealed, verbatim
from duckconfirm.syntax.calls import Call
from duckconfirm.syntax.expressions import Item, assigned_name, has_word, is_star
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span


def write_out(call: Call, function: Function, statement: Statement, engine: Engine) -> None:
    call.check_has_no_modifiers(statement)
    arguments = _in_order(call.arguments, function)
    values = [f"({verbatim(statement.text(value))})" for value in arguments]
    suffix = f" {verbatim(statement.text(call.suffix))}" if call.suffix else ""
    engine.provide(function.python_measures)
    is_pivoted = call.in_pivot and function.is_aggregate(len(values))
    if is_pivoted and (macro := engine.pivot_function(function)):
        sql = f"{macro}({function.histogram(values)}{suffix})"
    else:
        sql = f"({function.call(values, suffix)})"
    statement.replace(call.nodes, revealed(sql if engine.runs_now else wrapped(sql)))


def _in_order(arguments: list[Span], function: Function) -> list[Span]:
    """With any `name := value` in its place."""
    named = {name: part[3:] for part in arguments if (name := assigned_name(part))}
    unnamed = arguments[: len(arguments) - len(named)]
    for names in function.signatures:
        if len(names) == len(arguments) and set(names[len(unnamed) :]) == named.keys():
            return unnamed + [named[name] for name in names[len(unnamed) :]]
    if named:
        forms = " or ".join(f"({', '.join(names)})" for names in function.signatures)
        raise Error(f"{function.name} takes {forms}. Options such as `level` belong to CONFIRM.")
    return arguments


def keep_name(nodes: Span, statement: Statement, engine: Engine) -> None:
    """Give a select item the column name that it had before its calls were written out."""
    names_itself = has_word(nodes, "COLUMNS") or is_star(nodes)
    if not names_itself and Item.of(nodes, statement).alias is None:
        name = engine.dialect.identifier(engine.column_name(statement.typed(nodes)))
        statement.append(nodes, f" AS {name}")
