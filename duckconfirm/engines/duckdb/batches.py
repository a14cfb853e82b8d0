"""DuckDB's Arrow stream, in the types that the kernel reads."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

# What the arrow_* settings can send in place of the usual types. Arrow cannot `take` from a view.
_USUAL_TYPES = {
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.bool8(): pa.bool_(),
}


def plain_batches(stream: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """In the usual types, with names in lower case, and with DuckDB's own exceptions."""
    usual = pa.schema((f.name.lower(), _USUAL_TYPES.get(f.type, f.type)) for f in stream.schema)
    is_usual = usual.equals(stream.schema)
    try:
        for batch in stream:
            yield batch if is_usual else batch.rename_columns(usual.names).cast(usual)
    except OSError as error:
        raise _as_duckdb_error(str(error)) from None


def _as_duckdb_error(message: str) -> duckdb.Error:
    """Only the message crosses a stream. It starts with the kind, as in `Conversion Error: `."""
    kind = message.partition(" Error: ")[0].replace(" ", "").lower()
    classes = {name.lower(): value for name, value in vars(duckdb).items()}
    error: duckdb.Error = classes.get(f"{kind}exception", duckdb.Error)(message)
    return error
