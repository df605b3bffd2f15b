PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo docs tutorials test lint

install: $(VENV)/installed

# pip would compile on one core. Some packages ship files for a later Python, which do not compile.
$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --no-compile --editable '.[dev]'
	$(BIN)/python -m compileall -qq -j0 $(VENV)/lib || true
	touch $@

demo: install
	$(BIN)/python examples/demo.py demo $(if $(IMAGES),--images "$(IMAGES)")

docs: install
	$(BIN)/mkdocs build --strict

# Runs the tutorials, and pastes their output and screenshots into the docs.
tutorials: install
	$(BIN)/python docs/scripts/refresh_tutorials.py

# Idle OpenMP threads spin by default, which starves the other test process.
test: install
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
