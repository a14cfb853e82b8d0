"""A call to CONFIRM, RULES, CONFOUNDERS or DEPENDENCE, with its arguments and options checked."""

from dataclasses import dataclass

from duckconfirm.errors import Error, suggest
from duckconfirm.syntax.calls import Call, Scope
from duckconfirm.syntax.expressions import assigned_name
from duckconfirm.syntax.selects import Select
from duckconfirm.syntax.statement import Statement
from duckconfirm.syntax.tokens import Span, key_at

_COMMON = ("per", "weight", "bins", "measures")
_OPTIONS = {
    "confirm": (
        *_COMMON,
        *("min_count", "min_support", "level", "alpha", "versus"),
        *("adjust", "adjust_activity", "time", "within", "ties"),
        *("method", "cluster", "person_time"),
    ),
    "rules": (
        *_COMMON,
        *("min_count", "min_support", "level", "alpha"),
        *("adjust", "adjust_activity", "max_size", "keep"),
    ),
    "confounders": (
        *_COMMON,
        *("min_count", "level", "alpha", "adjust", "adjust_activity", "method", "top"),
    ),
    "dependence": _COMMON,
}
_ARGUMENTS = {
    "confirm": ("x", "y"),
    "rules": ("x", "y"),
    "confounders": ("x", "y", "[candidates]"),
    "dependence": ("x", "y"),
}
SPREADING_FUNCTIONS = frozenset(_OPTIONS)

_NEEDS = (
    ("time", "per", "order in time is order within a unit"),
    ("time", "within", "both arms must be followed for the same stated time"),
    ("within", "time", "it is measured on a time column"),
    ("ties", "time", "ties are equal times"),
)
_CONFLICTS = (
    ("weight", "per", "a unit counts once however many rows it has"),
    ("adjust_activity", "time", "a unit's activity includes what comes after the moment"),
    ("cluster", "time", "a unit's moments are its cluster already"),
    ("cluster", "adjust_activity", "only a model can allow for clusters and strata together"),
    ("person_time", "per", "each row brings its own time at risk"),
    ("person_time", "weight", "multiply the events and the time by the weight instead"),
    ("person_time", "min_support", "time is not a number of cases"),
)


@dataclass(frozen=True)
class Request:
    function: str
    nodes: Span
    arguments: tuple[Span, ...]
    options: dict[str, Span]
    select: Select
    scope: Scope
    statement: Statement
    outer_tables: tuple[Span, ...]

    @property
    def may_be_correlated(self) -> bool:
        return bool(self.outer_tables or self.statement.macro_parameters)

    @property
    def title(self) -> str:
        return self.function.upper()

    @staticmethod
    def of(call: Call, statement: Statement) -> Request | None:
        """The request, or None where CONFIRM is the plain struct function."""
        if call.name not in SPREADING_FUNCTIONS:
            return None
        title = call.name.upper()
        arguments, options = _arguments_and_options(call, statement)
        if call.name == "confirm" and not options and (call.select is None or len(arguments) > 2):
            return None
        if call.select is None:
            raise Error(
                f"`{statement.typed(call.nodes)}` must stand alone in a select list, without an "
                "alias, FILTER or OVER. Put it in a subquery and use its columns from there."
            )
        call.check_has_no_modifiers(statement)
        expected = _ARGUMENTS[call.name]
        if len(arguments) != len(expected):
            raise Error(
                f"`{statement.typed(call.nodes)}` needs {len(expected)} arguments. "
                f"Write {title}({', '.join(expected)}), then any options as `name := value`."
            )
        return Request(
            call.name,
            call.nodes,
            tuple(arguments),
            options,
            call.select,
            call.scope,
            statement,
            call.outer_tables,
        )


def check_combination(options: set[str]) -> None:
    """Refuse options that lack their partner or cannot go together."""
    for option, partner, reason in _NEEDS:
        if option in options and partner not in options:
            raise Error(f"`{option}` needs `{partner} := ...` too: {reason}.")
    for option, other, reason in _CONFLICTS:
        if option in options and other in options:
            raise Error(f"`{option}` cannot go with `{other}`: {reason}. Leave one of them out.")


def _arguments_and_options(call: Call, statement: Statement) -> tuple[list[Span], dict[str, Span]]:
    arguments: list[Span] = []
    options: dict[str, Span] = {}
    known = _OPTIONS[call.name]
    for part in call.arguments:
        name = assigned_name(part)
        if name is None:
            is_extra = len(arguments) >= len(_ARGUMENTS[call.name])
            if options or (is_extra and part[0].name in known and key_at(part, 1) == "="):
                raise Error(f"Write the option `{statement.typed(part)}` as `name := value`.")
            arguments.append(part)
        elif name not in known:
            raise Error(
                f"{call.name.upper()} has no option `{part[0].text}`.{suggest(name, known)} "
                f"Its options are {', '.join(known)}."
            )
        elif name in options:
            raise Error(f"The option `{name}` is given twice. Keep one.")
        elif len(part) == 3:
            raise Error(f"The option `{name}` has no value. Write `{name} := value`.")
        else:
            options[name] = part[3:]
    return arguments, options
