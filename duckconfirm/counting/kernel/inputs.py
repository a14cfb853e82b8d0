"""Which plans the kernel can count, and the rows that it needs for them."""

from dataclasses import dataclass, replace

from duckconfirm.counting.confirm import counts_rows
from duckconfirm.counting.confounders import CELL, cell_of
from duckconfirm.counting.moments import finite_time
from duckconfirm.counting.plan import Column, Kind, Plan, Side, Variable
from duckconfirm.counting.records import add_records, add_units, canonical, value_of
from duckconfirm.counting.steps import Steps, commas, of
from duckconfirm.counting.units import same_unit

_FEWEST_BIT_PAIRS = 64
# DuckDB's threads wait for each other if a batch is less than a row group, of 122,880 rows.
_BATCH_ROWS, _BATCH_VALUES = 1 << 19, 3 << 23
_TEXT_IN_A_VALUE = 32  # bytes


@dataclass(frozen=True)
class Resources:
    threads: int
    memory: int  # bytes
    spill_directory: str | None

    def batch_rows(self, columns: int, text_bytes: int = 0) -> int:
        """Several batches are in hand at once, so a small memory limit calls for small ones."""
        values = min(_BATCH_VALUES, self.memory // (256 * self.threads))
        return max(2048, min(_BATCH_ROWS, values // (columns + text_bytes // _TEXT_IN_A_VALUE)))


class LeftToSql(Exception):
    """The rows turn out to need SQL, which can spill any count and word any refusal."""


@dataclass(frozen=True)
class Screening:
    """A plan over rows, as a list of columns against one."""

    plan: Plan
    x: Side
    y: Side

    @staticmethod
    def of(plan: Plan) -> "Screening | None":
        x, y = (Side("x", plan.candidates, True), CELL) if plan.candidates else (plan.x, plan.y)
        others = tuple(variable for variable in x.variables if variable.var != y.only.var)
        if plan.unit or len(y.variables) > 1 or not others or not (x.is_list or x.only.bins):
            return None
        return Screening(plan, replace(x, variables=others), y)

    @property
    def context(self) -> list[Column]:
        return [*split_columns(self.plan), replace(as_counted(self.y.only, self.y), name="y_value")]

    @property
    def steps_saved(self) -> float:
        """For each row, against SQL, in the time that SQL takes to join a pair of rows."""
        saved = {Kind.CONDITION: 0, Kind.INTEGER: 0.2, Kind.FRACTION: 0.1}
        return sum(10 if v.bins else saved.get(v.column.kind, -0.4) for v in self.x.variables)

    def rows(self) -> str:
        """The context, any weight, and each of x's variables, not yet cut."""
        plan, steps, y = self.plan, Steps(self.plan.dialect), self.y.only
        add_records(steps, plan, [*plan.strata, *[y] * (not plan.candidates)])
        *split, outcome = self.context
        y_value = cell_of(plan) if plan.candidates else value_of(y, self.y, plan.dialect)
        columns = commas(
            (f"{_label(column, column.name)} AS {column.name}" for column in split),
            f"{_label(outcome, y_value)} AS y_value",
            ["weight"] * bool(plan.weight),
            (f"{self._value(variable)} AS {variable.name}" for variable in self.x.variables),
        )
        return steps.query(f"SELECT {columns} FROM records")

    def _value(self, variable: Variable) -> str:
        column = variable.column
        if variable.is_condition:
            return f"CAST({column.name} AS TINYINT)"
        if variable.bins or column.type in ("FLOAT", "DOUBLE"):
            return f"CAST({column.name} AS DOUBLE)"
        return column.name if _fits_int64(column) else value_of(variable, self.x, self.plan.dialect)


def is_bit_matrix(plan: Plan) -> bool:
    """Whether the plan is many yes-or-no columns against many."""
    sizes = len(plan.x.variables), len(plan.y.variables)
    return (
        counts_rows(plan)
        and plan.weight is None
        and min(sizes) > 1
        and sizes[0] * sizes[1] >= _FEWEST_BIT_PAIRS
        and all(variable.is_condition or variable.is_binary for variable in plan.variables)
    )


def can_count(plan: Plan) -> bool:
    labelled = [*plan.keys, *(s.only.column for s in (plan.x, plan.y) if not s.is_list)]
    if counts_rows(plan):
        labelled += [stratum.column for stratum in plan.strata]
    # Labels come back from the kernel as text, so text must stand for them exactly.
    if not all(column.is_canonical or column.kind is Kind.FRACTION for column in labelled):
        return False
    if counts_rows(plan):
        return is_bit_matrix(plan) or Screening.of(plan) is not None
    if plan.window:
        time = plan.window.time
        is_whole = _fits_int64(time) and plan.window.width.is_integer()
        has_exact_ticks = time.kind is Kind.TIME or is_whole or time.type == "DOUBLE"
        one_column = plan.is_symmetric and not plan.x.is_list and not plan.x.only.is_condition
        return has_exact_ticks and one_column and plan.versus is None and plan.least_count > 0
    if plan.activity and plan.activity.left_out:
        return False
    return not plan.stratum_names or plan.least_count > 0


def text_columns(plan: Plan) -> list[Column]:
    columns = [*plan.keys, *plan.unit, *(v.column for v in (*plan.variables, *plan.strata))]
    return [column for column in columns if column.kind is Kind.TEXT]


def _fits_int64(column: Column) -> bool:
    return column.kind is Kind.INTEGER and column.type != "UBIGINT" and "HUGEINT" not in column.type


def _label(column: Column, sql: str) -> str:
    if column.kind is Kind.CONDITION or _fits_int64(column):
        return sql
    return f"CAST({canonical(replace(column, name=sql))} AS STRING)"


def from_label(column: Column) -> str:
    """The column in its own type again."""
    return f"CAST({column.name} AS {column.type}) AS {column.name}"


def as_counted(variable: Variable, side: Side | None = None) -> Column:
    """The variable's column as `records` has it, or as a side's `value`."""
    column = variable.column
    if variable.bins or (side and side.is_list):
        return replace(column, type="VARCHAR", kind=Kind.TEXT, is_canonical=True)
    if side and variable.is_condition:
        return replace(column, type="TINYINT", kind=Kind.INTEGER)
    return column


def _identity(columns: list[Column], table: str) -> str:
    """A BIGINT or bytes that are equal exactly when GROUP BY takes the columns as equal."""
    names = of(table, (column.name for column in columns))
    if len(columns) == 1 and _fits_int64(columns[0]):
        return f"CAST({names[0]} AS BIGINT)"
    if len(columns) == 1 and columns[0].type == "VARCHAR" and columns[0].is_canonical:
        return names[0]
    # A sort key ignores collations, so equal values take one spelling first.
    spelled = (canonical(replace(c, name=n)) for c, n in zip(columns, names, strict=True))
    ordered = (f"{value}, 'asc nulls last'" for value in spelled)
    return f"create_sort_key({commas(ordered)})"


def event_rows(plan: Plan) -> str:
    """The unit, keys, stratum, each variable's value and, in time order, the time and deadline."""
    steps = Steps(plan.dialect)
    add_records(steps, plan)
    columns = [f"{_identity(list(plan.unit), 'r')} AS unit"]
    columns += [f"{_label(key, f'r.{key.name}')} AS {key.name}" for key in plan.keys]
    rows, with_strata = "records r", "r"
    if plan.versus is not None or any(stratum.bins for stratum in plan.strata):
        add_units(steps, replace(plan, activity=None))
        rows, with_strata = f"{rows} JOIN units u ON {same_unit(plan, 'r', 'u')}", "u"
    if plan.strata:
        stratum = _identity([as_counted(stratum) for stratum in plan.strata], with_strata)
        columns.append(f"{stratum} AS stratum")
    columns += ["u.is_reference"] * (plan.versus is not None)
    values = {
        v.name: _label(as_counted(v, side), value_of(v, side, plan.dialect, f"r.{v.name}"))
        for side in (plan.x, plan.y)
        for v in side.variables
    }
    if window := plan.window:
        time = finite_time(plan, window)
        values = {name: f"CASE WHEN {time} IS NOT NULL THEN {v} END" for name, v in values.items()}
        ticks = "epoch_us({})" if window.time.kind is Kind.TIME else "{}"
        if window.time.type == "TIMESTAMP_NS":
            ticks = "epoch_ns({})"
        deadline = ticks.format(f"{time} + {window.within}")
        if window.time.kind is Kind.INTEGER:
            deadline = f"CAST({deadline} AS BIGINT)"
        columns += [f"{ticks.format(time)} AS time", f"{deadline} AS deadline"]
    columns += [f"{value} AS {name}" for name, value in values.items()]
    return steps.query(f"SELECT {commas(columns)} FROM {rows}")


def split_columns(plan: Plan) -> list[Column]:
    return [*plan.keys, *(as_counted(stratum) for stratum in plan.strata)]


def bit_rows(plan: Plan) -> str:
    """Each variable as a byte, with each group and stratum's rows together.

    DuckDB hands over bytes twice as fast as BOOLEANs, which it packs one at a time.
    """
    steps = Steps(plan.dialect)
    rows = add_records(steps, plan)
    if plan.unit:
        rows = add_units(steps, plan, plan.variables)
    split = split_columns(plan)
    labels = (f"{_label(column, column.name)} AS {column.name}" for column in split)
    bits = (f"CAST({v.name} AS UTINYINT) AS {v.name}" for v in plan.variables)
    order = f" ORDER BY {commas(column.name for column in split)}" if split else ""
    return steps.query(f"SELECT {commas(labels, bits)} FROM {rows}{order}")
