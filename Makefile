VENV ?= .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := $(VENV)/$(SCRIPTS)
OLDEST := .venv-oldest/$(SCRIPTS)
# Windows has no `touch`.
TOUCH = $(PYTHON) -c "import pathlib; pathlib.Path('$@').touch()"

.PHONY: demo test test-oldest lint

demo: $(VENV)/installed
	$(BIN)/prefelicit train --config configs/routes.yaml
	$(BIN)/prefelicit rank out/routes.skops data/new_routes.csv --query query

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2

# Old libraries use what their own, newer dependencies have deprecated.
test-oldest: .venv-oldest/installed
	$(OLDEST)/pytest -q -n 2 -W ignore::DeprecationWarning

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	$(TOUCH)

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install -q -e ".[test,lint]"
	$(TOUCH)

# Every "name>=version" in pyproject.toml becomes a pin.
.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	grep -oE '"[a-z][^"]*>=[0-9.]+"' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-oldest/pins.txt
	$(OLDEST)/pip install -q -c .venv-oldest/pins.txt -e ".[test]"
	$(TOUCH)
