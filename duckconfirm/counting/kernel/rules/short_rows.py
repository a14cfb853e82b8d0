"""Copies the start of a CSR row with no branch, by vector instructions that Numba cannot name."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

RUN = 16

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@_intrinsic
def copy_while_below(
    typing_context: Any, source: Any, at: Any, limit: Any, target: Any, to: Any
) -> Any:
    """Copy RUN 32-bit integers, and return how many come before the first that reaches `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), RUN)

        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(
                context, builder, arguments[array]
            ).data
            return builder.bitcast(builder.gep(data, [arguments[array + 1]]), vector.as_pointer())

        values, limits = builder.load(address(0), align=4), vector(None)
        builder.store(values, address(3), align=4)
        for lane in range(RUN):
            limits = builder.insert_element(limits, arguments[2], ir.IntType(32)(lane))
        reaching = builder.bitcast(builder.icmp_signed(">=", values, limits), ir.IntType(RUN))
        return builder.zext(builder.cttz(reaching, ir.IntType(1)(0)), ir.IntType(64))

    return types.uint64(source, types.uint64, types.int32, target, types.uint64), generate
