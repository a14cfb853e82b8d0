"""Functions as DuckDB macros. No macro calls another, so each works after ATTACH."""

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

    def statements(self, *, temporary: bool) -> str:
        """The SQL that creates and describes it."""
        table = "TABLE " if self.is_table else ""
        name = DUCKDB.identifier(self.name)
        overloads = ",\n".join(
            f"  ({', '.join(parameters)}) AS {table}{body}"
            for parameters, body in self.bodies.items()
        )
        comment = DUCKDB.text(f"{self.description}{OWNER_MARK}{VERSION}]")
        return (
            f"CREATE OR REPLACE {'TEMP ' * temporary}MACRO {name}\n{overloads};\n"
            f"COMMENT ON MACRO {table}{'temp.main.' * temporary}{name} IS {comment};\n"
        )


def macro_of(function: Function) -> Macro:
    signatures = (tuple(map(DUCKDB.identifier, names)) for names in function.signatures)
    return Macro(
        function.name, function.description, {names: function.call(names) for names in signatures}
    )


def pivot_macro_of(function: Function) -> Macro:
    """The function over `Function.histogram`, since PIVOT admits no lambda outside a macro."""
    body = function.of(cells_of_histogram("bars", len(function.events)), bind=True)
    return Macro(f"duckconfirm_pivot_{function.name}", function.description, {("bars",): body})
