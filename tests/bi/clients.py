"""Programs that open a database file with nothing of ours, and how to compare their answers."""

import json
import math
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest

from tests.support.data import ROOT

_SITE_PACKAGES = Path(sysconfig.get_path("platlib"))
_NEXT = "-- next statement --"


@dataclass(frozen=True)
class Library:
    name: str
    library: str = "duckdb"
    old_version: str = ""

    @property
    def packages(self):
        if not self.old_version:
            return _SITE_PACKAGES
        folder = ROOT / ".venv" / "clients" / f"duckdb-{self.old_version}"
        if not folder.exists():
            pytest.skip(f"no DuckDB {self.old_version}; `make test` installs it if it has a wheel")
        return folder

    def run(self, database, statements, *, read_only=True):
        """For each statement, its rows or its error message."""
        job = {
            "library": self.library,
            "packages": str(self.packages),
            "database": str(database),
            "read_only": read_only,
            "statements": list(statements),
        }
        command = [sys.executable, "-I", "-S", Path(__file__).with_name("driver.py")]
        done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@dataclass(frozen=True)
class Shell:
    name: str = "shell"
    old_version: str = ""

    def run(self, database, statements, *, read_only=True):
        flags = ["-no-init", "-batch", "-json", *["-readonly"] * read_only]
        ends = ["" if statement.startswith(".") else ";" for statement in statements]
        printed = subprocess.run(
            [sys.executable, "-m", "duckdb_cli", *flags, database],
            input="".join(
                f"{statement}{end}\n.print {_NEXT}\n"
                for statement, end in zip(statements, ends, strict=True)
            ),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ).stdout
        answers = [answer.strip() for answer in printed.split(_NEXT)[:-1]]
        assert len(answers) == len(statements), printed
        return [json.loads(text or "[]") if text[:1] in "[" else text for text in answers]


DUCKDB_1_4, DUCKDB_1_5 = Library("1.4", old_version="1.4"), Library("1.5", old_version="1.5")
CURRENT, SHELL = Library("current"), Shell()
CLIENTS = [DUCKDB_1_4, DUCKDB_1_5, CURRENT, SHELL, Library("sqlalchemy", "sqlalchemy")]


def version_of(client):
    return f"v{client.old_version or duckdb.__version__.split('.')[0]}."


def as_text(query):
    """Drivers differ in how they hand over dates and infinity, but not text."""
    return f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({query})"


def answers_of(client, database, queries):
    """A client's answers to named queries, all from one process."""
    return dict(zip(queries, client.run(database, [*map(as_text, queries.values())]), strict=True))


def our_answer(con, query):
    relation = con.sql(as_text(query))
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def without_options(rows):
    """Less the columns that a table macro leaves NULL in a call with no options."""
    assert not isinstance(rows, str), rows
    optional = {"grp", "rr_adj", "rr_adj_lower", "rr_adj_upper", "adjusted_by", "n_used"}
    return [{k: v for k, v in row.items() if k not in optional or v is not None} for row in rows]


def assert_same_rows(found, expected):
    assert not isinstance(found, str), found
    assert len(found) == len(expected)
    for row, wanted in zip(_in_order(found), _in_order(expected), strict=True):
        assert list(row) == list(wanted)
        assert row == {
            name: pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value
            for name, value in wanted.items()
        }


def _in_order(rows):
    def rounded(row):
        return [f"{v:.6f}" if isinstance(v, float) else str(v) for v in row.values()]

    return sorted(({k: _number_or_text(v) for k, v in row.items()} for row in rows), key=rounded)


def _number_or_text(text):
    try:
        return float(text) if math.isfinite(float(text)) else text
    except TypeError, ValueError:
        return text
