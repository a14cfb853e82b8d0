"""Where the engines' SQL differs. Everything else that we write is common to both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import wrap

from sqlglot import exp

from duckconfirm.errors import MARK

_LONGEST_STRING = 80  # so that a message does not make a line too long to read
_HALF_WIDTH = "abcdefghijklmnopqrstuvwxyz0123456789!#%&()*+,-./:?"
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in _HALF_WIDTH)
_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_SPARK_MICROSECONDS = f"timestampdiff(MICROSECOND, {_SPARK_EPOCH}, CAST({{}} AS TIMESTAMP_NTZ))"


@lru_cache(maxsize=1024)
def _quoted(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


@dataclass(frozen=True, eq=False)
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
    zoned_time: str  # the name of its type
    in_utc: str  # a zoned time as a plain one
    microseconds: str  # since 1970
    from_microseconds: str
    zoned_from_microseconds: str
    parse_time: str  # an example
    bytewise: str  # text without its collation
    matches: str  # a regular expression
    lookalike_key: str  # equal for labels that differ by case, spaces or Unicode form
    type_of: str  # empty where a view keeps its columns' types anyway
    row_id: str  # given all the columns

    def side_by_side(self, lists: Sequence[str]) -> str:
        """Select items for the lists' elements, padded with NULLs to one row at least."""
        if self.name == "spark":
            filled = ", ".join(f"coalesce({name}, array())" for name in lists)
            return f"inline_outer(arrays_zip({filled})) AS ({', '.join(lists)})"
        padded = f"CASE WHEN len({lists[0]}) > 0 THEN {lists[0]} ELSE [NULL] END"
        items = zip([padded, *lists[1:]], lists, strict=True)
        return ", ".join(f"unnest({value}) AS {name}" for value, name in items)

    def text(self, value: str) -> str:
        """A string literal."""
        return exp.Literal.string(value).sql(self.name)

    def identifier(self, name: str) -> str:
        return _quoted(name, self.name)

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
    zoned_time="TIMESTAMP WITH TIME ZONE",
    in_utc="coalesce(make_timestamp(epoch_us({})), 'infinity')",
    microseconds="epoch_us({})",
    from_microseconds="make_timestamp({})",
    zoned_from_microseconds="make_timestamptz({})",
    parse_time="strptime({}, '%m/%d/%Y %H:%M')",
    bytewise='(decode(encode({})) COLLATE "binary")',
    matches="regexp_matches({}, {})",
    # DuckDB has no NFKC, so the full-width forms are mapped by hand. Tidy ASCII is spared that.
    lookalike_key=(
        "CASE WHEN regexp_full_match({0}, '[!-~]+( [!-~]+)*') THEN lower({0}) "
        "ELSE trim(regexp_replace(translate(lower(nfc_normalize({0})), "
        f"'{_FULL_WIDTH}', '{_HALF_WIDTH}'), '[\\s\\pZ]+', ' ', 'g')) END"
    ),
    type_of="typeof({})",
    row_id="row_number() OVER ()",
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
    seconds=f"{_SPARK_MICROSECONDS} / 1e6",
    is_finite_time="{} IS NOT NULL",
    zoned_time="TIMESTAMP",
    in_utc=f"timestampadd(MICROSECOND, unix_micros({{}}), {_SPARK_EPOCH})",
    microseconds=_SPARK_MICROSECONDS,
    from_microseconds=f"timestampadd(MICROSECOND, {{}}, {_SPARK_EPOCH})",
    zoned_from_microseconds="timestamp_micros({})",
    parse_time="to_timestamp({}, 'M/d/yyyy H:mm')",
    bytewise="collate({}, 'UTF8_BINARY')",
    matches="regexp_like({}, {})",
    lookalike_key="collate(trim(regexp_replace({}, '[\\\\s\\\\pZ]+', ' ')), 'UNICODE_CI')",
    type_of="",
    # The same at each reading, since Spark may compute a step twice. Equal rows are alike anyway.
    row_id="concat(to_json(struct({0})), row_number() OVER (PARTITION BY {0} ORDER BY 1))",
)
