"""Chooses a chart for a result. Altair loads only when one is drawn."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from duckconfirm.display.findings import Findings
from duckconfirm.errors import Error

if TYPE_CHECKING:
    from altair import ConcatChart, LayerChart

Kind = Literal["forest", "heatmap"]

_FOREST_ROWS, _HEAT_MAP_EVENTS = 30, 25


def plot(
    result: Any, kind: Kind | None = None, *, limit: int | None = None
) -> LayerChart | ConcatChart:
    """An Altair chart of a CONFIRM or CONFOUNDERS result: a relation, or pandas, Polars or Arrow.

    A "forest" plot shows the first `limit` rows, and a "heatmap" the `limit` commonest events
    on each side. The default is a forest plot, or a heat map for many pairs of many events.
    """
    if kind not in (None, "forest", "heatmap"):
        raise Error(f"kind is 'forest' or 'heatmap', not {kind!r}.")
    if limit is not None and limit < 1:
        raise Error(f"limit is 1 or more, not {limit!r}.")
    require("altair")
    findings = Findings.of(result)
    if not findings.total:
        raise Error("The result has no rows to plot.")
    return draw(findings, kind or suitable_kinds(findings)[-1], limit)


def suitable_kinds(findings: Findings) -> list[Kind]:
    ((fewest_events,),) = findings.relation.aggregate(
        "least(count(DISTINCT x_label), count(DISTINCT y_label))"
    ).fetchall()
    is_a_grid = findings.total > _FOREST_ROWS and fewest_events > 2
    return ["forest", "heatmap"] if is_a_grid else ["forest"]


def draw(findings: Findings, kind: Kind, limit: int | None = None) -> LayerChart | ConcatChart:
    from duckconfirm.display.forest import forest
    from duckconfirm.display.heat_map import heat_map

    if kind == "forest":
        return forest(findings, limit or _FOREST_ROWS)
    return heat_map(findings, limit or _HEAT_MAP_EVENTS)


def require(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Error("Charts and reports need the plot extra: pip install 'duckconfirm[plot]'")
