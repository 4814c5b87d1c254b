PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest lint

demo: .venv/installed
	$(BIN)/prefelicit train --config configs/routes.yaml
	$(BIN)/prefelicit rank out/routes.skops data/new_routes.csv --query query

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

# Old libraries use what their own, newer dependencies have deprecated.
test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -q -n 2 -W ignore::DeprecationWarning

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -e '.[test,lint]'
	touch $@

# Every "name>=version" in pyproject.toml becomes a pin.
.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	grep -oE '"[a-z][^"]*>=[0-9.]+"' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-oldest/pins.txt
	.venv-oldest/bin/pip install -q -c .venv-oldest/pins.txt -e '.[test]'
	touch $@
