"""Named SQL steps, chained as CTEs."""

import re
from collections import Counter
from collections.abc import Iterable

from duckconfirm.dialects import Dialect

_READS = re.compile(r"\b(?:FROM|JOIN) (\w+)")


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._queries: dict[str, str] = {}
        self._supplied: set[str] = set()
        self._recomputed: set[str] = set()

    def add(self, name: str, query: str, *, keep: bool = True) -> str:
        """Name a query. Without `keep`, it is cheaper to compute again than to hold."""
        if name not in self._supplied:
            self._queries[name] = query
            if not keep:
                self._recomputed.add(name)
        return name

    def supply(self, name: str, query: str) -> None:
        """Give a step its rows from elsewhere. Whatever only its own SQL needed is left out."""
        self._queries[name] = query
        self._supplied.add(name)

    def is_supplied(self, name: str) -> bool:
        return name in self._supplied

    def readers(self, final: str) -> Counter[str]:
        """How often each table is read on the way to the final query."""
        reads = Counter(_READS.findall(final))
        for name, query in reversed(self._queries.items()):
            times = reads[name] if name in self._recomputed else min(reads[name], 1)
            reads.update(_READS.findall(query) * times)
        return reads

    def query(self, final: str) -> str:
        """The final query after the steps that it needs. A step read twice is computed once."""
        reads = self.readers(final)
        ctes = [
            f"{name} AS {self._hint(name) if reads[name] > 1 else ''}(\n  {query}\n)"
            for name, query in self._queries.items()
            if reads[name]
        ]
        return "WITH " + ",\n".join(ctes) + f"\n{final}" if ctes else final

    def _hint(self, name: str) -> str:
        return (
            self.dialect.not_materialized if name in self._recomputed else self.dialect.materialized
        )


def commas(*parts: str | Iterable[str]) -> str:
    """
    >>> commas("a", ["b", "c"], [])
    'a, b, c'
    """
    return ", ".join(name for part in parts for name in ([part] if isinstance(part, str) else part))


def of(table: str, names: Iterable[str]) -> list[str]:
    return [f"{table}.{name}" for name in names]


def same(left: str, right: str, names: Iterable[str], *more: str) -> str:
    """A join condition under which NULL matches NULL, as in GROUP BY."""
    matches = [f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in names]
    return " AND ".join([*more, *matches]) or "true"


def group_by(*parts: str | Iterable[str]) -> str:
    names = commas(*parts)
    return f" GROUP BY {names}" if names else ""


def partition_by(*parts: str | Iterable[str]) -> str:
    names = commas(*parts)
    return f"PARTITION BY {names}" if names else ""


def where(*conditions: str) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""


def union_all(queries: Iterable[str]) -> str:
    return "\n  UNION ALL ".join(queries)


def one_of(column: str, numbers: Iterable[int]) -> str:
    listed = commas(map(str, numbers))
    return f"{column} IN ({listed})" if listed else "false"


def case(column: str, results: dict[int, str], otherwise: str = "NULL") -> str:
    """The result that goes with the column's number."""
    branches = " ".join(f"WHEN {number} THEN {result}" for number, result in results.items())
    return f"CASE {column} {branches} ELSE {otherwise} END" if results else otherwise
