"""Writes a measure call out in full, where a macro cannot serve."""

from duckconfirm.errors import Error
from duckconfirm.expansion.engine import Engine
from duckconfirm.render.functions import Function
from duckconfirm.syntax.calls import Call
from duckconfirm.syntax.expressions import Item, has_word
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span, key_at


def inline(call: Call, function: Function, statement: Statement, engine: Engine) -> None:
    arguments = [call.receiver, *call.arguments] if call.receiver else call.arguments
    if key_at(call.brackets.items, 0) == "DISTINCT" or any(
        n.key == "ORDER" for n in call.brackets.items
    ):
        raise Error(
            f"`{statement.typed(call.nodes)}`: a measure takes no DISTINCT or ORDER BY. "
            "To count units once, use CONFIRM with `per`."
        )
    values = [f"({statement.text(argument)})" for argument in _in_order(arguments, function)]
    suffix = f" {statement.text(call.suffix)}" if call.suffix else ""
    engine.provide(function.python_measures)
    if call.in_pivot and function.is_aggregate(len(values)):
        sql = f"{engine.pivot_function(function)}({function.histogram(values)}{suffix})"
    else:
        sql = f"({function.call(values, suffix)})"
    statement.replace(call.nodes, sql)


def _in_order(arguments: list[Span], function: Function) -> list[Span]:
    """With any `name := value` in its place."""
    named = {
        argument[0].name: argument[3:]
        for argument in arguments
        if (key_at(argument, 1), key_at(argument, 2)) in ((":", "="), ("=", ">"))
    }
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
    if (
        Item.of(nodes, statement).alias is None
        and not has_word(nodes, "COLUMNS")
        and key_at(nodes, 0) != "*"
    ):
        name = engine.dialect.identifier(engine.column_name(statement.typed(nodes)))
        statement.append(nodes, f" AS {name}")
