"""Binds `time` and `within`."""

from dataclasses import replace

from duckconfirm.binder.engine import Engine
from duckconfirm.errors import Error
from duckconfirm.planner.columns import Column, Kind
from duckconfirm.planner.population import Moments
from duckconfirm.sqlgen.template import verbatim
from duckconfirm.syntax.expressions import is_constant
from duckconfirm.syntax.request import Request


def moments(
    unit: tuple[Column, ...], time: Column, request: Request, engine: Engine, *, ties: bool
) -> Moments:
    if not time.is_number and time.kind is not Kind.TIME:
        raise Error(
            f"`time` takes a timestamp, a date or a number, but {time.label} is {time.type}. "
            f"Give its format, as in `time := {engine.dialect.parse_time.format(time.label)}`."
        )
    span, statement = request.options["within"], request.statement
    within = f"({statement.text(span)})"
    width = _width(time, within, engine) if is_constant(span, statement) else None
    if width is None or not 0 < width < float("inf"):
        wanted = "number" if time.is_number else "interval, as in INTERVAL 7 DAY"
        raise Error(
            f"`within := {statement.typed(span)}` will not do: "
            f"as {time.label} is {time.type}, `within` takes a positive {wanted}."
        )
    if time.kind is Kind.INTEGER and width < 2**63:  # adding a DOUBLE would round large times
        within = f"CAST({within} AS {'BIGINT' if width.is_integer() else 'DECIMAL(38, 9)'})"
    return Moments(unit, time=time, within=verbatim(within), width=width, ties=ties)


def _width(time: Column, within: str, engine: Engine) -> float | None:
    """The window's length as a number, or None if it cannot be added to the time."""
    dialect, length = engine.dialect, f"CAST(0 + {within} AS DOUBLE)"
    if not time.is_number:
        start = replace(time, name=f"CAST('2001-01-01' AS {time.type})").elapsed(dialect)
        length = (
            f"{dialect.seconds.format(f'{start} + {within}')} - {dialect.seconds.format(start)}"
        )
    query = f"SELECT {length}"
    width = engine.rows(query)[0][0] if engine.binds(query) else None
    return None if width is None else float(width)
