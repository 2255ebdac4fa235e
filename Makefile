PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
READY := $(VENV)/ready

.PHONY: test lint format test-install demo bench docs

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only -q .
	$(BIN)/ruff format -q .

# Builds a wheel, and installs it and a git URL in new environments.
test-install: $(READY)
	$(BIN)/pytest -q -m install

demo: $(READY)
	PATH="$(BIN):$$PATH" bash docs/demo.sh

# Times a built wheel, as users run it, beside the peer in an environment of its own.
bench: .venv-peer/ready
	test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q .
	.venv-bench/bin/python benchmarks/bench.py --peer-python .venv-peer/bin/python $(ARGS)

docs: $(READY)
	$(BIN)/python tests/command_reference.py > docs/commands.md

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv-peer/ready: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install -q -r $<
	touch $@
