"""Ctrl-C stops a query that would never end, and the connection works afterwards."""

import signal
import subprocess
import sys

import pytest

# The source says when it is first read, so the signal arrives while the query runs.
CHILD = """
import signal, sys
import duckconfirm

signal.signal(signal.SIGINT, signal.default_int_handler)
con = duckconfirm.connect(config={"temp_directory": sys.argv[2], "threads": 2})
con.counting = sys.argv[1]
query = "SELECT CONFIRM(i % 3, i % 3, per := i // 2) FROM range({}) AS t(i) WHERE {}"
con.sql(query.format(6, "true")).fetchall()

def announce(i):
    print("running", flush=True)
    return True

con.create_function("announce", announce, ["BIGINT"], "BOOLEAN", side_effects=True)
try:
    rows = "CASE WHEN i = 0 THEN announce(i) ELSE hash(i) % 99 = 0 END"
    con.execute(query.format(10**11, rows)).fetchall()
except BaseException as error:
    print("stopped:", type(error).__name__, error)
print("pairs:", len(con.sql(query.format(6, "true")).fetchall()))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one child")
@pytest.mark.parametrize("counting", ["sql", "kernel", "auto"])
def test_interrupt(tmp_path, counting):
    command = [sys.executable, "-c", CHILD, counting, str(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            output, _ = child.communicate(timeout=120)
        finally:
            child.kill()
    assert "interrupt" in output.lower()
    assert output.endswith("pairs: 6\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_a_ctrl_c_that_duckdb_sees_first_is_still_a_keyboard_interrupt():
    code = """
import os, signal, threading, duckdb
from duckconfirm.engines.duckdb.interrupts import interruptible

signal.signal(signal.SIGINT, signal.default_int_handler)
running, idle = duckdb.connect(), duckdb.connect()
running.execute("SET enable_progress_bar = false")
try:
    with interruptible(idle):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        running.execute("SELECT sum(hash(i)) FROM range(2_000_000_000) t(i)").fetchall()
except KeyboardInterrupt:
    print("stopped")
"""
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert child.stdout == b"stopped\n"
