"""A result of CONFIRM, RULES, CONFOUNDERS or DEPENDENCE, read as rows of one shape."""

from dataclasses import dataclass, fields, replace
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation

from duckconfirm.display import labels
from duckconfirm.display.cells import held, is_numeric, select_from
from duckconfirm.display.finding import Event, Finding, Ratio
from duckconfirm.engines.duckdb.provenance import origin_of
from duckconfirm.engines.duckdb.replacement_scans import Caller
from duckconfirm.errors import Error

_MAIN_COLUMNS = ("rr", "rate_ratio", "cramers_v")
# Where a field of a Finding has another name: the columns whose sum it is.
_OF_RISKS = {
    "events_x": ["n11"],
    "size_x": ["n11", "n10"],
    "events_rest": ["n01"],
    "size_rest": ["n01", "n00"],
}
_OF_RATES = {"size_x": ["time_x"], "size_rest": ["time_rest"]} | {
    f"rr{ending}": [f"rate_ratio{ending}"]
    for ending in ("", "_lower", "_upper", "_adj", "_adj_lower", "_adj_upper", "_safe")
}


@dataclass(frozen=True)
class Findings:
    relation: DuckDBPyRelation  # has each row's `place`, and then the fields of a Finding
    total: int
    columns: frozenset[str]  # of the result itself
    level: float | None
    screened: int | None = None  # pairs, with those that the result leaves out

    @staticmethod
    def of(
        result: Any, x: str | None = None, y: str | None = None, level: float | None = None
    ) -> Findings:
        """From a DuckDB relation, or a pandas, Polars or Arrow table."""
        if origin := origin_of(result):
            x, y, level = x or origin.x, y or origin.y, level or origin.level
        rows = _without_unused(held(_as_relation(result)))
        if not has_findings(rows):
            raise Error(
                "This needs a numeric column named rr, rate_ratio or cramers_v, as CONFIRM, RULES, "
                f"CONFOUNDERS and DEPENDENCE give. The result has {', '.join(rows.columns)}."
            )
        shaped, screened = _in_one_shape(rows, x, y), origin.screened if origin else None
        return Findings(shaped, len(rows), frozenset(rows.columns), level, screened)

    def first(self, most: int | None) -> list[Finding]:
        return self.rows("ORDER BY place" + ("" if most is None else f" LIMIT {most:d}"))

    def rows(self, clauses: str) -> list[Finding]:
        rows = self.ask(f"SELECT * EXCLUDE place FROM result {clauses}")
        return [Finding(group, _event(x), _event(y), *rest) for group, x, y, *rest in rows]

    def ask(self, query: str) -> list[Any]:
        return select_from(self.relation, query).fetchall()

    def count(self, condition: str) -> int:
        return len(self.relation.filter(condition))

    def narrowed(self, query: str) -> Findings:
        relation = select_from(self.relation, query).materialize()
        return replace(self, relation=relation, total=len(relation))

    @property
    def is_adjusted(self) -> bool:
        return not self.columns.isdisjoint(("rr_adj", "rate_ratio_adj"))

    @property
    def has_safe_ratio(self) -> bool:
        return not self.columns.isdisjoint(("rr_safe", "rate_ratio_safe"))

    @property
    def is_whole(self) -> bool:
        """Whether it seems to have all its columns: these are the first that people leave out."""
        return not self.columns.isdisjoint(("kemeny_f", "time_rest"))

    @property
    def has_arms(self) -> bool:
        return self.count("events_x + size_x + events_rest + size_rest IS NOT NULL") > 0

    @property
    def is_of_rates(self) -> bool:
        return "rate_ratio" in self.columns

    @property
    def is_of_columns(self) -> bool:
        return self.columns.isdisjoint(("rr", "rate_ratio"))

    @property
    def is_of_candidates(self) -> bool:
        return labels.has_candidates(self.columns)

    @property
    def is_of_one_pair(self) -> bool:
        """CONFOUNDERS of two conditions, whose rows name only the candidates."""
        return self.is_of_candidates and self.columns.isdisjoint(("x", "y"))

    @property
    def is_of_rules(self) -> bool:
        return "x_events" in self.columns or {"size", "gain"} <= self.columns

    @property
    def is_in_time(self) -> bool:
        return "order_ratio" in self.columns

    @property
    def ratio_name(self) -> str:
        return "rate ratio" if self.is_of_rates else "risk ratio"

    @property
    def ratio_column(self) -> str:
        return "rate_ratio" if self.is_of_rates else "rr"

    @property
    def interval_name(self) -> str:
        return f"{100 * self.level:g}% interval" if self.level else "interval"

    def best_ratio(self, row: Finding) -> Ratio:
        return row.adjusted if self.is_adjusted else row.crude


def _without_unused(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """A table macro leaves NULL the columns of the options that it was not given."""
    options = {"grp": ["grp"], "adjusted_by": ["rr_adj", "rr_adj_lower", "rr_adj_upper"]}
    for sign, columns in options.items():
        is_there = {sign, *columns} <= set(rows.columns)
        if is_there and rows.aggregate(f"count({sign})").fetchall() == [(0,)]:
            rows = rows.project(f"* EXCLUDE ({', '.join(columns)})")
    return rows


def has_findings(rows: DuckDBPyRelation) -> bool:
    types = dict(zip(rows.columns, rows.types, strict=True))
    return any(name in types and is_numeric(types[name]) for name in _MAIN_COLUMNS)


def _in_one_shape(rows: DuckDBPyRelation, x: str | None, y: str | None) -> DuckDBPyRelation:
    named = {
        "group": labels.group_label(rows),
        "candidate": labels.candidate_label(rows, [name for name in (x, y) if name]),
    }
    events = {"x": labels.event("x", rows, x), "y": labels.event("y", rows, y)}
    sources = _OF_RATES if "rate_ratio" in rows.columns else _OF_RISKS
    columns = ["duckconfirm_place AS place"]
    for field in fields(Finding):
        terms = sources.get(field.name, [field.name])
        is_there = set(terms) <= set(rows.columns)
        if field.name in events:
            value = f'CAST({events[field.name]} AS STRUCT(label TEXT, "column" TEXT, value TEXT))'
        elif field.type == str | None:
            value = f"CAST({named.get(field.name, field.name if is_there else 'NULL')} AS TEXT)"
        else:  # not CAST, as a user's key may have the name of a field
            value = " + ".join(f"TRY_CAST({t if is_there else 'NULL'} AS DOUBLE)" for t in terms)
        columns.append(f'{value} AS "{field.name}"')
    numbered = rows.project("*, row_number() OVER () AS duckconfirm_place")
    return numbered.project(", ".join(columns)).materialize()


def _event(parts: dict[str, Any] | None) -> Event | None:
    return Event(**parts) if parts else None


def _as_relation(result: Any) -> DuckDBPyRelation:
    if isinstance(result, DuckDBPyRelation):
        return result
    try:
        relation: DuckDBPyRelation = Caller({"result": result}, {})(
            duckdb.connect().sql, "FROM result"
        )
    except duckdb.InvalidInputException, duckdb.CatalogException:
        raise Error(
            "Expected a result of con.sql(...), or a pandas, Polars or Arrow table, "
            f"not {type(result).__name__}."
        ) from None
    return relation
