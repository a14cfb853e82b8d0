"""The options that shape the query, evaluated by the engine so that parameters work."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.counting.quantiles import MAX_BINS
from duckconfirm.errors import Error
from duckconfirm.sqlgen.template import Verbatim, verbatim
from duckconfirm.syntax.expressions import is_constant, unwrapped
from duckconfirm.syntax.request import Request, check_combination
from duckconfirm.syntax.tokens import Kind, Span, nodes_within, split


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _is_whole(low: float, high: float) -> Callable[[Any], bool]:
    return lambda value: _is_number(value) and low <= value <= high and value == int(value)


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 < float(value) < 1


def _is_names(value: Any) -> bool:
    return isinstance(value, str | list) and all(isinstance(name, str) for name in value)


_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "min_count": (_is_whole(0, 9e15), "a whole number, 0 or more"),
    "bins": (_is_whole(2, MAX_BINS), f"a whole number from 2 to {MAX_BINS}"),
    "level": (_is_share, "a number between 0 and 1, such as 0.99"),
    "alpha": (_is_share, "a number between 0 and 1, such as 0.3"),
    "measures": (_is_names, "a list of names in quotes, such as ['phi', 'q_value']"),
    "ties": _SWITCH,
    "adjust_activity": _SWITCH,
    "versus": (lambda known: known, "one value of x, such as 'placebo'"),
}


@dataclass(frozen=True)
class Options:
    min_count: int | None = None
    bins: int | None = None
    level: float = 0.95
    alpha: float = 0.5
    measures: tuple[str, ...] = ()
    ties: bool = False
    adjust_activity: bool = False
    versus: Verbatim | None = None

    @staticmethod
    def of(request: Request, engine: Engine) -> "Options":
        statement = request.statement
        given = {name: span for name, span in request.options.items() if name in _RULES}
        for name, span in given.items():
            if not all(is_constant(part, statement) for part in _parts(name, span)):
                raise _refusal(request, name)
        sql = {name: f"({statement.text(span)})" for name, span in given.items()}
        asked = dict(sql)
        if "measures" in given and given["measures"][0].key == "[":
            names = map(statement.text, _parts("measures", given["measures"]))
            asked["measures"] = engine.dialect.make_array(names)
        if "versus" in given:
            asked["versus"] += " IS NOT NULL"
        (row,) = engine.rows(f"SELECT {', '.join(asked.values())}") if asked else [()]
        values = dict(zip(asked, row, strict=True))
        for name, value in values.items():
            if not _RULES[name][0](value):
                raise _refusal(request, name)
        check_combination({name for name in request.options if values.get(name) is not False})
        names = values.get("measures", ())
        return Options(
            min_count=int(values["min_count"]) if "min_count" in values else None,
            bins=int(values["bins"]) if "bins" in values else None,
            level=float(values.get("level", Options.level)),
            alpha=float(values.get("alpha", Options.alpha)),
            measures=tuple(name.lower() for name in ([names] if isinstance(names, str) else names)),
            ties=values.get("ties", False),
            adjust_activity=values.get("adjust_activity", False),
            versus=verbatim(sql["versus"]) if "versus" in sql else None,
        )


def _parts(name: str, span: Span) -> list[Span]:
    span = unwrapped(span)
    if name == "measures" and span[-1].key in ("[", "(") and len(span) <= 2:
        return split(span[-1].items)
    return [span]


def _refusal(request: Request, name: str) -> Error:
    typed = request.statement.typed(request.options[name])
    message = f"`{name} := {typed}` will not do: `{name}` takes {_RULES[name][1]}."
    is_parameter = any(node.kind is Kind.PARAMETER for node in nodes_within(request.options[name]))
    if is_parameter and request.statement.lacks_values:
        message += " It shapes the query, so its value must be given along with the query."
    return Error(message)
