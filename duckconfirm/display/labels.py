"""SQL that names a row's group, events and candidate. It reads the result's own columns."""

from collections.abc import Collection

from duckdb import DuckDBPyRelation

from duckconfirm.display.cells import is_numeric
from duckconfirm.measures.catalogue import BUILT_IN
from duckconfirm.measures.record import CELLS
from duckconfirm.sqlgen.dialects import DUCKDB

AND = " AND "  # between the events of a rule

_NOT_MEASURES = {"x", "y", "x_column", "y_column", "x_events", "adjusted_by", "determined_by"}
_NOT_MEASURES |= {"n_used", "events_x", "events_rest", "time_x", "time_rest", *CELLS}
# Names that may be a user's key, unless the result has this other column too.
_OURS_BESIDE = {"size": "gain", "n": "cramers_v"}
_OF_CANDIDATES = {"candidate", "value", "verdict"}


def has_candidates(columns: Collection[str]) -> bool:
    """Whether these are of CONFOUNDERS, and not of a query with a key named candidate."""
    return "candidate" in columns and {"baseline_risk", "time_x", "cramers_v"}.isdisjoint(columns)


def group_label(rows: DuckDBPyRelation) -> str:
    """The GROUP BY keys: columns that are not ours, nor a later DOUBLE such as a user's score."""
    ours = _our_columns(rows)
    first_of_ours = next((at for at, name in enumerate(rows.columns) if name in ours), 0)
    keys = [
        f"{DUCKDB.text(f'{name} = ')} || {_text(f'#{position + 1}')}"
        for position, (name, type_) in enumerate(zip(rows.columns, rows.types, strict=True))
        if name not in ours
        and (position < first_of_ours or name == "grp" or type_.id not in ("double", "struct"))
    ]
    return f"concat_ws(', ', {', '.join(keys)})" if keys else "NULL"


def _our_columns(rows: DuckDBPyRelation) -> set[str]:
    ours = _NOT_MEASURES | {name for name, other in _OURS_BESIDE.items() if other in rows.columns}
    ours |= _OF_CANDIDATES if has_candidates(rows.columns) else set()
    texts = {n for n, type_ in zip(rows.columns, rows.types, strict=True) if not is_numeric(type_)}
    for measure in BUILT_IN:
        names = {measure.column or measure.name, *measure.aliases} - {
            *_OF_CANDIDATES,
            *_OURS_BESIDE,
        }
        ours |= names - texts if measure.type == "DOUBLE" else names  # such as a key named support
    return ours


def event(side: str, rows: DuckDBPyRelation, name: str | None) -> str:
    """The fields of an Event. `name` is that of the side's column, if it has only one."""
    named = DUCKDB.text(name) if name else None
    column = f"{side}_column" if f"{side}_column" in rows.columns else named
    if side not in rows.columns:  # a whole column, or the one event of CONFOUNDERS
        return _event(column, "NULL", column) if column else "NULL"
    value = _text(side)
    if column is None:
        is_number = is_numeric(rows.types[rows.columns.index(side)])
        return _event(f"'{side} = ' || {value}" if is_number else value, "NULL", value)
    label = _with_column(column, value)
    if side == "x" and "x_events" in rows.columns:
        each = f"list_transform(x_events, lambda part: {_within_rule(column, 'part')})"
        label = f"array_to_string({each}, '{AND}')"
    return _event(label, f"CASE WHEN {label} <> {value} THEN {column} END", value)


def candidate_label(rows: DuckDBPyRelation, names: list[str]) -> str:
    """A whole column, or one of its events where each has a row of its own."""
    if not has_candidates(rows.columns):
        return "NULL"
    if "value" not in rows.columns:
        return "candidate"
    pair = [side for side in ("x_column", "x", "y_column", "y") if side in rows.columns]
    same = ", ".join([group_label(rows), *pair, "candidate"])
    tests = [f"count(*) OVER (PARTITION BY {same}) > 1"]
    tests += [f"candidate = {DUCKDB.text(name)}" for name in names]
    is_event = f"value IS NOT NULL AND ({' OR '.join(tests)})"
    return f"CASE WHEN {is_event} THEN {_with_column('candidate', 'value')} ELSE candidate END"


def _with_column(column: str, value: str) -> str:
    # A condition is its own column.
    return (
        f"CASE WHEN {column} = {value} THEN {value} "
        f"WHEN {value} = 'is NULL' THEN {column} || ' is NULL' "
        f"ELSE {column} || ' = ' || {value} END"
    )


def _within_rule(column: str, part: str) -> str:
    """Outside baskets, the events of a rule name their columns already."""
    is_named = " OR ".join(
        f"starts_with({part}, {column} || ' {sign} ')" for sign in ("=", "<", ">=")
    )
    return f"CASE WHEN {is_named} THEN {part} ELSE {_with_column(column, part)} END"


def _event(label: str, column: str, value: str) -> str:
    return f"{{'label': {label}, 'column': CAST({column} AS VARCHAR), 'value': {value}}}"


def _text(column: str) -> str:
    return f"coalesce(CAST({column} AS VARCHAR), 'NULL')"
