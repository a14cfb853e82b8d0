"""What kind of column each of DuckDB's types is."""

from collections.abc import Iterator

from duckdb.sqltypes import DuckDBPyType

from duckconfirm.binder.engine import Described
from duckconfirm.planner.columns import Kind

_KINDS = {
    Kind.CONDITION: "boolean",
    Kind.INTEGER: (
        "tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint"
    ),
    Kind.FRACTION: "float double decimal",
    Kind.TEXT: "varchar enum",
    Kind.LIST: "list array",
    Kind.TIME: "date timestamp timestamp_s timestamp_ms timestamp_ns timestamp_with_time_zone",
}
_KIND_OF_TYPE = {name: kind for kind, names in _KINDS.items() for name in names.split()}


def described(name: str, type_: DuckDBPyType) -> Described:
    """As if no text in it had a collation, which a type does not show."""
    is_canonical = all(_has_one_spelling(part) for _, part in parts_of(name, type_))
    return Described(name, str(type_), kind_of(type_), is_canonical)


def kind_of(type_: DuckDBPyType) -> Kind:
    return _KIND_OF_TYPE.get(type_.id.replace(" ", "_"), Kind.OTHER)


def parts_of(value: str, type_: DuckDBPyType) -> Iterator[tuple[str, DuckDBPyType]]:
    """The value itself or, for a struct, SQL for each of its fields."""
    if type_.id not in ("struct", "tuple"):
        yield value, type_
        return
    for place, (_, field) in enumerate(type_.children, start=1):
        assert isinstance(field, DuckDBPyType)
        yield from parts_of(f"struct_extract_at({value}, {place})", field)


def _has_one_spelling(type_: DuckDBPyType) -> bool:
    # 0.0 equals -0.0, and a month equals 30 days.
    if kind_of(type_) in (Kind.OTHER, Kind.LIST):
        return type_.id in ("uuid", "time", "blob")
    return type_.id not in ("float", "double")
