PYTHON ?= python3
BIN := .venv/bin
# Spark is a large download, and no use without Java.
SPARK := $(if $(shell java -version >/dev/null 2>&1 && echo yes),spark)

.PHONY: demo test lint generate fuzz bench

demo: .venv/.core
	$(BIN)/duckconfirm query examples/smoking_and_death.sql

test: .venv/.test $(addprefix .venv/.,$(SPARK))
	$(BIN)/pytest -n 2 --dist loadgroup

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes sql/ and the reference pages.
generate: .venv/.core
	$(BIN)/python scripts/generate.py

fuzz: .venv/.test
	DUCKCONFIRM_FUZZ=50 $(BIN)/pytest -n 2 tests/fuzz

bench: .venv/.bench $(addprefix .venv/.,$(SPARK))
	$(BIN)/python -m benchmarks $(JOBS)

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.bench .venv/.spark: .venv/.%: .venv/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
