PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-engines check bench

demo: .venv/base
	$(BIN)/sqlminer demo

test: .venv/dev .venv/with-dbt/ready
	DBT=$(CURDIR)/.venv/with-dbt/bin/dbt $(BIN)/pytest -n auto

test-engines: .venv/engines
	.ci/system-packages engines
	$(BIN)/pytest -m engines

check: .venv/engines
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/engines
	$(BIN)/python -m benchmarks.suite

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/engines: .venv/dev
	$(BIN)/pip install --quiet --editable '.[engines]'
	touch $@

.venv/with-dbt/ready: .venv/base
	$(PYTHON) -m venv .venv/with-dbt
	.venv/with-dbt/bin/pip install --quiet --editable '.[dbt]'
	touch $@
