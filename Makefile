# Every target needs only Python 3.11 or later, and installs the rest into .venv and .tools. Chromium is the system's.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
BUILD_TOOLS := .tools/python/installed
VENDOR_SDKS := $(patsubst tests/clouds/%/vendor.lock,.tools/vendor/%/installed,$(wildcard tests/clouds/*/vendor.lock))
HUAWEI_SPECS := .tools/specs/huawei/installed
TEST_TOOLS := .tools/installed .tools/runtime/installed .tools/sam/installed $(BUILD_TOOLS) $(VENDOR_SDKS) $(HUAWEI_SPECS) browser

# Only make's command line sets these: a variable that happens to be in the environment must not choose what is deployed.
ifeq ($(origin STAGE),environment)
ifneq ($(filter deploy configure invite,$(MAKECMDGOALS)),)
$(error STAGE is set in the environment, where it does not count. Name the stage: make $(MAKECMDGOALS) STAGE=$(STAGE))
endif
endif
# They are taken as typed: make would expand a $, and so invite another address or read another file.
typed = $(if $(findstring command line,$(origin $1)),$(value $1),$2)
override STAGE := $(call typed,STAGE,dev)
override CONFIG := $(call typed,CONFIG)
override PARAMETERS := $(call typed,PARAMETERS)
override EMAIL := $(call typed,EMAIL)
override GROUP := $(call typed,GROUP)
deploy configure invite: export STAGE := $(STAGE)
deploy configure: export CONFIG := $(CONFIG)
deploy configure: export PARAMETERS := $(PARAMETERS)
invite: export EMAIL := $(EMAIL)
invite: export GROUP := $(GROUP)

# The tests' tools install side by side, and beside the linters.
ifneq ($(filter test check,$(MAKECMDGOALS)),)
ifeq ($(words $(MAKECMDGOALS)),1)
MAKEFLAGS += --jobs
endif
endif

.PHONY: demo test fuzz examples check lint faults bench bundle azure deploy configure invite browser lock clean

demo: $(INSTALLED) .tools/tofu/installed  ## a guided tour against an emulated AWS account
	PATH="$(CURDIR)/.tools/tofu/bin:$$PATH" $(BIN)/cloud-pilot demo --provider-mirror .tools/tofu/mirror

# One worker more than CI has cores, since many tests wait for a lease or a time limit.
test: lint $(TEST_TOOLS)  ## everything that CI runs
	$(BIN)/pytest --numprocesses 3

check: lint $(TEST_TOOLS)  ## the inner loop
	$(BIN)/pytest --numprocesses 2 -m "not slow"

examples: $(INSTALLED) .tools/installed $(HUAWEI_SPECS)  ## the docs' commands and scripts, on an installed wheel
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python dist/installed
	$(BIN)/uv pip install --quiet --python dist/installed/bin/python --compile-bytecode --reinstall-package cloud-pilot .
	EXAMPLES_BIN="$(CURDIR)/dist/installed/bin" $(BIN)/pytest tests/examples/test_first_pages.py tests/examples/every_page.py

fuzz: $(TEST_TOOLS)  ## every tour with canary secrets, and much more generated bad input
	FUZZ_SCALE=20 $(BIN)/pytest --numprocesses 2 --timeout 1800 tests/canaries tests/bad_input

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bundle $(HUAWEI_SPECS) .tools/installed .tools/runtime/installed .tools/peer/installed  ## speed and search quality, beside boto3 and the awslabs server
	$(BIN)/python -m bench $(ONLY)

faults: $(INSTALLED) .tools/installed  ## changes under seeded faults: [RUNS=1000] [SEED=0], or [KILLS=all] to kill at every step
	$(BIN)/python -m tests.faults $(if $(RUNS),--runs=$(RUNS)) $(if $(SEED),--seed=$(SEED)) $(if $(KILLS),--kills=$(KILLS))

bundle: $(INSTALLED) $(BUILD_TOOLS)  ## what Lambda runs, in dist/bundles
	$(BIN)/python -m infra.bundle

azure: $(INSTALLED) $(BUILD_TOOLS)  ## dist/azure.zip, the edge for Azure Functions
	$(BIN)/python -m infra.azure.package

deploy: $(INSTALLED) $(BUILD_TOOLS) .tools/sam/installed  ## [STAGE=dev] [CONFIG=config.yaml] [PARAMETERS="AllowWrites=true"]
	@$(BIN)/python -m infra.deploy deploy --stage="$$STAGE" --config="$$CONFIG" --parameters="$$PARAMETERS"

configure: $(INSTALLED)  ## [STAGE=dev] CONFIG=config.yaml
	@$(BIN)/python -m infra.deploy configure --stage="$$STAGE" --config="$$CONFIG"

invite: $(INSTALLED)  ## [STAGE=dev] EMAIL=ana@example.com [GROUP=viewers|operators|approvers]
	@$(BIN)/python -m infra.deploy invite --stage="$$STAGE" --email="$$EMAIL" --group="$$GROUP"

browser:  ## installs Chromium for the tests, unless it or Chrome is there
	@$(PYTHON) scripts/chromium.py

.PHONY: faults life-cycle apply-faults
faults: $(if $(RUNS)$(SEED)$(KILLS),,life-cycle apply-faults)

life-cycle: $(INSTALLED)  ## changes, approvals and leases against their model: [LIFE_CYCLE_RUNS=500] [LIFE_CYCLE_SEED=1]
	$(BIN)/pytest -s tests/changes/life_cycle/sweep_life_cycle.py

apply-faults: $(INSTALLED) .tools/installed  ## a fault at each step of a real OpenTofu apply
	$(BIN)/pytest tests/tofu/faults/sweep_apply.py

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
	$(BIN)/python scripts/install_tools.py tests .tools
	touch $@

.tools/python/installed .tools/tofu/installed: scripts/install_tools.py | $(INSTALLED)
	$(BIN)/python scripts/install_tools.py $(notdir $(@D)) .tools
	touch $@

.tools/runtime/installed: tests/packaging/runtime.lock | $(BUILD_TOOLS)
	rm -rf $(@D)
	$(BIN)/uv pip install --quiet --python .tools/python/bin/python3.13 --target $(@D) --compile-bytecode --requirement $<
	touch $@

$(HUAWEI_SPECS): | $(INSTALLED)
	$(BIN)/pip download --quiet --disable-pip-version-check --only-binary :all: --dest $(@D) huaweicloudsdkall==3.1.219
	touch $@

# The vendors' service SDKs, whose requests the tests compare ours with. Their pins conflict with the product's.
.tools/vendor/%/installed: tests/clouds/%/vendor.lock | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --requirement $<
	touch $@

.tools/peer/installed: bench/peer.lock
.tools/sam/installed: infra/sam.lock
.tools/peer/installed .tools/sam/installed: | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode --requirement $^
	touch $@
