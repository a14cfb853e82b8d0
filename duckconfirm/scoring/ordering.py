"""The keys by which a result is sorted."""

from typing import NamedTuple


class SortKey(NamedTuple):
    sql: str
    column: str | None = None  # if it is just a result column
    direction: str | None = None  # ASC or DESC, if stated
    breaks_ties: bool = False  # it is ours, and only makes the order repeatable

    @staticmethod
    def of(column: str, direction: str, *, breaks_ties: bool = False) -> SortKey:
        return SortKey(f"{column} {direction} NULLS LAST", column, direction, breaks_ties)

    @staticmethod
    def strongest(ratio: str) -> SortKey:
        """By how far the ratio is from 1, on either side."""
        return SortKey(f"abs(ln({ratio})) DESC", ratio, "DESC")
