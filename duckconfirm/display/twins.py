"""Finds events that a chart would draw again under another name."""

from collections import defaultdict
from typing import NamedTuple

from duckconfirm.display.finding import Finding
from duckconfirm.display.findings import Findings

# A row with neither event alone shows that its two events hold the very same rows, unless some
# were left out. Each must be on both sides: a drug does not stand for a reaction.
_TWINS = """
    WITH same AS (
        SELECT "group", x, y FROM result
        WHERE events_x > 0 AND events_x = size_x AND events_rest = 0 AND x <> y
          AND contains(flags, 'nulls_left_out') IS NOT TRUE
          AND x IN (SELECT y FROM result) AND y IN (SELECT x FROM result)
    ), either_way AS (FROM same UNION SELECT "group", y, x FROM same)
    SELECT "group", x AS twin, min(y) AS first FROM either_way GROUP BY ALL HAVING first < twin
"""
_RENAMED = f"""
    WITH twins AS ({_TWINS}), renamed AS (
        SELECT result.*, coalesce(a.first, x) AS first_x, coalesce(b.first, y) AS first_y
        FROM result
        LEFT JOIN twins a ON a.twin = x AND a."group" IS NOT DISTINCT FROM result."group"
        LEFT JOIN twins b ON b.twin = y AND b."group" IS NOT DISTINCT FROM result."group"
    )
    SELECT * EXCLUDE (first_x, first_y)
           REPLACE (if(first_x = first_y, x, first_x) AS x, if(first_x = first_y, y, first_y) AS y)
    FROM renamed
    QUALIFY row_number() OVER (PARTITION BY "group", first_x, first_y ORDER BY place) = 1
"""
# Against one outcome no row compares two events of x, so equal tables are all that can be seen.
# Small ones are often equal by coincidence.
_SAME_TABLE = """
    (PARTITION BY "group", y, events_x, size_x, events_rest, size_rest, round(rr_adj, 9)
     ORDER BY place)
"""
_SOURCE = 'coalesce(x."column", x.label)'  # two values of one column never hold the same rows
_REPEATS = f"""
    least(events_x, size_x - events_x) >= 10 AND {_SOURCE} <> first({_SOURCE}) OVER {_SAME_TABLE}
"""


class Distinct(NamedTuple):
    findings: Findings
    others: dict[str, list[str]]  # for the label of an event, those that it also stands for
    in_common: str

    def are_twins(self, row: Finding) -> bool:
        """Whether the row only says that its two events are one."""
        labels = {event.label for event in (row.x, row.y) if event}
        return len(labels) == 2 and any(labels <= {a, *rest} for a, rest in self.others.items())


def without_twins(findings: Findings) -> Distinct:
    ((xs, ys),) = findings.ask("SELECT count(DISTINCT x), count(DISTINCT y) FROM result")
    if findings.is_of_candidates or findings.is_of_rates or findings.is_in_time or xs < 2:
        return Distinct(findings, {}, "")
    if ys > 1:
        pairs = findings.ask(
            f"SELECT DISTINCT first.label, twin.label FROM ({_TWINS}) ORDER BY ALL"
        )
        kept, in_common = _RENAMED, "the very same rows"
    elif "x_column" not in findings.columns:
        return Distinct(findings, {}, "")
    else:
        first = f"first(x.label) OVER {_SAME_TABLE}"
        pairs = findings.ask(
            f"SELECT {first}, x.label FROM result QUALIFY {_REPEATS} ORDER BY place"
        )
        kept, in_common = f"FROM result QUALIFY ({_REPEATS}) IS NOT TRUE", "the same four counts"
    others = defaultdict(list)
    for label, twin in dict.fromkeys(pairs):
        others[label].append(twin)
    return Distinct(findings.narrowed(kept) if pairs else findings, dict(others), in_common)
