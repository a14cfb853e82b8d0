"""Measures over arrays: Python functions for an engine to call, and sums over strata in NumPy."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from inspect import Parameter, Signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from duckconfirm.errors import MARK
from duckconfirm.measures.record import Measure
from duckconfirm.render.formula import parse
from duckconfirm.render.formulas import Formulas

Array = NDArray[np.float64]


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


def sum_over_strata(
    formulas: Formulas, sums: Sequence[str], cells: Mapping[str, Array]
) -> dict[str, Array]:
    """Each named sum, from cells with a row for each stratum and a column for each pair."""
    values: dict[str, Any] = dict(cells)
    with np.errstate(all="ignore"):
        for name in formulas.depths(sums):
            value = _evaluate(parse(formulas.catalogue.definitions[name].formula), values)
            if formulas.is_summed(name):
                # NaN stands for the NULL of an empty stratum, which SQL's sum skips too.
                value[np.isnan(value)] = 0
                value = value.sum(axis=0)
            values[name] = value
    return {name: values[name] for name in sums}


_OPERATORS: dict[type[exp.Expr], Callable[..., Any]] = {
    exp.Paren: lambda value: value,
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.GT: operator.gt,
    exp.Sqrt: np.sqrt,
    exp.Sign: np.sign,
    exp.Greatest: lambda *values: reduce(np.fmax, values),
}


def _evaluate(node: exp.Expr, values: Mapping[str, Any]) -> Any:
    match node:
        case exp.Column():
            return values[node.name]
        case exp.Literal():
            return float(node.name)
        case exp.Case():
            (branch,) = node.args["ifs"]
            parts = (branch.this, branch.args["true"], node.args["default"])
            return np.where(*(_evaluate(part, values) for part in parts))
    operands = [_evaluate(child, values) for child in node.iter_expressions()]
    if node.name == "exact_difference":
        # The kernel counts units, too few for the rounding of a product to show in a sum.
        return operands[0] - operands[1]
    return _OPERATORS[type(node)](*operands)
