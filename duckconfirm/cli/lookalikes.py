"""Names the labels that were counted apart although they look the same."""

import unicodedata

from duckdb import DuckDBPyRelation

from duckconfirm.display.cells import held, select_from
from duckconfirm.measures.flags import LOOKALIKE_LABEL
from duckconfirm.sqlgen.dialects import DUCKDB

_MOST_NAMED = 10
_REMEDY = (
    "To merge those that differ in case, spaces or accents' encoding, write in place of col:\n"
    r"  trim(regexp_replace(lower(nfc_normalize(col)), '[\s\pZ]+', ' ', 'g'))"
)


def find(result: DuckDBPyRelation) -> tuple[DuckDBPyRelation, str | None]:
    """The result, safe to read again without running its query twice, and a warning about it."""
    types = dict(zip(result.columns, map(str, result.types), strict=True))
    if types.get("flags") != "VARCHAR":
        return result, None
    result = held(result)
    flagged = result.filter(f"contains(flags, '{LOOKALIKE_LABEL.name}')")
    if not flagged.limit(1).fetchall():
        return result, None
    sides = [side for side in "xy" if side in types]
    groups = select_from(flagged, _groups_query(sides)).fetchall() if sides else []
    lines = [f"  {', '.join(map(_spelled, labels))}" for labels, _ in groups[:_MOST_NAMED]]
    if len(groups) > _MOST_NAMED:
        lines.append(f"  and {len(groups) - _MOST_NAMED:,} more")
    if groups and not groups[0][1]:
        lines.insert(0, "Each flagged row has one. The labels on those rows are:")
    heading = "Warning: labels that differ only by case, spaces or Unicode form were counted apart."
    return result, "\n".join([heading, *lines, _REMEDY])


def _groups_query(sides: list[str]) -> str:
    """Sets of labels that look alike. If the rows show no such set, then each label alone."""
    labels = ", ".join(f"CAST({side} AS VARCHAR)" for side in sides)
    return f"""
        SELECT list(label ORDER BY label) AS labels, count(*) > 1 AS is_certain
        FROM (SELECT DISTINCT unnest([{labels}]) AS label FROM result)
        WHERE label IS NOT NULL
        GROUP BY {DUCKDB.lookalike_key.format("label")}
        QUALIFY is_certain = max(is_certain) OVER ()
        ORDER BY labels
    """


def _spelled(label: str) -> str:
    r"""In quotes, with escapes where two forms of one word would print the same.

    >>> print(_spelled("cafe\u0301"), _spelled("Milk "))
    'cafe\u0301' 'Milk '
    """
    return repr(label) if unicodedata.is_normalized("NFC", label) else ascii(label)
