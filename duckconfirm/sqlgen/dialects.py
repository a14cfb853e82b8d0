"""Where the engines' SQL differs. Everything else that we write is common to both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from textwrap import wrap

from sqlglot import exp

from duckconfirm.errors import MARK

_LONGEST_STRING = 80  # so that a message does not make a line too long to read


@dataclass(frozen=True)
class Dialect:
    """One engine's spelling of each construct, as format strings."""

    name: str
    parameter: str
    wide_integer: str  # holds 38 digits
    raise_error: str
    struct: str
    field: str
    array: str
    list_of_doubles: str
    element: str  # counts from 1; NULL past the end
    length: str
    sequence: str  # both ends included
    explode: str
    transform: str
    fold: str
    sorted_list: str
    set_of: str  # an aggregate: the distinct values other than NULL
    small_table: str  # a hint, after SELECT
    materialized: str
    not_materialized: str
    seconds: str
    is_finite_time: str
    bytewise: str  # text without its collation
    lookalike_key: str  # equal for labels that differ by case, outer spaces or Unicode form

    def text(self, value: str) -> str:
        """A string literal."""
        return exp.Literal.string(value).sql(self.name)

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def fail(self, message: str, *values: str) -> str:
        """An expression that stops the query; each `{}` in the message shows a SQL value."""
        first, *rest = (
            [self.text(line) for line in wrap(text, _LONGEST_STRING, drop_whitespace=False)]
            for text in f"{MARK}{message}".split("{}", len(values))
        )
        parts = first
        for value, after in zip(values, rest, strict=True):
            parts += [f"CAST({value} AS STRING)", *after]
        return self.raise_error.format(f"concat({', '.join(parts)})")

    def make_struct(self, fields: Mapping[str, str]) -> str:
        return self.struct.format(
            ", ".join(self.field.format(name, value) for name, value in fields.items())
        )

    def make_array(self, items: Iterable[str]) -> str:
        return self.array.format(", ".join(items))

    def let(self, variable: str, fields: Mapping[str, str], body: str) -> str:
        """Evaluate each field once; the body reads it as `variable['field']`."""
        once = self.make_array([self.make_struct(fields)])
        return self.element.format(self.transform.format(once, variable, body), 1)


DUCKDB = Dialect(
    name="duckdb",
    parameter="${}",
    wide_integer="HUGEINT",
    raise_error="error({})",
    struct="struct_pack({})",
    field="{} := {}",
    array="[{}]",
    list_of_doubles="DOUBLE[]",
    element="list_extract({}, {})",
    length="len({})",
    sequence="generate_series({}, {})",
    explode="unnest({})",
    transform="list_transform({}, lambda {}: {})",
    fold="list_reduce({0}, lambda {1}, {2}: {3}, {4})",
    sorted_list="list_sort(list({}), 'ASC')",
    set_of="list_distinct(list({}))",
    small_table="",
    materialized="MATERIALIZED ",
    not_materialized="NOT MATERIALIZED ",
    seconds="epoch({})",
    is_finite_time="isfinite({})",
    bytewise="decode(encode({}))",
    lookalike_key="lower(nfc_normalize(trim({}, ' ' || chr(9) || chr(10) || chr(13) || chr(160))))",
)

SPARK = Dialect(
    name="spark",
    parameter=":duckconfirm_{}",
    wide_integer="DECIMAL(38, 0)",
    raise_error="raise_error({})",
    struct="named_struct({})",
    field="'{}', {}",
    array="array({})",
    list_of_doubles="ARRAY<DOUBLE>",
    element="try_element_at({}, {})",
    length="size({})",
    sequence="sequence({}, {})",
    explode="explode({})",
    transform="transform({}, {} -> {})",
    fold="aggregate({0}, {4}, ({1}, {2}) -> {3})",
    sorted_list="array_sort(collect_list({}))",
    set_of="collect_set({})",
    small_table="/*+ BROADCAST({}) */ ",
    materialized="",
    not_materialized="",
    seconds="CAST(CAST({} AS TIMESTAMP) AS DOUBLE)",
    is_finite_time="{} IS NOT NULL",
    bytewise="collate({}, 'UTF8_BINARY')",
    lookalike_key="collate(btrim({}, ' \\t\\n\\r\\u00A0'), 'UNICODE_CI')",
)
