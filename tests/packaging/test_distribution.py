"""The package as users get it: from a wheel or a git URL, and away from this checkout."""

import csv
import os
import re
import shutil
import sys
import zipfile

import pytest

import duckconfirm
from tests.support.data import EXAMPLE_DATA, ROOT
from tests.support.pip import OFFLINE, output_of

pytestmark = pytest.mark.xdist_group("packaging")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture
def git_url(tmp_path):
    """A repository of the files as they are now, committed or not."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "duckconfirm", repository / "duckconfirm")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, repository)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}  # none of the user's git settings
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Everything"]):
        output_of(*git, *arguments, cwd=repository, env=env)
    return f"git+{repository.as_uri()}"


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    package = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "duckconfirm").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert "duckconfirm/py.typed" in package
    metadata = f"duckconfirm-{duckconfirm.__version__}.dist-info/"
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name for name in names if not name.startswith(metadata)} == package
    assert f"{metadata}licenses/LICENSE" in names


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_the_installed_package_runs_the_first_query_of_the_readme(
    source, request, con, tmp_path, monkeypatch
):
    target, folder = tmp_path / "installed", tmp_path / "elsewhere"
    requirement = request.getfixturevalue(source)
    output_of(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", target, requirement)
    shutil.copytree(EXAMPLE_DATA, folder / "examples" / "data")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(target))

    origin = output_of(sys.executable, "-c", "import duckconfirm; print(duckconfirm.__file__)")
    assert origin.strip() == str(target / "duckconfirm" / "__init__.py")

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    query, *_ = re.findall(r"```sql\n(.*?)```", readme, re.DOTALL)
    printed = output_of(target / "bin" / "duckconfirm", "query", query, "--format", "csv")
    found = [float(row["rr"]) for row in csv.DictReader(printed.splitlines())]
    expected = con.sql(query).to_arrow_table()["rr"].to_pylist()
    assert found
    assert sorted(found) == pytest.approx(sorted(expected))
