"""The few columns of a result that a reader needs first."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from duckdb import DuckDBPyRelation

from duckconfirm.display.cells import Cells, Column
from duckconfirm.display.finding import Arm, Finding, Ratio, time_unit
from duckconfirm.display.findings import Findings, has_findings
from duckconfirm.display.naming import Names
from duckconfirm.display.wording import amount, number, per_time, percentage, shortened
from duckconfirm.engines.duckdb.provenance import origin_of

_NONE = "-"


@dataclass(frozen=True)
class Brief:
    heading: str  # what all rows share, and what the rates are
    labels: list[Column]
    measures: list[Column]
    total: int

    @staticmethod
    def of(result: DuckDBPyRelation, most: int) -> Brief | None:
        """None if the user chose the columns. The result must be held."""
        origin = origin_of(result)
        if not (origin and origin.is_bare and has_findings(result) and len(result)):
            return None
        findings = Findings.of(result.limit(most), origin.x, origin.y, origin.level)
        rows = findings.first(most)
        labels = _labels(findings, rows)
        return Brief(_heading(findings, rows), labels, _measures(findings, rows), len(result))

    @property
    def cells(self) -> Cells:
        return Cells([*self.labels, *self.measures], self.total)


def _shares_outcome(rows: list[Finding]) -> bool:
    return len({row.y for row in rows}) == 1


def _heading(findings: Findings, rows: list[Finding]) -> str:
    x, y = rows[0].x, rows[0].y
    shared = [("x", x)] * findings.is_of_one_pair + [("y", y)] * _shares_outcome(rows)
    parts = [f"{side}: {event.label}" for side, event in shared if event]
    if findings.is_of_rates:
        parts.append(f"rates {per_time(time_unit(rows))}")
    return "; ".join(parts)


def _labels(findings: Findings, rows: list[Finding]) -> list[Column]:
    names = Names.of(rows)
    columns = {"group": [row.group or "" for row in rows]}
    if not findings.is_of_one_pair:
        columns[_titled("x", names.x_column)] = [names.x(row.x) for row in rows]
    if not _shares_outcome(rows):
        columns[_titled("y", names.y_column)] = [names.y(row.y) for row in rows]
    if findings.is_of_candidates:
        columns["candidate"] = [names.candidate(row) or _NONE for row in rows]
    return [
        Column(name, texts, False)
        for name, texts in columns.items()
        if any(texts) or name != "group"
    ]


def _titled(side: str, column: str | None) -> str:
    return f"{side}: {shortened(column, 40)}" if column else side


def _measures(findings: Findings, rows: list[Finding]) -> list[Column]:
    columns: list[Column] = []

    def add(name: str, text: Callable[[Finding], str], *, is_numeric: bool = True) -> None:
        columns.append(Column(name, list(map(text, rows)), is_numeric))

    if findings.is_of_columns:
        add("n", lambda row: _count(row.n))
        add("cramers_v", lambda row: _formatted(row.cramers_v, ".3f"))
        add("theils_u", lambda row: _formatted(row.theils_u, ".3f"))
        add(
            "p_value", lambda row: "<1e-300" if row.p_value == 0 else _formatted(row.p_value, ".2g")
        )
        return columns
    ratio, unit = findings.ratio_column, time_unit(rows) if findings.is_of_rates else None
    limits = f"{100 * findings.level:g}% CI" if findings.level else "CI"
    if not findings.is_of_one_pair:
        add("events" if unit else "n11", lambda row: _count(row.events_x))
    if findings.is_of_candidates:
        add("rr", lambda row: _short(row.rr))
        add("rr_adj", lambda row: _short(row.rr_adj))
        add(limits, lambda row: _limits(row.adjusted), is_numeric=False)
        add("explained", lambda row: _formatted(row.explained, ".0%"))
        add("verdict", lambda row: row.verdict or _NONE, is_numeric=False)
    else:
        add("with x", lambda row: _rate(row.arms[0], unit) if row.arms else _NONE)
        add("others", lambda row: _rate(row.arms[1], unit) if row.arms else _NONE)
        add(ratio, lambda row: _short(row.rr))
        add(limits, lambda row: _limits(row.crude), is_numeric=False)
        if findings.is_adjusted:
            add(f"{ratio}_adj", lambda row: _short(row.rr_adj))
        add(f"{ratio}_safe", lambda row: "1" if row.rr_safe == 1 else _short(row.rr_safe))
        if findings.is_in_time:
            add("order_ratio", lambda row: _short(row.order_ratio))
        if findings.is_of_rules:
            add("gain", lambda row: _short(row.gain))
    if any(row.flags for row in rows):
        add("flags", lambda row: row.flags or "", is_numeric=False)
    return columns


def _short(value: float | None) -> str:
    """
    >>> [_short(value) for value in (1.3251, 0.9548, 0.996, 1234.5, math.inf, None)]
    ['1.33', '0.95', '0.996', '1234', 'inf', '-']
    """
    if value is None:
        return _NONE
    return "inf" if value == math.inf else number(value, 2 if value < 1 else 3).replace(",", "")


def _limits(ratio: Ratio) -> str:
    return f"{_short(ratio.lower)}-{_short(ratio.upper)}" if ratio.has_limits else _NONE


def _rate(arm: Arm, unit: int | None) -> str:
    if arm.rate is None:
        return _NONE
    if unit:
        return _short(arm.rate * unit)
    return percentage(*arm, digits=2 if arm.rate < 0.0995 else 3).replace("over ", ">")


def _count(value: float | None) -> str:
    return _NONE if value is None else amount(value).replace(",", "")


def _formatted(value: float | None, form: str) -> str:
    return _NONE if value is None else format(value, form)
