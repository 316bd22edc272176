PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEVELOPING := .venv/developing

# Tests start hundreds of processes. The first to import a module compiles it for the rest.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: up test pytest unit lint format protos constraints eval bench soak load reference

up: $(INSTALLED)
	$(BIN)/cairn up $(ARGS)

test: $(DEVELOPING)
	$(MAKE) --no-print-directory --jobs 2 lint pytest

# Files go out in the order of their names, so the short ones of tests/unit fill the end.
pytest: $(DEVELOPING)
	PYTHONHASHSEED=0 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder --timeout 900 $(ARGS)

# What needs no server, database or model.
unit: $(DEVELOPING)
	$(BIN)/pytest tests/unit $(ARGS)

lint: $(DEVELOPING)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python tools/generate_protos.py --check
	$(BIN)/python tools/reference.py --check

format: $(DEVELOPING)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

protos: $(DEVELOPING)
	$(BIN)/python tools/generate_protos.py

reference: $(DEVELOPING)
	$(BIN)/python tools/reference.py

soak: $(DEVELOPING)
	CAIRN_TEST_SOAK=$(or $(HISTORIES),200) $(BIN)/pytest tests/memory/test_against_model.py tests/memory/test_races.py tests/unit/test_parsers.py tests/unit/test_import_instructions.py tests/cli/test_sync.py tests/system/test_awkward_text.py tests/tasks/test_against_model.py tests/gateway/test_rest.py

load: $(DEVELOPING)
	$(BIN)/python -m evals.load $(ARGS)

eval: $(DEVELOPING)
	$(BIN)/python -m evals.quality $(ARGS)

bench: $(DEVELOPING)
	$(BIN)/python -m evals.bench $(ARGS)

include $(wildcard make/*.mk)

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# uv installs the same pins as pip, and sooner.
$(DEVELOPING): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@ $(INSTALLED)
