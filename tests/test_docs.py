"""Every snippet in the README and the docs runs, and prints what the page says that it prints."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from duckconfirm.cli import main
from tests.support.data import ROOT, shared
from tests.support.engines import spark_session

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r'^duckconfirm (?:"[^"]*"|[^\n"])*', re.MULTILINE)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    for folder in ("examples", "sql"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


def printed(capfd, *arguments):
    capfd.readouterr()
    assert main(["query", *arguments]) == 0
    return capfd.readouterr().out


def marked(page):
    marks = [pytest.mark.spark] if page.stem == "spark" else []
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", list(map(marked, PAGES)))
def test_snippets(page, con, capfd):
    if page.stem == "spark":
        spark_session()
    namespace, script = {}, ""
    for language, code, output in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "sql":
            con.execute(code).fetchall()
            script += f"{code};\n"
            if output:
                assert printed(capfd, script) == output
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for command in COMMAND.findall(code):
                arguments = shlex.split(command, comments=True)
                subprocess.run([sys.executable, "-m", *arguments], check=True)


def test_the_drug_safety_example(capfd):
    shutil.copy(shared("data/caers.csv"), "caers.csv")
    page = (ROOT / "docs" / "confounding.md").read_text(encoding="utf-8")
    [(query, output)] = re.findall(r'\$ duckconfirm query "(.*?)"\n(.*?)```', page, re.DOTALL)
    assert printed(capfd, query) == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = ROOT / page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*.sql")), ids=lambda path: path.name
)
def test_examples(example, capfd):
    header, _, *rows = printed(capfd, str(example)).splitlines()
    assert "rr" in header.split()
    assert rows
