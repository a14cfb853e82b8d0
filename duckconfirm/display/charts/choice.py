"""Chooses a chart for a result."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, get_args

from duckconfirm.display.findings import Findings
from duckconfirm.errors import Error

if TYPE_CHECKING:
    from altair import ConcatChart, LayerChart

Kind = Literal["forest", "bars", "heatmap", "network", "matrix"]

_LIMITS: dict[Kind, int] = {"forest": 30, "bars": 15, "heatmap": 25, "network": 40, "matrix": 25}


def plot(
    result: Any,
    kind: Kind | None = None,
    *,
    limit: int | None = None,
    x: str | None = None,
    y: str | None = None,
) -> LayerChart | ConcatChart:
    """An Altair chart of a result: a relation, or a pandas, Polars or Arrow table.

    A "forest" plot and "bars" show the first `limit` rows, a "network" the `limit` strongest links,
    a "heatmap" the `limit` commonest events on each side, and a "matrix" that many columns.
    `x` and `y` name the columns, which only a relation straight from `sql` knows.
    """
    if kind not in (None, *get_args(Kind)):
        raise Error(f"kind is one of {', '.join(map(repr, get_args(Kind)))}, not {kind!r}.")
    if limit is not None and limit < 1:
        raise Error(f"limit is 1 or more, not {limit!r}.")
    require("altair")
    findings = Findings.of(result, x, y)
    if not findings.total:
        raise Error("The result has no rows to plot.")
    if findings.is_of_columns and kind not in (None, "matrix"):
        raise Error("A result of DEPENDENCE has no ratios. Try kind='matrix'.")
    if kind == "matrix" and not findings.is_of_columns:
        raise Error("A matrix needs a result of DEPENDENCE. Try kind='heatmap'.")
    usual: Kind = (
        "matrix" if findings.is_of_columns else "heatmap" if _is_a_grid(findings) else "forest"
    )
    return draw(findings, kind or usual, limit)


def kinds_to_report(findings: Findings) -> list[Kind]:
    if findings.is_of_columns:
        return ["matrix"]
    has_many_outcomes = _fewest_events(findings) > 2
    suits: dict[Kind, bool] = {
        "network": has_many_outcomes and findings.count(f"{surviving(findings)} AND x <> y") > 2,
        "bars": not has_many_outcomes and findings.has_arms,
        "forest": True,
        "heatmap": _is_a_grid(findings),
    }
    return [kind for kind in suits if suits[kind]]


def surviving(findings: Findings) -> str:
    """The condition that a row is beyond chance, and that nothing tried explains it."""
    if findings.is_of_candidates:
        return "verdict = 'remains'"
    # Where y never comes first, as in a funnel, the order is unknown and the link stays.
    order_agrees = "if(rr_safe > 1, order_ratio_lower > 1, order_ratio_upper < 1) IS NOT FALSE"
    return f"rr_safe <> 1 AND {order_agrees}"


def draw(findings: Findings, kind: Kind, limit: int | None = None) -> LayerChart | ConcatChart:
    from duckconfirm.display.charts.bars import bars
    from duckconfirm.display.charts.forest import forest
    from duckconfirm.display.charts.heat_map import heat_map
    from duckconfirm.display.charts.matrix import matrix
    from duckconfirm.display.charts.network import network

    limit = limit or _LIMITS[kind]
    match kind:
        case "forest":
            return forest(findings, limit)
        case "bars":
            return bars(findings, limit)
        case "heatmap":
            return heat_map(findings, limit)
        case "network":
            return network(findings, surviving(findings), limit)
        case "matrix":
            return matrix(findings, limit)


def require(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Error("Charts and reports need the plot extra: pip install 'duckconfirm[plot]'")


def _is_a_grid(findings: Findings) -> bool:
    is_of_pairs = not (findings.is_of_rules or findings.is_of_candidates)
    return is_of_pairs and findings.total > _LIMITS["forest"] and _fewest_events(findings) > 2


def _fewest_events(findings: Findings) -> int:
    return int(findings.ask("SELECT least(count(DISTINCT x), count(DISTINCT y)) FROM result")[0][0])
