"""A measure's Python function, as an engine calls it."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from duckconfirm.errors import MARK
from duckconfirm.measures.record import Measure


def arrow_function(measure: Measure) -> Callable[..., Any]:
    """The measure's Python function over Arrow arrays, with NULL for NULL and for NaN."""
    function, name = measure.function, measure.name
    assert function is not None

    def over_arrow(*columns: Any) -> Any:
        import pyarrow as pa

        inputs = np.stack([column.to_numpy(zero_copy_only=False) for column in columns])
        known = ~np.isnan(inputs).any(axis=0)
        result = np.full(len(known), np.nan)
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(function(*inputs[:, known]), dtype=np.float64)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise ValueError(
                f"{MARK}The measure {name} failed with {cause}. "
                "Its function must take NumPy arrays and return an array of numbers."
            ) from None
        if values.shape != (known.sum(),):
            raise ValueError(
                f"{MARK}The measure {name} returned an array of shape {values.shape} "
                f"for {known.sum()} tables. It must return one number for each."
            )
        result[known] = values
        return pa.array(result, mask=np.isnan(result))

    # DuckDB counts a function's parameters, and takes *columns for one.
    parameters = [Parameter(column, Parameter.POSITIONAL_ONLY) for column in measure.inputs]
    over_arrow.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return over_arrow
