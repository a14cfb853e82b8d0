"""A network of the links that survive."""

import altair as alt

from duckconfirm.display.charts.drawing import title, tooltip
from duckconfirm.display.charts.graph import Link, Node, graph
from duckconfirm.display.findings import Findings
from duckconfirm.display.naming import Names, twin_notes
from duckconfirm.display.twins import without_twins
from duckconfirm.display.wording import counted
from duckconfirm.errors import Error

_STRONGEST_FIRST = "ORDER BY abs(ln(rr_safe)) DESC, place"
_BOUND = "coalesce(rr_safe, rr_adj, rr)"  # CONFOUNDERS has no rr_safe


def network(findings: Findings, surviving: str, limit: int) -> alt.LayerChart:
    can_tell = findings.has_safe_ratio or "verdict" in findings.columns
    if findings.is_of_one_pair or not can_tell or findings.count("x IS NULL OR y IS NULL"):
        raise Error("A network needs the columns x, y and rr_safe or verdict. Try kind='forest'.")
    distinct = without_twins(findings)
    has_arrows = findings.is_in_time or findings.is_of_rules
    links = _links(distinct.findings, surviving, has_arrows)
    rows = links.rows(f"{_STRONGEST_FIRST} LIMIT {limit:d}")
    if not rows:
        raise Error("No link survives, so there is no network to draw. Try kind='forest'.")
    count = counted(links.total, "link")
    notes = [f"The {len(rows):,} strongest of {count}." if len(rows) < links.total else f"{count}."]
    # An event that has other links stands for its twins, and needs no line to them.
    linked = {event for row in rows if not distinct.are_twins(row) for event in (row.x, row.y)}
    rows = [row for row in rows if not (distinct.are_twins(row) and linked & {row.x, row.y})]

    names = Names.of(rows)
    has_two_sides = names.x_column != names.y_column
    nodes: dict[tuple[str | None, str], Node] = {}  # each group has nodes of its own
    edges = []
    for row in rows:
        ends = []
        for event, name, is_y in ((row.x, names.x(row.x), False), (row.y, names.y(row.y), True)):
            key = (row.group, event.label if event else "")
            label = ": ".join(filter(None, (row.group, name)))
            nodes.setdefault(key, Node(label, is_y and has_two_sides))
            ends.append(list(nodes).index(key))
        edges.append(
            Link(
                ends[0], ends[1], 1 if row.rr_safe is None else row.rr_safe, tooltip(findings, row)
            )
        )

    notes[0] += f" {_meaning(findings)}"
    if findings.is_of_candidates:
        notes.append("A number is the ratio, adjusted for the candidate that explains most of it.")
    else:
        notes.append("A number is the ratio nearest to 1 that the data support.")
    if has_arrows:
        notes[-1] += " An arrow runs from x to y."
    elif not has_two_sides:
        notes.append("A pair and its mirror are one link, with the stronger number.")
    notes.append(" ".join([*["The shaded boxes are outcomes, y."] * has_two_sides, *names.notes()]))
    notes += twin_notes(distinct, (event for row in rows for event in (row.x, row.y)))
    heading = f"Links that survive {'adjustment' if findings.is_adjusted else 'screening'}"
    drawn = graph(list(nodes.values()), edges, has_arrows=has_arrows)
    return drawn.properties(title=title(heading, notes))


def _links(findings: Findings, surviving: str, has_arrows: bool) -> Findings:
    """One row for each line. A pair with several candidates must survive them all."""
    survivors = findings.narrowed(
        f"SELECT * REPLACE ({_BOUND} AS rr_safe) FROM result WHERE x.label <> y.label "
        f'QUALIFY bool_and({surviving}) OVER (PARTITION BY "group", x, y) '
        'AND place = min(place) OVER (PARTITION BY "group", x, y)'
    )
    if has_arrows:
        return survivors
    pair = f'(PARTITION BY "group", least(x, y), greatest(x, y) {_STRONGEST_FIRST})'
    return survivors.narrowed(f"FROM result QUALIFY row_number() OVER {pair} = 1")


def _meaning(findings: Findings) -> str:
    if findings.is_of_candidates:
        return "Each is beyond chance, and remains after allowing for any one candidate."
    ordered = ", and its order ratio agrees or is unknown" * findings.is_in_time
    return f"Each is beyond chance, allowing for all that was screened{ordered}."
