"""Expands every call of ours in one statement."""

from collections import Counter
from collections.abc import Collection

from duckconfirm.expansion.engine import Engine
from duckconfirm.expansion.inline import inline, keep_name
from duckconfirm.expansion.spread import spread
from duckconfirm.render.formulas import Formulas
from duckconfirm.render.functions import Function
from duckconfirm.syntax.calls import Call, find_calls
from duckconfirm.syntax.request import Request
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span


def expand_statement(statement: Statement, engine: Engine, names: Collection[str]) -> Counter[str]:
    """Edit the statement, given which of our function names it calls. Returns the calls replaced."""
    formulas = Formulas(engine.catalogue, engine.dialect)
    calls = [call for call in find_calls(statement, names) if not _names_a_schema(call, engine)]
    requests = {call: request for call in calls if (request := Request.of(call, statement))}
    written_out = [
        call
        for call in calls
        if call not in requests and (call.suffix or call.in_pivot or not engine.has_macros)
    ]
    if not requests and not written_out:
        return Counter()
    statement.number_parameters()
    # Each edit must come after those inside it, and after those in the CTEs that it reads.
    edits: list[tuple[int, int, Call | Span | Request]] = []
    edits += [(call.nodes[-1].end, 0, call) for call in written_out]
    renamed = {item[0]: item for call in (*written_out, *requests) for item in call.items}
    spreading = {item[0] for request in requests.values() for item in request.select.items}
    edits += [(item[-1].end, 1, item) for first, item in renamed.items() if first not in spreading]
    edits += [(request.select.nodes[-1].end, 2, request) for request in requests.values()]
    for _, _, edit in sorted(edits, key=lambda edit: edit[:2]):
        if isinstance(edit, Request):
            spread(edit, engine)
        elif isinstance(edit, Call):
            inline(edit, Function.named(edit.name, formulas), statement, engine)
        else:
            keep_name(edit, statement, engine)
    return Counter(call.name for call in (*written_out, *requests))


def _names_a_schema(call: Call, engine: Engine) -> bool:
    """`lib.rr(x, y)` is that schema's macro, but `x.rr(y)` is ours."""
    return bool(call.receiver) and call.receiver[-1].name in engine.schema_names()
