"""A result of CONFIRM or CONFOUNDERS in the one shape that sentences and charts read."""

from dataclasses import dataclass, fields
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation

from duckconfirm.display.cells import held, is_numeric
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.errors import Error
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import CELLS
from duckconfirm.sqlgen.dialects import DUCKDB

_LABEL_COLUMNS = {"x", "y", "x_column", "y_column", "candidate", "value"}


@dataclass(frozen=True)
class Ratio:
    value: float | None
    lower: float | None
    upper: float | None

    @property
    def excludes_one(self) -> bool:
        return (
            self.lower is not None and self.upper is not None and not self.lower <= 1 <= self.upper
        )


@dataclass(frozen=True)
class Finding:
    """One row. Whatever the result has no column for is None."""

    group_label: str | None
    x_label: str | None
    y_label: str | None
    candidate: str | None
    verdict: str | None
    flags: str | None
    n11: float | None
    n10: float | None
    n01: float | None
    n00: float | None
    rr: float | None
    rr_lower: float | None
    rr_upper: float | None
    rr_adj: float | None
    rr_adj_lower: float | None
    rr_adj_upper: float | None
    rr_safe: float | None

    @property
    def crude(self) -> Ratio:
        return Ratio(self.rr, self.rr_lower, self.rr_upper)

    @property
    def adjusted(self) -> Ratio:
        return Ratio(self.rr_adj, self.rr_adj_lower, self.rr_adj_upper)


@dataclass(frozen=True)
class Findings:
    relation: DuckDBPyRelation  # has the fields of a Finding
    total: int
    is_adjusted: bool

    @staticmethod
    def of(result: Any) -> "Findings":
        """From a DuckDB relation, or a pandas, Polars or Arrow table."""
        rows = held(_as_relation(result))
        if not has_ratios(rows):
            raise Error(
                "This needs a numeric column named rr, as CONFIRM and CONFOUNDERS give. "
                f"The result has {', '.join(rows.columns)}."
            )
        labels = {"group_label": _group(rows), "x_label": _event("x", rows)}
        labels["y_label"] = _event("y", rows)
        columns = []
        for field in fields(Finding):
            value = labels.get(field.name, field.name if field.name in rows.columns else "NULL")
            type_ = "VARCHAR" if field.type == str | None else "DOUBLE"
            columns.append(f"CAST({value} AS {type_}) AS {field.name}")
        return Findings(rows.project(", ".join(columns)), len(rows), "rr_adj" in rows.columns)

    def first(self, most: int | None) -> list[Finding]:
        return read_findings(self.relation if most is None else self.relation.limit(most))


def has_ratios(rows: DuckDBPyRelation) -> bool:
    return "rr" in rows.columns and is_numeric(rows.types[rows.columns.index("rr")])


def read_findings(relation: DuckDBPyRelation) -> list[Finding]:
    return [Finding(*row) for row in relation.fetchall()]


def _as_relation(result: Any) -> DuckDBPyRelation:
    if isinstance(result, DuckDBPyRelation):
        return result
    try:
        relation: DuckDBPyRelation = Caller({"result": result}, {})(
            duckdb.connect().sql, "FROM result"
        )
    except (duckdb.InvalidInputException, duckdb.CatalogException):
        raise Error(
            "Expected a result of con.sql(...), or a pandas, Polars or Arrow table, "
            f"not {type(result).__name__}."
        ) from None
    return relation


def _group(rows: DuckDBPyRelation) -> str:
    """The GROUP BY keys: columns that are not ours, nor a later DOUBLE such as a user's score."""
    ours = {*_LABEL_COLUMNS, *CELLS, *(measure.column or measure.name for measure in BUILT_IN)}
    ours |= {alias for measure in BUILT_IN for alias in measure.aliases}
    first_of_ours = min(position for position, name in enumerate(rows.columns) if name in ours)
    keys = [
        f"{DUCKDB.text(f'{name} = ')} || {_text(f'#{position + 1}')}"
        for position, (name, type_) in enumerate(zip(rows.columns, rows.types, strict=True))
        if name not in ours and (position < first_of_ours or type_.id not in ("double", "struct"))
    ]
    return f"concat_ws(', ', {', '.join(keys)})" if keys else "NULL"


def _event(side: str, rows: DuckDBPyRelation) -> str:
    if side not in rows.columns:
        return "NULL"
    if f"{side}_column" in rows.columns:
        # In a list, a condition is its own column.
        return (
            f"CASE WHEN {side}_column = {_text(side)} THEN {side}_column "
            f"ELSE {side}_column || ' = ' || {_text(side)} END"
        )
    is_bare_number = is_numeric(rows.types[rows.columns.index(side)])
    return f"'{side} = ' || {_text(side)}" if is_bare_number else _text(side)


def _text(column: str) -> str:
    return f"coalesce(CAST({column} AS VARCHAR), 'NULL')"
