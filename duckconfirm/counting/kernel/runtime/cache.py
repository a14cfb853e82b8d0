"""A cache of compiled code that is never stale, and whose faults cost only time.

Numba's own watches only the file that defines a function, though the code also holds the helpers
and constants that it imports.
"""

import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import resources
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from duckconfirm.version import VERSION

# Far quicker than parsing. The linter allows no relative import, and one module for each `import`.
_IMPORT = re.compile(
    r"^ *(?:from|import) (duckconfirm[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE
)


class SourcesCache(FunctionCache):  # type: ignore[misc]
    """In Numba's usual place: beside the source, or else in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _stamp(function.__module__)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load all that it needs to compile, which takes a third of a second.
        rtsys.initialize(target_context)
        with suppress(Exception):  # a damaged pickle can raise anything
            if (loaded := self._load_overload(sig, target_context)) is not None:
                return loaded
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


@cache
def _announce_compiling() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("duckconfirm: compiling the kernel, once for each install...", file=sys.stderr)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each data file says what it holds, under a checksum.

    Numba writes the index first and reuses the names of data files. After a failed write, or a race
    between processes, the index would lead to the code of older sources or of other types.
    """

    def save(self, key: Any, data: Any) -> None:
        contents = dumps((self._version, self._source_stamp, key, data))
        super().save(key, (sha256(contents).digest(), contents))

    def load(self, key: Any) -> Any:
        checksum, contents = super().load(key) or (None, b"")
        if sha256(contents).digest() != checksum:
            return None
        *label, data = pickle.loads(contents)
        return data if label == [self._version, self._source_stamp, key] else None

    def _load_index(self) -> Any:
        with suppress(Exception):  # so that the next save replaces a damaged one
            return super()._load_index()
        return {}


def sources_of(module: str) -> set[str]:
    """The module, and those of ours that it imports, directly or not."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and (source := _source(name)) is not None:
            found.add(name)
            waiting += _imported_by(source)
    return found


@cache
def _stamp(module: str) -> bytes:
    # A process that outlives an upgrade reads the new files, but has the old version in memory.
    sources = (f"{name}\0{_source(name)}" for name in sorted(sources_of(module)))
    return sha256("\0".join([VERSION, *sources]).encode()).digest()


@cache
def _imported_by(source: str) -> list[str]:
    """The names that may be modules."""
    return [
        name
        for module, members in _IMPORT.findall(source)
        for name in (module, *(f"{module}.{member}" for member in re.findall(r"\w+", members)))
    ]


@cache
def _source(module: str) -> str | None:
    package, *parts = module.split(".")
    if package == "duckconfirm":
        for path in ("/".join(parts) + ".py", "/".join([*parts, "__init__.py"])):
            if (file := resources.files(package).joinpath(path)).is_file():
                return file.read_text(encoding="utf-8")
    return None
