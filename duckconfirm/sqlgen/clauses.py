"""Small pieces of SQL that many steps share."""

from collections.abc import Iterable

from duckconfirm.sqlgen.dialects import Dialect
from duckconfirm.sqlgen.template import Part, Sql, Verbatim, joined, sql, verbatim


def commas(*parts: str | Iterable[str]) -> str:
    """
    >>> commas("a", ["b", "c"], [])
    'a, b, c'
    """
    return joined(", ", parts).text


def all_of(*conditions: str | Iterable[str]) -> str:
    return joined(" AND ", conditions).text


def of(table: str, names: Iterable[str]) -> list[str]:
    return [f"{table}.{name}" for name in names]


def same(left: str, right: str, names: Iterable[str]) -> str:
    """A join condition under which NULL matches NULL, as in GROUP BY."""
    return all_of(f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in names)


def join_on(table: Part, alias: str, condition: str) -> Sql:
    """An inner join, which without a condition is a cross join."""
    template = "JOIN {table} {alias} ON {condition}" if condition else "CROSS JOIN {table} {alias}"
    return sql(template, table=table, alias=alias, condition=condition)


def subquery(query: Sql) -> Sql:
    return sql("(\n  {query}\n)" if "\n" in query.text else "({query})", query=query)


def union_all(queries: Iterable[Part]) -> Sql:
    return joined("\nUNION ALL\n", queries)


def one_of(column: str, numbers: Iterable[int]) -> str:
    listed = list(map(str, numbers))
    return f"{column} = {listed[0]}" if len(listed) == 1 else f"{column} IN ({commas(listed)})"


def case(column: str, results: dict[int, str], otherwise: str = "NULL") -> str:
    """The result that goes with the column's number."""
    branches = " ".join(f"WHEN {number} THEN {result}" for number, result in results.items())
    ending = "END" if otherwise == "NULL" else f"ELSE {otherwise} END"
    return f"CASE {column} {branches} {ending}" if results else otherwise


def literal(dialect: Dialect, text: str) -> Verbatim:
    """The user's text, such as a column's name, as a string."""
    return verbatim(dialect.text(text))
