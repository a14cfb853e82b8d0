# duckconfirm runs on 3.15 too, but dbt and the older DuckDB clients do not yet.
PYTHON ?= $(if $(shell python3.14 --version 2>/dev/null),python3.14,python3)
NEWEST_PYTHON ?= python3.15
BIN := .venv/bin
# Spark is a large download, and no use without Java 17 or later.
SPARK := $(if $(shell java -version 2>&1 | grep -E 'version "(1[7-9]|[2-9][0-9])'),spark)
# BI tools often bring an older DuckDB, so the tests open our files with these too.
OLD_CLIENTS := .venv/clients/duckdb-1.4 .venv/clients/duckdb-1.5

# These start processes, fill memory, or run thousands of queries.
SLOW_TESTS := $(addprefix tests/,bi cli fitting fuzz inputs kernel notebooks packaging simulation trust)
# Tests that reach every dependency, in about a minute once the kernel is compiled.
QUICK_TESTS := tests/syntax tests/cli/test_formats.py tests/display/test_plot.py \
	tests/kernel/test_settings.py tests/measures/test_exact_tests.py tests/trust/test_cache.py \
	tests/trust/test_like_duckdb.py tests/cli/test_process.py
QUICK_NEEDS := --editable '.[plot]' mpmath pandas polars pytest pytest-xdist pytz
LOWEST := .venv/lowest
NEWEST := .venv/newest
# dbt pins many packages, so it has an environment of its own.
DBT := .venv/dbt
# Two peers in the benchmarks, fastapriori and GraphBLAS, have no build for a later Python.
PEER_PYTHON ?= python3.13
PEERS := .venv/peers

.PHONY: demo test test-dbt test-lowest test-newest test-slow test-spark simulate lint generate fuzz bench old-clients

demo: .venv/.core
	$(BIN)/duckconfirm query examples/smoking_and_death.sql

test: .venv/.test
	$(BIN)/pytest -n 2 --dist loadgroup -m "not spark" $(addprefix --ignore=,$(SLOW_TESTS)) $(TESTS)

test-slow: .venv/.test old-clients
	$(BIN)/pytest -n 2 --dist loadgroup -m "not spark" $(SLOW_TESTS) $(TESTS)

test-dbt: .venv/.test $(DBT)/.installed
	DUCKCONFIRM_DBT=$(abspath $(DBT))/bin/dbt $(BIN)/pytest tests/bi/test_dbt.py

# With each dependency at the lowest version that pyproject.toml allows.
test-lowest: $(LOWEST)/.installed
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -n 2 -m "not spark" $(QUICK_TESTS)

test-newest: $(NEWEST)/.installed
	$(NEWEST)/bin/pytest -n 2 -m "not spark" $(QUICK_TESTS)

test-spark: .venv/.test .venv/.spark
	@$(if $(SPARK),,echo "The Spark tests need Java 17 or later."; exit 1)
	$(BIN)/pytest -n 2 -m spark $(TESTS)

# The error rates of docs/error-rates.md, with enough runs to tell.
simulate: .venv/.test
	$(BIN)/python -m tests.simulation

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

bench: .venv/.bench $(PEERS)/.installed $(addprefix .venv/.,$(SPARK))
	$(BIN)/python -m benchmarks $(JOBS)

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.lint .venv/.bench .venv/.spark: .venv/.%: .venv/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(LOWEST)/.installed: pyproject.toml scripts/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) scripts/lowest_versions.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt $(QUICK_NEEDS)
	touch $@

$(NEWEST)/.installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/bin/pip install --quiet $(QUICK_NEEDS)
	touch $@

$(DBT)/.installed: pyproject.toml scripts/dbt_requirements.py
	$(PYTHON) -m venv --clear $(DBT)
	$(DBT)/bin/pip install --quiet --no-deps dbt-core dbt-duckdb
	$(DBT)/bin/python scripts/dbt_requirements.py > $(DBT)/requirements.txt
	$(DBT)/bin/pip install --quiet --no-warn-conflicts --editable . --requirement $(DBT)/requirements.txt
	touch $@

$(PEERS)/.installed:
	@$(PEER_PYTHON) -m venv --clear $(PEERS) && \
		$(PEERS)/bin/pip install --quiet duckdb fastapriori pyarrow python-graphblas scipy && \
		touch $@ || echo "fastapriori and GraphBLAS will be left out. Set PEER_PYTHON to a Python 3.13."

old-clients: $(OLD_CLIENTS)

$(OLD_CLIENTS): .venv/clients/duckdb-%: | .venv/.core
	@$(BIN)/pip install --quiet --no-deps --only-binary :all: --target $@ 'duckdb==$*.*' || \
		echo "Found no DuckDB $* wheel for this Python: the tests with that client will be skipped."
