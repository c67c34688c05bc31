PYTHON ?= python3
BIN := .venv/bin

.PHONY: run quick test lint docs bytecode

run: .venv/.installed
	$(BIN)/seta ui

# Files that take a few seconds each, from every layer.
QUICK := tests/data tests/manual tests/relations tests/test_engine_exports.py \
	$(patsubst %,tests/analysis/test_%.py,page_figures selection) \
	$(patsubst %,tests/dashboard/test_%.py,access charts config definitions_of_failure panels) \
	$(patsubst %,tests/engine/test_%.py,calls definition frames plain_code tracing worked_cases) \
	$(patsubst %,tests/faulttree/test_%.py,exchange solver synthesis) \
	$(patsubst %,tests/perturbations/test_%.py,effects fields_and_chains registry video) \
	tests/faults/test_injection.py tests/sharing/test_exports.py tests/store/test_formats.py

quick: bytecode
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m "not hub" $(QUICK) $(ARGS)

# Three workers keep two cores busy, as many tests wait for a browser or a process.
test: bytecode
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

# The tests start hundreds of processes, which under PYTHONDONTWRITEBYTECODE would each compile it.
bytecode: .venv/.installed-dev
	$(BIN)/python -m compileall -q core pages sample_pipelines seta_dash

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: .venv/.installed-dev
	$(BIN)/python docs/generate_reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	touch .venv/.installed $@
