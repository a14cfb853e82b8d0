"""Functions as DuckDB macros. No macro calls another, so each works after ATTACH."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from duckconfirm.render.arguments import cells_of_histogram
from duckconfirm.render.functions import Function
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.version import VERSION

# Ends the comment of every macro of ours, before the version. Replacing a macro drops its comment.
OWNER_MARK = " [duckconfirm "


@dataclass(frozen=True)
class Macro:
    name: str
    description: str
    bodies: dict[tuple[str, ...], str]  # by parameter list
    is_table: bool = False
    # A type for the first parameter of the first overload, which then wins if others fit a call.
    tie_breaker: str = ""

    def statements(self, *, temporary: bool, with_types: bool = True) -> str:
        """The SQL that creates and describes it. Formats before v1.4.0 cannot store types."""
        signatures = [list(parameters) for parameters in self.bodies]
        if self.tie_breaker and with_types:
            signatures[0][0] += f" {self.tie_breaker}"
        table = "TABLE " if self.is_table else ""
        name = DUCKDB.identifier(self.name)
        overloads = ",\n".join(
            f"  ({', '.join(parameters)}) AS {table}{body}"
            for parameters, body in zip(signatures, self.bodies.values(), strict=True)
        )
        comment = DUCKDB.text(f"{self.description}{OWNER_MARK}{VERSION}]")
        return (
            f"CREATE OR REPLACE {'TEMP ' * temporary}MACRO {name}\n{overloads};\n"
            f"COMMENT ON MACRO {table}{'temp.main.' * temporary}{name} IS {comment};\n"
        )


def macro_of(function: Function, volatile: Collection[str]) -> Macro:
    """A macro reads each argument many times, so it refuses one that calls a volatile function."""

    def body(names: Sequence[str]) -> str:
        # alias() gives the text of an expression, with the user's own macros written out.
        shown = "alias(any_value({}))" if function.is_aggregate(len(names)) else "alias({})"
        texts = f"concat_ws(' ', {', '.join(map(shown.format, names))})"
        call = DUCKDB.text(rf"^(?:[^']|'[^']*')*\b(?:{'|'.join(sorted(volatile))})\(")
        refusal = DUCKDB.fail(
            f"An argument of {function.name} would differ each time it is read. "
            "Compute it in a subquery, and give it a name."
        )
        result = function.call(names)
        return f"CASE WHEN regexp_matches({texts}, {call}) THEN {refusal} ELSE {result} END"

    signatures = (tuple(map(DUCKDB.identifier, names)) for names in function.signatures)
    return Macro(function.name, function.description, {names: body(names) for names in signatures})


def pivot_macro_of(function: Function) -> Macro:
    """The function over `Function.histogram`, since PIVOT admits no lambda outside a macro."""
    body = function.of(cells_of_histogram("bars", len(function.events)), bind=True)
    return Macro(f"duckconfirm_pivot_{function.name}", function.description, {("bars",): body})
