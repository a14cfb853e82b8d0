"""Decorators that compile a function with Numba, and helpers for the arrays that it takes.

Compiled code releases the GIL and checks no bounds. Its inner loops index with unsigned integers,
which spares Numba a test for a negative index on each access. Taking an array out of a named tuple
counts a reference in `compiled` code, so do it before the loop.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from duckconfirm.counting.kernel.runtime.cache import SourcesCache

Array = NDArray[Any]


def compiled[F: Callable[..., Any]](function: F, **options: bool) -> F:
    """Compile on first use, and keep the code for later processes."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable
        dispatcher._cache = SourcesCache(function)
    return cast(F, dispatcher)


def looping[F: Callable[..., Any]](function: F) -> F:
    """Compile without reference counting. Slices then cost nothing, but no array can be made."""
    return compiled(function, _nrt=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper into its callers. A real call would count references to each array."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def read_only(array: Array) -> Array:
    """A read-only view. Passing arrays of both kinds would make Numba compile a function twice."""
    view = array.view()
    view.flags.writeable = False
    return view


def with_room(array: Array, rows: int) -> Array:
    """The array, or a longer one that starts with it and goes on with zeros."""
    if len(array) >= rows:
        return array
    longer = np.zeros((2 * int(rows), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
