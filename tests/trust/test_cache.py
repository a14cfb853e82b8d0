"""Compiled code is never stale, and a damaged or unwritable cache only costs time."""

import ast
import os
import shutil
import subprocess
import sys

import pytest

from duckconfirm.counting.kernel.runtime.cache import sources_of
from tests.support.data import ROOT

resource = pytest.importorskip("resource")

# The real decorators, in a package of a few lines that compiles in a moment.
RUNTIME = "counting/kernel/runtime"
MODULES = {
    "constants.py": "STEP = 1\n",
    "helper.py": """
from duckconfirm.constants import STEP
from duckconfirm.counting.kernel.runtime.jit import inlined
@inlined
def advance(n): return n + STEP
""",
    "outer.py": """
from duckconfirm import (
    helper,
)
from duckconfirm.counting.kernel.runtime.jit import compiled
@compiled
def twice(n): return 2 * helper.advance(n)
""",
    "unrelated.py": "",
    "__init__.py": "",
}
RUN = "from duckconfirm.outer import twice; print(twice(10), len(twice.stats.cache_hits))"
COMPILED, LOADED = 0, 1


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "duckconfirm"
    (folder / RUNTIME).mkdir(parents=True)
    for name in (f"{RUNTIME}/jit.py", f"{RUNTIME}/cache.py", "version.py"):
        shutil.copy(ROOT / "duckconfirm" / name, folder / name)
    for name, text in MODULES.items():
        (folder / name).write_text(text)
    return folder


def run(package, largest_file=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    home = str(package.parent / "home")
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    done = subprocess.run(
        [sys.executable, "-B", "-c", RUN],
        cwd=package.parent,
        env=env | {"HOME": home, "XDG_CACHE_HOME": home},
        preexec_fn=limit if largest_file else None,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return tuple(map(int, done.stdout.split()))


def test_only_a_change_to_what_is_imported_compiles_again(package):
    assert run(package) == (22, COMPILED)
    (package / "unrelated.py").write_text("CHANGED = True\n")
    assert run(package) == (22, LOADED)
    (package / "constants.py").write_text("STEP = 2\n")
    assert run(package) == (24, COMPILED)


@pytest.mark.parametrize(
    ("ending", "damage"),
    [
        ("nbi", lambda data: b""),
        ("nbc", lambda data: data[: len(data) // 2]),
        ("nbc", lambda data: data[:300] + bytes(500) + data[800:]),
    ],
    ids=["empty index", "cut code", "zeros in the code"],
)
def test_a_damaged_cache_is_mended(package, ending, damage):
    run(package)
    (file,) = package.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(package), run(package)] == [(22, COMPILED), (22, LOADED)]


def test_a_disk_with_room_for_only_the_index_does_not_bring_old_code_back(package):
    run(package)
    (index,), (code,) = package.rglob("*.nbi"), package.rglob("*.nbc")
    before = index.read_bytes(), code.read_bytes()
    (package / "constants.py").write_text("STEP = 2\n")
    assert run(package, largest_file=len(before[0]) + 100) == (24, COMPILED)
    assert (index.read_bytes() == before[0], code.read_bytes() == before[1]) == (False, True)
    assert run(package) == (24, COMPILED)


def test_a_read_only_package_caches_in_the_users_folder(package):
    (package / "__pycache__").touch()  # unlike permissions, this also stops root
    assert [run(package), run(package)] == [(22, COMPILED), (22, LOADED)]
    assert list((package.parent / "home").rglob("*.nbc"))


def test_with_no_writable_folder_it_still_runs(package):
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert run(package) == (22, COMPILED)


def test_every_import_that_python_parses_is_followed():
    def module_of(path):
        return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")

    files = {module_of(path): path for path in (ROOT / "duckconfirm").rglob("*.py")}
    for module, path in files.items():
        imported = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported |= {node.module, *(f"{node.module}.{a.name}" for a in node.names)}
            elif isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
        assert imported & files.keys() <= sources_of(module)
