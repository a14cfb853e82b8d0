"""What only a process of its own can show: terminals, signals, pipes, locales and imports."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.data import EXAMPLE_DATA

NHEFS = f"'{EXAMPLE_DATA / 'nhefs.csv'}'"
ENDLESS = "SELECT sum(hash(i)) FROM range(10_000_000_000_000) t(i)"
HEAVY = {"altair", "IPython", "numba", "numpy", "pandas", "polars", "pyarrow", "rich", "scipy"}


@pytest.fixture
def at_terminal(start):
    """Starts the command with one stream on a terminal, and gives what arrives there."""

    def at_terminal(stream, *arguments):
        screen, device = pty.openpty()
        process = start(*arguments, env={"COLUMNS": "80", "TERM": "xterm"}, **{stream: device})
        os.close(device)

        def chunks():
            with open(screen, "rb", buffering=0) as file, suppress(OSError):  # EIO at its end
                yield from iter(lambda: file.read(4096), b"")

        return process, chunks()

    return at_terminal


@pytest.mark.parametrize("options", [[], ["--format", "json"], ["-o", "out.csv"]])
def test_a_small_query_imports_nothing_heavy(start, options):
    sql = f"SELECT CONFIRM(education, sex, per := seqn) FROM {NHEFS}"
    process = start("query", sql, *options, python=["-X", "importtime"])
    imported = set(re.findall(r"\| +(\w+)", process.communicate()[1].decode()))
    assert process.returncode == 0
    assert "duckdb" in imported
    assert not imported & HEAVY


def test_a_terminal_gets_a_line_for_each_row_and_a_pipe_every_column(at_terminal, run):
    sql = f"SELECT CONFIRM([sex, education], death, adjust := [age]) FROM {NHEFS}"
    lines = b"".join(at_terminal("stdout", "query", sql)[1]).decode().splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith(("sex = 1", "education = ")) for line in lines) == 6
    assert lines[-1] == "6 rows. For the whole result, add -o FILE or | less -S."
    assert "kemeny_f" in run("query", sql).out


def test_a_terminal_gets_every_chosen_column_within_its_width(at_terminal, run):
    sql = f"FROM (SELECT CONFIRM([sex, education], death = 1, adjust := [age]) FROM {NHEFS})"
    screen = b"".join(at_terminal("stdout", "query", sql)[1]).decode()
    assert max(map(len, screen.splitlines())) <= 80
    assert set(screen.split()) == set(run("query", sql).out.split())


def test_a_terminal_is_told_of_rows_left_out(at_terminal):
    screen = b"".join(at_terminal("stdout", "query", "FROM range(5000)")[1])
    assert b"The first 100 of 5,000 rows." in screen


@pytest.mark.parametrize("format_name", ["csv", "json"])
def test_data_formats_cannot_steer_a_terminal(at_terminal, format_name):
    sql = "SELECT chr(27) || chr(155) AS a"
    assert (
        rb"\u001b\u009b"
        in b"".join(at_terminal("stdout", "query", sql, "--format", format_name)[1]).lower()
    )


def test_long_work_shows_progress_and_ctrl_c_leaves_nothing(at_terminal):
    process, chunks = at_terminal("stderr", "query", ENDLESS, "-o", "out.csv")
    assert any(b"Working" in chunk for chunk in chunks)
    process.send_signal(signal.SIGINT)
    rest = b"".join(chunks)
    assert b"Interrupted." in rest
    assert b"Traceback" not in rest
    assert (process.wait(), process.stdout.read(), os.listdir()) == (130, b"", [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_request_to_end_leaves_nothing(at_terminal, number):
    before = signal.signal(number, signal.SIG_DFL)  # under nohup, the command would ignore it too
    process, chunks = at_terminal("stderr", "query", ENDLESS, "-o", "out.csv")
    signal.signal(number, before)
    assert any(b"Working" in chunk for chunk in chunks)
    process.send_signal(number)
    assert (process.wait(60), os.listdir()) == (128 + number, [])


def test_it_ends_on_request_even_while_duckdb_waits_on_a_pipe(start):
    sql = "SELECT CONFIRM(a, b) FROM read_csv('/dev/stdin')"
    process = start("query", sql, "-o", "out.csv", stdin=subprocess.PIPE)
    process.stdin.write(b"a,b\n" + b"1,0\n" * 20_000_000)  # returns once DuckDB has read it
    process.stdin.flush()
    process.terminate()
    assert (process.wait(60), os.listdir()) == (143, [])


@pytest.mark.parametrize("arguments", [["query", "FROM range(100_000)"], ["measures"]])
def test_a_closed_pipe_is_silent(start, arguments):
    process = start(*arguments)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_an_ascii_locale_loses_nothing(start):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    query = start("query", "SELECT 'café' AS a", "--format", "csv", env=ascii_only)
    assert query.communicate() == ("a\ncafé\n".encode(), b"")
    out, err = start("expand", "SELECT 'café'", env=ascii_only).communicate()
    assert (out, err) == ("SELECT 'café'\n".encode(), b"")
