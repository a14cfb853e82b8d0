"""Calls DuckDB as if from the user's own code, so that it finds the user's DataFrames."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

_CALL = compile("_duckconfirm_call()", "<duckconfirm>", "eval")


@dataclass(slots=True)
class Caller:
    globals: dict[str, Any]
    locals: Mapping[str, Any]

    @staticmethod
    def of_this_function() -> Caller:
        frame = sys._getframe(2)
        return Caller(frame.f_globals, {} if frame.f_locals is frame.f_globals else frame.f_locals)

    def __call__(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """DuckDB looks for table names in the frame that calls it, so this makes such a frame."""
        call = partial(function, *args, **kwargs)
        return eval(_CALL, self.globals, {**self.locals, "_duckconfirm_call": call})
