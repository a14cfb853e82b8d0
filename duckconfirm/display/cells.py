"""A result's values as text, the same in every kind of table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from duckconfirm.engines.duckdb.provenance import origin_of, remember
from duckconfirm.sqlgen.dialects import DUCKDB
from duckconfirm.syntax.statement import Statement

_NULL = "NULL"
_DECIMALS = 4
_HELD = "MATERIALIZED_RELATION"
_FLOATS = ("float", "double")
_WRITING = ("COPY", "CREATE", "DELETE", "INSERT", "MERGE", "TRUNCATE", "UPDATE")


def is_numeric(type_: DuckDBPyType) -> bool:
    return type_.id in (*_FLOATS, "decimal", "bignum") or type_.id.endswith(("int", "integer"))


def gives_no_table(result: DuckDBPyRelation | None) -> bool:
    """Whether this is just DuckDB's empty answer to a statement such as SET or CREATE VIEW."""
    if result is None:
        return True
    is_receipt = result.type == _HELD and result.columns in (["Count"], ["Success"])
    return is_receipt and not len(result)


def is_count_of_written(result: DuckDBPyRelation, script: str) -> bool:
    """Whether this only says how many rows the script's last statement wrote."""
    if result.type != _HELD or result.columns != ["Count"]:
        return False
    last = Statement.all_in(script, DUCKDB)[-1]
    keys = {node.key for node in last.nodes}
    writes = last.verb in _WRITING or (last.verb == "WITH" and not keys.isdisjoint(_WRITING))
    return writes and "RETURNING" not in keys


def held(result: DuckDBPyRelation) -> DuckDBPyRelation:
    """The rows in memory, where reading them again does not run their query again."""
    if result.type == _HELD:
        return result
    rows = result.materialize()
    if origin := origin_of(result):
        remember(rows, origin)
    return rows


def select_from(result: DuckDBPyRelation, query: str) -> DuckDBPyRelation:
    """A SELECT that reads the result as the table `result`."""
    return cast(DuckDBPyRelation, result.query("result", query))


@dataclass(frozen=True)
class Column:
    name: str
    texts: list[str]
    is_numeric: bool


@dataclass(frozen=True)
class Cells:
    columns: list[Column]
    total: int  # rows in the result, shown or not

    @staticmethod
    def of(result: DuckDBPyRelation, most: int | None = None) -> Cells:
        result = held(result)
        first = result if most is None else result.limit(most)
        # DuckDB spells every other type best, and needs no Python library for it.
        values = (
            f"#{position}" if type_.id in _FLOATS else f"coalesce(#{position}::VARCHAR, '{_NULL}')"
            for position, type_ in enumerate(result.types, 1)
        )
        rows = first.project(", ".join(values)).fetchall()
        columns = []
        for position, (name, type_) in enumerate(zip(result.columns, result.types, strict=True)):
            cells = [row[position] for row in rows]
            texts = _float_texts(cells) if type_.id in _FLOATS else cells
            columns.append(Column(name, texts, is_numeric(type_)))
        return Cells(columns, len(result))

    @property
    def shown(self) -> int:
        return len(self.columns[0].texts)

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*(column.texts for column in self.columns), strict=True)


def _float_texts(values: Sequence[float | None]) -> list[str]:
    """With the decimals that the column needs, up to four. Nothing small is rounded to zero.

    >>> _float_texts([1.5, 12.25, None]), _float_texts([1 / 3, 2e-9, math.inf])
    (['1.50', '12.25', 'NULL'], ['0.3333', '2.00e-09', 'inf'])
    """
    finite = [value for value in values if value is not None and math.isfinite(value)]
    exact = (d for d in range(1, _DECIMALS) if all(round(value, d) == value for value in finite))
    decimals = next(exact, _DECIMALS)

    def text(value: float) -> str:
        is_extreme = 0 < abs(value) < 1e-3 or abs(value) >= 1e15
        return f"{value:.2e}" if is_extreme else f"{value:.{decimals}f}"

    return [_NULL if value is None else text(value) for value in values]
