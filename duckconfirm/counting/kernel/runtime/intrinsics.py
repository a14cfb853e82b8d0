"""Three machine instructions that Numba has no name for. They work only in compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def _address(context: Any, builder: Any, call: Any, of_type: Any) -> Any:
    """A pointer to `array[at]`, for a call whose arguments are `(array, at)`."""
    signature, (value, at) = call
    array = context.make_array(signature.args[0])(context, builder, value)
    return builder.bitcast(builder.gep(array.data, [at]), of_type.as_pointer())


@_intrinsic
def population_count(typing_context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@_intrinsic
def load_word(typing_context: Any, data: Any, at: Any) -> Any:
    """Eight bytes from any position of a byte array."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, call, ir.IntType(64)), align=1)

    return types.uint64(data, types.int64), generate


@_intrinsic
def prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Start loading an element into cache. `at` counts through the flattened array."""

    def generate(context: Any, builder: Any, *call: Any) -> None:
        address, number = _address(context, builder, call, ir.IntType(8)), ir.IntType(32)
        type_ = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, type_, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # read, keep, data

    return types.void(array, types.int64), generate
