"""What install and uninstall do to a file, and what they must never do."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import duckdb
import pytest

import duckconfirm
from tests.bi.clients import CURRENT, DUCKDB_1_4, DUCKDB_1_5, as_text

pytestmark = pytest.mark.xdist_group("bi")

# Creating every macro takes seconds, which most questions about the file do not need.
FEW = [("rr", False), ("confirm", True), ("confirm_pairs", True)]

# Runs the real install or uninstall, and dies as soon as the named step of it has returned.
KILLED_AFTER_STEP = f"""
import os, signal, sys
from duckconfirm.engines.duckdb import install as module

action, step, path = sys.argv[1:]
original = getattr(module, step)

def then_die(con):
    original(con)
    os.kill(os.getpid(), signal.SIGKILL)

module.closed_form_names = lambda: {FEW}
setattr(module, step, then_die)
getattr(module, action)(path)
"""
HOLDS_FILE = """
import duckdb, sys
con = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print("open", flush=True)
sys.stdin.read()
"""
OLDER_RELEASE = """
CREATE OR REPLACE MACRO rr(a, b, c, d) AS -1;
COMMENT ON MACRO rr IS 'Old. [duckconfirm 0.0.1]';
CREATE MACRO retired(a) AS TABLE SELECT a;
COMMENT ON MACRO TABLE retired IS 'Gone since. [duckconfirm 0.0.1]';
"""


@pytest.fixture
def few_macros(monkeypatch):
    monkeypatch.setattr("duckconfirm.engines.duckdb.install.closed_form_names", lambda: FEW)


def run(path, script):
    with duckdb.connect(path) as con:
        return con.execute(script).fetchall()


def macros_in(path):
    return run(
        path,
        "SELECT function_name, function_type, macro_definition, comment "
        "FROM duckdb_functions() WHERE NOT internal ORDER BY ALL",
    )


def storage_version_of(path):
    return run(path, "SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL")


def kill_after(step, action, path):
    done = subprocess.run([sys.executable, "-c", KILLED_AFTER_STEP, action, step, path])
    assert done.returncode == -signal.SIGKILL


@contextmanager
def held_by_another_process(path, read_only):
    command = [sys.executable, "-c", HOLDS_FILE, path, str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"open"
        yield


def test_every_macro_carries_the_version(database):
    comments = [comment for *_, comment in macros_in(database)]
    assert len(comments) > 100
    assert all(c.endswith(f"[duckconfirm {duckconfirm.__version__}]") for c in comments)


def test_installing_again_upgrades_and_keeps_what_the_user_built_on_it(database):
    current = macros_in(database)
    run(database, OLDER_RELEASE)
    run(database, "CREATE VIEW tripled AS SELECT rr(30, 70, 10, 90)")
    run(database, "CREATE MACRO tripled() AS rr(30, 70, 10, 90)")
    installation = duckconfirm.install(database)
    assert installation.skipped == []
    assert [macro for macro in macros_in(database) if macro[0] != "tripled"] == current
    assert run(database, "SELECT *, tripled() FROM tripled") == [(3.0, 3.0)]


def test_the_users_macros_outlast_install_and_uninstall(database):
    run(
        database,
        """
        CREATE OR REPLACE MACRO rr(a) AS 'replaced ours';
        DROP MACRO lift; CREATE MACRO "LIFT"(a) AS 'upper case';
        CREATE OR REPLACE MACRO confirm(a) AS TABLE SELECT 'beside our scalar';
        CREATE MACRO phi(a) AS TABLE SELECT 'a table macro with the name of our scalar';
        CREATE MACRO confirm_pairs(a) AS 'a scalar with the name of our table macro';
        CREATE MACRO unrelated(a) AS 1; COMMENT ON MACRO unrelated IS 'Goes with duckconfirm';
        CREATE SCHEMA other; CREATE MACRO other.conviction(a) AS 'in another schema';
        """,
    )
    users = [macro for macro in macros_in(database) if "[duckconfirm" not in str(macro[-1])]
    assert len(users) == 7
    installation = duckconfirm.install(database)
    assert installation.skipped == ["confirm", "lift", "rr"]
    assert set(users) < set(macros_in(database))
    assert run(database, "SELECT rr(1), conviction(30, 70, 10, 90) > 1") == [
        ("replaced ours", True)
    ]
    removed = duckconfirm.uninstall(database)
    assert "conviction" in removed and "rr" not in removed
    assert macros_in(database) == users
    assert duckconfirm.uninstall(database) == []
    assert run(database, "SELECT count(*) FROM people") == [(1629,)]


@pytest.mark.parametrize(
    ("action", "step"),
    [("install", "_drop_ours"), ("install", "_replace_macros"), ("uninstall", "_drop_ours")],
)
def test_being_killed_midway_changes_nothing(database, action, step):
    run(database, OLDER_RELEASE)
    before, content = macros_in(database), database.read_bytes()
    kill_after(step, action, database)
    assert database.read_bytes() == content
    assert macros_in(database) == before


def test_being_killed_leaves_no_half_made_file(tmp_path):
    kill_after("_replace_macros", "install", tmp_path / "new.duckdb")
    assert not (tmp_path / "new.duckdb").exists()


@pytest.mark.parametrize(
    ("maker", "option", "reader"),
    [
        (DUCKDB_1_4, "", DUCKDB_1_4),
        (DUCKDB_1_5, "", DUCKDB_1_4),
        (DUCKDB_1_5, "(STORAGE_VERSION 'v1.5.0')", DUCKDB_1_5),
        (CURRENT, "(STORAGE_VERSION 'v1.0.0')", DUCKDB_1_4),
        (CURRENT, "", CURRENT),
    ],
    ids=["1.4", "1.5", "1.5 in its own format", "1.0 format", "current"],
)
def test_the_storage_version_stays(tmp_path, maker, option, reader, request):
    if "v1.0.0" not in option:  # if every macro fits the oldest format, they fit the others
        request.getfixturevalue("few_macros")
    path = tmp_path / "theirs.duckdb"
    rows = "SELECT i // 2 AS u, i % 3 = 0 AS a, i % 6 < 2 AS b FROM range(12) AS t(i)"
    making = [f"ATTACH '{path}' AS theirs {option}", f"CREATE TABLE theirs.t AS {rows}"]
    maker.run(":memory:", making, read_only=False)
    before = storage_version_of(path)
    duckconfirm.install(path)
    assert storage_version_of(path) == before
    queries = [
        "SELECT rr(a, b) AS rr FROM t",
        "SELECT rr FROM confirm('t', a, b)",
        "SELECT DISTINCT n11 FROM confirm_pairs('t', u, a, min_count := 2)",
    ]
    assert reader.run(path, map(as_text, queries)) == [[{"rr": "2.0"}]] * 2 + [[{"n11": "4"}]]
    duckconfirm.uninstall(path)
    assert storage_version_of(path) == before


def test_a_new_file_with_an_awkward_name_opens_in_1_4(tmp_path, monkeypatch, few_macros):
    monkeypatch.setenv("HOME", str(tmp_path))
    duckconfirm.install("~/Bob's café.csv")
    (made,) = tmp_path.iterdir()
    assert made.name == "Bob's café.csv"
    path = made.rename(tmp_path / "new.duckdb")
    assert DUCKDB_1_4.run(path, ["SELECT rr(30, 70, 10, 90) AS rr"]) == [[{"rr": 3.0}]]


@pytest.mark.parametrize("read_only", [False, True])
def test_a_file_open_in_another_process_is_refused(database, read_only):
    with held_by_another_process(database, read_only):
        for action in (duckconfirm.install, duckconfirm.uninstall):
            with pytest.raises(duckconfirm.Error, match=r"shop\.duckdb is in use\. Close"):
                action(database)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_file_open_in_this_process_is_refused(database, read_only):
    with duckdb.connect(database, read_only), pytest.raises(duckconfirm.Error, match="is in use"):
        duckconfirm.install(database)


@pytest.mark.parametrize("kind", ["text", "empty", "sqlite"])
def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path, kind):
    path = tmp_path / "locks.csv"  # a word of DuckDB's message about a file in use
    if kind == "sqlite":
        with closing(sqlite3.connect(path)) as con:
            con.execute("CREATE TABLE t (a)")
    else:
        path.write_text("a,b\n1,2\n" * (kind == "text"))
    content = path.read_bytes()
    for action in (duckconfirm.install, duckconfirm.uninstall):
        with pytest.raises(duckconfirm.Error, match=r"locks\.csv is not a DuckDB database"):
            action(path)
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


def test_a_wrong_path_is_refused(tmp_path):
    with pytest.raises(duckconfirm.Error, match=r"Cannot create .*Check its folder"):
        duckconfirm.install(tmp_path / "missing" / "new.duckdb")
    with pytest.raises(duckconfirm.Error, match="There is no database at"):
        duckconfirm.uninstall(tmp_path / "new.duckdb")
    with pytest.raises(duckconfirm.Error, match="is not a DuckDB database"):
        duckconfirm.install(tmp_path)
    assert list(tmp_path.iterdir()) == []
