"""The options that shape the query, evaluated by the engine so that parameters work."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise
from math import inf, nan
from typing import Any

from duckconfirm.binder.engine import Engine
from duckconfirm.counting.quantiles import MAX_BINS
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Bins
from duckconfirm.planner.rules import LARGEST_PREMISE, MOST_CANDIDATES, Keep, RuleSearch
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


def _as_number(cut: Any) -> float:
    """A date or time as microseconds since 1970, as `bins` cuts it."""
    if isinstance(cut, date) and not isinstance(cut, datetime):
        cut = datetime(cut.year, cut.month, cut.day)
    if isinstance(cut, datetime):
        return round(cut.replace(tzinfo=cut.tzinfo or UTC).timestamp() * 1e6)
    return float(cut) if _is_number(cut) else nan


def _are_cuts(value: Any) -> bool:
    cuts = [-inf, *map(_as_number, value), inf] if isinstance(value, list) else []
    return 2 < len(cuts) <= MAX_BINS + 1 and all(low < high for low, high in pairwise(cuts))


def _bins(value: Any) -> Bins:
    if not isinstance(value, list):
        return Bins(int(value))
    return Bins(len(value) + 1, tuple(map(_as_number, value)), isinstance(value[0], date))


_LISTS = {"measures", "bins"}
_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "min_count": (_is_whole(0, 9e15), "a whole number, 0 or more"),
    "min_support": (_is_share, "a number between 0 and 1, such as 0.01"),
    "bins": (
        lambda value: _is_whole(2, MAX_BINS)(value) or _are_cuts(value),
        f"a whole number from 2 to {MAX_BINS}, or rising numbers or dates such as [0, 6, 12]",
    ),
    "level": (_is_share, "a number between 0 and 1, such as 0.99"),
    "alpha": (_is_share, "a number between 0 and 1, such as 0.3"),
    "measures": (_is_names, "a list of names in quotes, such as ['phi', 'q_value']"),
    "method": (lambda value: value in ("strata", "model"), "'strata' or 'model'"),
    "max_size": (_is_whole(1, LARGEST_PREMISE), f"a whole number from 1 to {LARGEST_PREMISE}"),
    "keep": (
        lambda value: value in [keep.value for keep in Keep],
        "'best', 'significant', 'improving' or 'all'",
    ),
    "top": (_is_whole(1, MOST_CANDIDATES), f"a whole number from 1 to {MOST_CANDIDATES}"),
    "ties": _SWITCH,
    "adjust_activity": _SWITCH,
    "versus": (lambda type_: type_ is not None, "one value of x, such as 'placebo'"),
}


@dataclass(frozen=True)
class Options:
    min_count: int | None = None
    min_support: float | None = None
    bins: Bins | None = None
    level: float = 0.95
    alpha: float = 0.5
    measures: tuple[str, ...] = ()
    method: str | None = None
    ties: bool = False
    adjust_activity: bool | None = None  # unless told, RULES tests at equal activity
    max_size: int = RuleSearch.max_size
    keep: Keep = RuleSearch.keep
    top: int | None = None
    versus: Verbatim | None = None
    versus_is_text: bool = False  # so it can name a range

    @staticmethod
    def of(request: Request, engine: Engine) -> Options:
        statement = request.statement
        given = {name: span for name, span in request.options.items() if name in _RULES}
        for name, span in given.items():
            if not all(is_constant(part, statement) for part in _parts(name, span)):
                raise _refusal(request, name)
        sql = {name: f"({statement.text(span)})" for name, span in given.items()}
        asked = dict(sql)
        for name in _LISTS & given.keys():
            if given[name][0].key == "[":
                items = map(statement.text, _parts(name, given[name]))
                asked[name] = engine.dialect.make_array(items)
        if "versus" in given:
            asked["versus"] = "CASE WHEN {0} IS NOT NULL THEN typeof({0}) END".format(sql["versus"])
        (row,) = engine.rows(f"SELECT {', '.join(asked.values())}") if asked else [()]
        values = dict(zip(asked, row, strict=True))
        for name, value in values.items():
            if not _RULES[name][0](value):
                raise _refusal(request, name)
        check_combination({name for name in request.options if values.get(name) is not False})
        names, min_count = values.get("measures", ()), values.get("min_count")
        if "min_support" in values:
            min_count = max(1, min_count or 0)
        return Options(
            min_count=None if min_count is None else int(min_count),
            min_support=float(values["min_support"]) if "min_support" in values else None,
            bins=_bins(values["bins"]) if "bins" in values else None,
            level=float(values.get("level", Options.level)),
            alpha=float(values.get("alpha", Options.alpha)),
            measures=tuple(name.lower() for name in ([names] if isinstance(names, str) else names)),
            method=values.get("method"),
            ties=values.get("ties", False),
            adjust_activity=values.get("adjust_activity"),
            max_size=int(values.get("max_size", Options.max_size)),
            keep=Keep(values.get("keep", Options.keep)),
            top=int(values["top"]) if "top" in values else None,
            versus=verbatim(sql["versus"]) if "versus" in sql else None,
            versus_is_text=values.get("versus") in ("VARCHAR", "string"),
        )


def _parts(name: str, span: Span) -> list[Span]:
    span = unwrapped(span)
    if name in _LISTS and (span[-1].key == "[" or span[0].key == "ARRAY") and len(span) <= 2:
        return split(span[-1].items)
    return [span]


def _refusal(request: Request, name: str) -> Error:
    typed = request.statement.typed(request.options[name])
    message = f"`{name} := {typed}` will not do: `{name}` takes {_RULES[name][1]}."
    is_parameter = any(node.kind is Kind.PARAMETER for node in nodes_within(request.options[name]))
    if is_parameter and request.statement.lacks_values:
        message += " It shapes the query, so its value must be given along with the query."
    return Error(message)
