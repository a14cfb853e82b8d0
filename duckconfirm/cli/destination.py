"""Where a result goes, and in which format. Nothing arrives there until it is complete."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyRelation

from duckconfirm.cli import formats
from duckconfirm.display import report
from duckconfirm.display.printable import printable
from duckconfirm.errors import Error

_FORMAT_OF_ENDING = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".json": "json",
    ".md": "markdown",
    ".html": "html",
}


@dataclass(frozen=True)
class Destination:
    format: str
    file: Path | None  # None for standard output

    @staticmethod
    def of(format_name: str | None, file: Path | None) -> Destination:
        if file is None:
            return Destination(format_name or "table", None)
        implied = _FORMAT_OF_ENDING.get(file.suffix.lower(), format_name)
        if implied is None:
            raise Error(
                f"The name {file} does not say which format to write. "
                f"End it with one of {', '.join(_FORMAT_OF_ENDING)}, or add --format."
            )
        if format_name not in (None, implied):
            raise Error(f"--format {format_name} contradicts the name {file}. Leave it out.")
        if file.exists() and not file.is_file():
            raise Error(f"{file} is not a regular file. Give -o the name of one, or leave it out.")
        if implied == "html":
            report.require_libraries()  # now, and not after a long query
        return Destination(implied, file.resolve())  # through a symbolic link, to its target

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A place to write, beside the file, since only a rename within one disk is atomic."""
        parent = self.file.parent if self.file else None
        try:
            scratch = tempfile.TemporaryDirectory(prefix=".duckconfirm-", dir=parent)
        except OSError as error:
            raise Error(
                f"Cannot write in {Path(error.filename).parent}: {error.strerror}."
            ) from None
        with scratch as folder:
            yield Path(folder, "result")

    def write(self, result: DuckDBPyRelation, query: str, draft: Path) -> None:
        if self.format == "html":
            draft.write_text(report.report(result, query), encoding="utf-8")
        elif self.format == "table" and self._is_terminal:
            formats.write_table(result, draft, shutil.get_terminal_size().columns)
        else:
            formats.WRITERS[self.format](result, draft)

    def deliver(self, draft: Path) -> None:
        if self.file:
            if self.file.exists():
                shutil.copymode(self.file, draft)
            draft.replace(self.file)
        elif self._is_terminal:
            with draft.open(encoding="utf-8", newline="\n") as lines:
                sys.stdout.writelines(printable(line, keep="\n") for line in lines)
        else:
            with draft.open("rb") as data:
                shutil.copyfileobj(data, sys.stdout.buffer)

    @property
    def _is_terminal(self) -> bool:
        return self.file is None and sys.stdout.isatty()
