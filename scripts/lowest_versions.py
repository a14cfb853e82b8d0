"""Prints pip constraints that hold each dependency at the lowest version pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def constraints() -> list[str]:
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    pins = []
    for requirement in (*project["dependencies"], *project["optional-dependencies"]["plot"]):
        bound = re.match(r"([\w-]+)>=([\d.]+)", requirement)
        if not bound:
            raise SystemExit(f"{requirement} has no lower bound. Give it one in {PYPROJECT.name}.")
        pins.append("==".join(bound.groups()))
    return pins


if __name__ == "__main__":
    print("\n".join(constraints()))
