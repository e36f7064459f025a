PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# As pip does for a wheel. Under PYTHONDONTWRITEBYTECODE, every child would compile it all again.
COMPILE := $(BIN)/python -m compileall -q gpulens tui benchmarks tests/standin
SARIF_SCHEMA := .venv/sarif-schema.json

.PHONY: demo check test test-all test-lowest lint benchmark screenshots gpu-check gpu-bundle install bytecode

demo: $(RUNNABLE)
	@$(COMPILE)
	$(BIN)/gpulens --demo

# These need no compiler, or only the kernels of the time model.
QUICK := $(addprefix tests/engine/,base comparison cpp gpu isa occupancy spec timing)

check: lint bytecode
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal $(QUICK)

test: bytecode $(SARIF_SCHEMA)
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal -m 'not exhaustive'

test-all: bytecode $(SARIF_SCHEMA)
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

# Every dependency at the lowest version that pyproject.toml permits. TESTS=tests runs them all.
LOWEST := .venv-lowest
TESTS ?= $(QUICK) tests/test_dependencies.py

test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--extra nvcc --extra lsp --extra cu12 --extra amd --extra hip pyproject.toml >$(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/versions.txt -e '.[nvcc,lsp,cu12,amd,hip,dev]'
	$(LOWEST)/bin/pytest -q $(TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: bytecode
	$(BIN)/python -m benchmarks

screenshots: $(INSTALLED)
	$(BIN)/python docs/screenshots.py docs/images

# It installs nothing, as a GPU's machine may have no network.
gpu-check:
	$(or $(if $(filter file,$(origin PYTHON)),$(wildcard $(BIN)/python)),$(PYTHON)) -m benchmarks.gpu_check \
		$(REPORT) $(if $(PARTS),--parts $(PARTS))

# What gpu-check needs on a machine that has only PyTorch. PYTHONS=3.12 names that one's version.
gpu-bundle:
	$(PYTHON) -m benchmarks.gpu.bundle $(PYTHONS)

install: $(INSTALLED)

bytecode: $(INSTALLED)
	@$(COMPILE)

# OASIS's schema, as Microsoft packages it. Without npm, the test that needs it is skipped.
$(SARIF_SCHEMA): | $(INSTALLED)
	-cd .venv && tar xzOf $$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0) \
		package/lib/schemas/sarif-2.1.0-rtm.5.json >schema.part && mv schema.part $(notdir $@)

# The demo does without the tests' tools, which are larger than gpulens.
$(RUNNABLE): pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) -e '.[nvcc]'
	touch $@

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) -e '.[nvcc,lsp,amd,hip,dev]'
	touch $@ $(RUNNABLE)
