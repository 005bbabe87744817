PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench lock

demo: .venv/.product
	$(BIN)/firstspin demo $(ARGS)

test: .venv/.dev
	@$(BIN)/python -m compileall -q shared services
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not (slow or kafka or vision)' $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.benchmarks $(ARGS)

lock: .venv/.product
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed.")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/.dev .venv/.bench .venv/.vision: .venv/.%: .venv/.product
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev,$*]'
	@touch $@
