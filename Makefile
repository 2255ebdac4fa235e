PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
READY := $(VENV)/ready

.PHONY: test test-slow test-lowest test-newest test-browser test-bucket test-faults fuzz lint format test-install test-live test-intervals test-workflow demo bench docs snapshots bytecode

test: bytecode
	$(BIN)/pytest -q -n auto

test-slow: bytecode
	$(BIN)/pytest -q -n auto -m 'slow and not bucket'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only -q .
	$(BIN)/ruff format -q .

# With each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest -q -n auto

# NEWEST is a later Python than the one that the other targets use.
NEWEST ?= python3.15
test-newest: .venv-newest/ready
	.venv-newest/bin/pytest -q -n auto

# Builds a wheel, and installs it and a git URL in new environments.
test-install: $(READY)
	$(BIN)/pytest -q -m install

# Starts a real model server, which is kept in an environment of its own.
test-live: $(READY) .venv-live/ready
	$(BIN)/pytest -q -m live

# Needs chromium and firefox-esr on the PATH.
test-browser: bytecode
	$(BIN)/pytest -q -n auto -m browser

# Needs SeaweedFS's weed on the PATH.
test-bucket: $(READY)
	$(BIN)/pytest -q -m bucket

# A kill, a full disk, an I/O error and a power cut at every write, sync and rename.
test-faults: bytecode
	$(BIN)/python tests/faults.py

# SECONDS on each parser.
SECONDS ?= 600
fuzz: $(READY)
	$(BIN)/pip install -q atheris
	$(BIN)/python tests/fuzz.py $(SECONDS)

# Fails unless every kind of interval holds the truth often enough, in a seeded simulation.
test-intervals: $(READY)
	$(BIN)/python benchmarks/intervals.py

# Needs actionlint on the PATH.
test-workflow:
	actionlint docs/pull-request.yml docs/shared-store.yml

demo: $(READY)
	PATH="$(BIN):$$PATH" bash docs/demo.sh

# Times a built wheel, as users run it, beside each peer in an environment of its own.
bench: $(patsubst benchmarks/peers/%.txt,.venv-%/ready,$(wildcard benchmarks/peers/*.txt))
	test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q '.[traces]' openai
	.venv-bench/bin/python benchmarks/bench.py $(ARGS)

docs: $(READY)
	$(BIN)/python tests/command_reference.py > docs/commands.md

# Writes the transcripts in tests/snapshots anew.
snapshots: bytecode
	EVALSTORE_WRITE_SNAPSHOTS=1 $(BIN)/pytest -q -n auto -m slow tests/cli/test_snapshots.py

# Tests start thousands of processes, and where Python may not write bytecode, each would compile the source again.
bytecode: $(READY)
	$(BIN)/python -m compileall -q -x examples evalstore cli objects refs

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv-%/ready: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

.venv-lowest/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	grep -oE '[a-z0-9-]+(\[[a-z0-9]+\])?>=[0-9.]+' $< | grep -v '\[' | sed 's/>=/==/' > $(@D)/lowest.txt
	$(@D)/bin/pip install -q -c $(@D)/lowest.txt -e '.[test]'
	touch $@

.venv-newest/ready: pyproject.toml
	$(NEWEST) -m venv $(@D)
	$(@D)/bin/pip install -q -e '.[test]'
	touch $@

.venv-live/ready:
	$(PYTHON) -m venv .venv-live
	.venv-live/bin/pip install -q torch==2.13.0 'transformers[serving]' requests
	touch $@
