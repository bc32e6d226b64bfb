# Every target needs only Python 3.11 or later, and installs the rest into .venv and .tools.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test check lint bench lock clean

demo: $(INSTALLED)  ## a guided tour against an emulated AWS account
	$(BIN)/cloud-pilot demo

test: lint .tools/installed  ## everything that CI runs
	$(BIN)/pytest --numprocesses 2 --dist loadfile

check: lint .tools/installed  ## the inner loop
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) .tools/peer/installed  ## speed and search quality, beside boto3 and the awslabs server
	$(BIN)/python -m bench $(ONLY)

lock: $(INSTALLED)  ## after a change to the dependencies in pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra demo --group dev pyproject.toml --output-file requirements.lock

clean:
	rm -rf .venv .tools dist

$(INSTALLED): requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements.lock --editable .
	touch $@

.tools/installed: scripts/install_tools.py | $(INSTALLED)
	$(BIN)/python scripts/install_tools.py .tools
	touch $@

.tools/peer/installed: bench/peer.lock | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .tools/peer
	$(BIN)/uv pip install --quiet --python .tools/peer/bin/python --compile-bytecode --requirement bench/peer.lock
	touch $@
