"""Expands every call of ours in one statement."""

from collections import Counter
from collections.abc import Collection

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.shared_reads import SharedReads
from duckconfirm.expansion.measure_calls import keep_name, write_out
from duckconfirm.expansion.table_calls import expand_table_call
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import Function
from duckconfirm.syntax.calls import Call, find_calls
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span

Edit = Call | Span | Request


def expand_statement(statement: Statement, engine: Engine, names: Collection[str]) -> Counter[str]:
    """Edit the statement, given which of our names it calls. Returns the calls replaced."""
    calls = [call for call in find_calls(statement, names) if not _names_a_schema(call, engine)]
    requests = {call: request for call in calls if (request := Request.of(call, statement))}
    for call in calls:
        if call not in requests:
            call.check_is_repeatable()
    inlined = [call for call in calls if call not in requests and not _macro_serves(call, engine)]
    if requests or inlined:
        statement.number_parameters()
    formulas, shared = Formulas(engine.catalogue, engine.dialect), SharedReads(statement, engine)
    if requests:
        shared.hold_pipes()
    for edit in _edits_in_order(inlined, requests):
        if isinstance(edit, Request):
            shared.type_files(edit)
            shared.hold_ctes(edit)
            expand_table_call(edit, engine)
        elif isinstance(edit, Call):
            write_out(edit, Function.named(edit.name, formulas), statement, engine)
        else:
            keep_name(edit, statement, engine)
    return Counter(call.name for call in (*inlined, *requests))


def _macro_serves(call: Call, engine: Engine) -> bool:
    return engine.has_macros and not call.suffix and not call.in_pivot


def _edits_in_order(inlined: list[Call], requests: dict[Call, Request]) -> list[Edit]:
    """The calls to write out, the select items to name, and the SELECTs to expand.

    Each must come after those inside it, and after those in the CTEs that it reads.
    """
    items = {item[0]: item for call in (*inlined, *requests) for item in call.items}
    rewritten = {item[0] for request in requests.values() for item in request.select.items}
    ends: list[tuple[int, Edit]] = [(call.nodes[-1].end, call) for call in inlined]
    ends += [(item[-1].end, item) for first, item in items.items() if first not in rewritten]
    ends += [(request.select.nodes[-1].end, request) for request in requests.values()]
    return [edit for _, edit in sorted(ends, key=lambda end: end[0])]  # ties keep the order above


def _names_a_schema(call: Call, engine: Engine) -> bool:
    """`lib.rr(x, y)` is that schema's macro, but `x.rr(y)` is ours."""
    return bool(call.receiver) and call.receiver[-1].name in engine.schema_names()
