"""The SELECTs and CTEs at one level of brackets, cut into their clauses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from duckconfirm.syntax.tokens import (
    Kind,
    Node,
    Span,
    folded,
    key_at,
    nodes_within,
    spans_within,
    split,
)

_PARQUET_READERS = ("READ_PARQUET", "PARQUET_SCAN")
_SPECIAL_IN_A_PATH = re.compile(r"[*?\[=]|://")  # a glob, a Hive partition or another file system
_CLAUSES = (
    ("SELECT",),
    ("FROM",),
    ("WHERE",),
    ("GROUP", "BY"),
    ("HAVING",),
    ("WINDOW",),
    ("QUALIFY",),
    ("USING", "SAMPLE"),
    ("ORDER", "BY"),
    ("LIMIT",),
    ("OFFSET",),
    ("FETCH",),
)
_CLAUSE_WORDS = {words[0]: words for words in _CLAUSES}
_SET_OPERATORS = ("UNION", "EXCEPT", "INTERSECT")
_JOIN_KINDS = frozenset(
    {"INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS", "NATURAL"}
    | {"SEMI", "ANTI", "ASOF", "POSITIONAL"}
)
_AFTER_A_TABLE = _JOIN_KINDS | {",", "JOIN", "ON", "USING", "TABLESAMPLE", "PIVOT", "UNPIVOT"}
_ENDINGS = {("ON", "CONFLICT"), ("WITH", "DATA"), ("WITH", "NO")}
# After the last SELECT of a set operation, these belong to the whole operation.
ORDERING = ("ORDER BY", "LIMIT", "OFFSET", "FETCH")


@dataclass(eq=False)
class Select:
    nodes: list[Node] = field(default_factory=list)
    clauses: dict[str, list[Node]] = field(default_factory=dict)  # without their keywords

    @property
    def quantifier(self) -> Span:
        """DISTINCT, DISTINCT ON (...) or ALL, if the select list starts with one."""
        nodes = self.clauses.get("SELECT", [])
        if key_at(nodes, 0) not in ("DISTINCT", "ALL"):
            return []
        return nodes[:3] if key_at(nodes, 1) == "ON" else nodes[:1]

    @property
    def items(self) -> list[Span]:
        return split(self.clauses.get("SELECT", [])[len(self.quantifier) :])

    def tables_seen_from(self, node: Node) -> Span:
        """The FROM clause, or for a table within it, the tables before that one."""
        tables = self.clauses.get("FROM", [])
        if not tables or not tables[0].start <= node.start < tables[-1].end:
            return tables
        end = tables.index(node)
        while end and key_at(tables, end) not in (",", "JOIN"):
            end -= 1
        while key_at(tables, end - 1) in _JOIN_KINDS:
            end -= 1
        return tables[:end]


def changed_table(span: Span) -> Span:
    """The table of an UPDATE, with its alias."""
    keys = [node.key for node in span] if key_at(span, 0) in ("UPDATE", "WITH") else []
    is_update = "UPDATE" in keys and "SET" in keys
    return span[keys.index("UPDATE") + 1 : keys.index("SET")] if is_update else ()


def table_names(tables: Span) -> set[str | None]:
    """The names in a FROM clause that can qualify a column."""
    names: set[str | None] = set()
    for position, node in enumerate(tables):
        before, after = key_at(tables, position - 1), key_at(tables, position + 1)
        starts_table = position == 0 or before in (",", "JOIN")
        if starts_table and node.key == "(" and not node.is_subquery:
            names |= table_names(node.items)
        elif starts_table and node.kind is Kind.LITERAL:
            names.add(folded(file_alias(node.text.strip("'"))))
        elif node.name and after != ".":
            names.add(node.name)
    return names


def file_alias(path: str) -> str:
    """What a query calls a file that has no alias.

    >>> file_alias("data/sales.csv.gz")
    'sales'
    """
    return PurePath(path).name.split(".")[0]


def parquet_path(tables: Span) -> str | None:
    """The path, if a FROM clause is one local Parquet file with no options."""
    is_called = key_at(tables, 0) in _PARQUET_READERS and key_at(tables, 1) == "("
    path, alias = (tables[1].items, tables[2:]) if is_called else (tables[:1], tables[1:])
    if len(path) != 1 or path[0].kind not in (Kind.LITERAL, Kind.QUOTED_NAME):
        return None
    name, is_alone = path[0].text.strip("'"), len(alias) <= 2 and all(node.name for node in alias)
    is_parquet = is_called or name.lower().endswith(".parquet")
    return name if is_alone and is_parquet and not _SPECIAL_IN_A_PATH.search(name) else None


def table_references(span: Span) -> Iterator[tuple[Span, bool]]:
    """Each file, table or table function in a FROM clause, and whether it has an alias."""
    for inner in spans_within(span):
        for select in selects_in(inner):
            yield from _references(select.clauses.get("FROM", []))


def _references(tables: Span) -> Iterator[tuple[Span, bool]]:
    for at, node in enumerate(tables):
        has_prefix = key_at(tables, at - 1) == ":" and key_at(tables, at - 2) != ":"
        if at and key_at(tables, at - 1) not in (",", "JOIN") and not has_prefix:
            continue
        if node.kind is not Kind.BRACKETS:
            end = at + 1 + (key_at(tables, at + 1) == "(")
            is_named = end < len(tables) and tables[end].key not in _AFTER_A_TABLE
            yield tables[at:end], has_prefix or is_named
        elif not node.is_subquery:
            yield from _references(node.items)


def selects_in(span: Span) -> list[Select]:
    found: list[Select] = []
    current: Select | None = None
    body: list[Node] = []
    in_set_operation, position = False, 0
    while position < len(span):
        words = _clause_at(span, position, inside=current is not None)
        clause = " ".join(words)
        if clause in _SET_OPERATORS:
            current, in_set_operation = None, True
        elif clause == "END" or (in_set_operation and clause in ORDERING):
            current = None
        elif clause in ("SELECT", "FROM") and (current is None or clause in current.clauses):
            found.append(current := Select())
        nodes = span[position : position + (len(words) or 1)]
        position += len(nodes)
        if current is None:
            continue
        current.nodes += nodes
        if clause:
            body = current.clauses.setdefault(clause, [])
        else:
            body += nodes
    return found


def _clause_at(span: Span, position: int, *, inside: bool) -> tuple[str, ...]:
    """The keywords of the clause or operator that starts here, or END, or nothing."""
    before, key, after = (key_at(span, position + offset) for offset in (-1, 0, 1))
    if before == "." or (inside and before == "AS"):
        return ()
    if key == "RETURNING" or (key, after) in _ENDINGS:
        return ("END",)
    if key in _SET_OPERATORS:
        return (key,)
    if key == "FROM" and before == "DISTINCT" and key_at(span, position - 2) in ("IS", "NOT"):
        return ()
    words = _CLAUSE_WORDS.get(key, ())
    return words if words[1:] in ((), (after,)) else ()


@dataclass(frozen=True)
class Cte:
    name: str
    nodes: Span  # from its name to the end of its body
    is_recursive: bool

    @property
    def writes(self) -> bool:
        verbs = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY")
        return any(
            key_at(node.items, 0) in verbs and len(node.items) > 1
            for node in nodes_within(self.nodes)
        )


def ctes_in(span: Span) -> list[list[Cte]]:
    """The definitions of each WITH clause."""
    clauses = []
    for position, node in enumerate(span):
        if node.key == "WITH" and key_at(span, position - 1) != ".":
            recursive = key_at(span, position + 1) == "RECURSIVE"
            if definitions := _definitions(span, position + 1 + recursive, recursive):
                clauses.append(definitions)
    return clauses


def _definitions(span: Span, start: int, recursive: bool) -> list[Cte]:
    found = []
    preamble = ("(", "USING", "KEY", "AS", "NOT", "MATERIALIZED")
    position = start + 1
    while key_at(span, position) in preamble:
        if span[position].key == "(" and key_at(span, position - 1) in ("AS", "MATERIALIZED"):
            found.append(Cte(folded(span[start].text), span[start : position + 1], recursive))
            if key_at(span, position + 1) != ",":
                break
            start = position = position + 2
        position += 1
    return found
