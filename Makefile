# Every target sets up what it needs: Python packages in .venv, and programs and models in
# $TIERGATE_CACHE (default ~/.cache/tiergate).
PYTHON ?= python3
BIN := .venv/bin
TOOL := $(BIN)/python -m dev.testbed.run_tool
# Each test worker starts a control plane. One more than two cores fills the time that tests spend waiting.
WORKERS ?= 3
# A file's tests share fixtures, so they stay together. Files start in their order, with the slow ones first.
PARALLEL = --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder

# Tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help chaos bench test lint e2e compat demo dist crds constraints error-rates
.DELETE_ON_ERROR:

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 20

demo: .venv/.has-test $(if $(filter 1,$(LIVE)),.venv/.has-live) ## Watch the gate work; KEEP=1 stays up, LIVE=1 uses real models
	@KEEP="$(KEEP)" LIVE="$(LIVE)" $(BIN)/python -m dev.demo

test: .venv/.has-test ## Unit tests, and integration tests on a real control plane; WORKERS=0 for one process
	$(BIN)/pytest $(PARALLEL) tests/integration tests/unit $(ARGS)

e2e: .venv/.has-test .venv/.has-browser ## The image and the chart on a real kubelet; needs Docker or root
	$(BIN)/pytest tests/e2e $(ARGS)

compat: .venv/.has-test ## The tests on other versions of Kubernetes, Helm and Python; PARTS=helm-3 runs one
	@PARTS="$(PARTS)" $(BIN)/python -m dev.compat $(PARALLEL) $(ARGS)

lint: .venv/.has-test .venv/.has-lint ## Style, types, import layers, the chart and the workflow
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(TOOL) helm lint --strict charts/tiergate
	$(TOOL) actionlint .github/workflows/*.yaml

dist: .venv/.has-test ## Build the wheel and the chart into dist/
	rm -rf dist
	$(BIN)/uv build --quiet --wheel --python $(BIN)/python --build-constraint constraints.txt --out-dir dist
	$(TOOL) helm package charts/tiergate --destination dist

bench: .venv/.has-test ## Measure speed and scale beside their references; ARGS=eval runs one part
	@$(BIN)/python -m dev.bench $(ARGS)

crds: .venv/.has-test ## Regenerate the files that come from the API models
	$(BIN)/python -m dev.generate

chaos: .venv/.has-test ## Random edits under kills of the operator, its workers and eval pods; takes SEED=, AGENTS=, FAULTS=, KILLS=, RESTARTS=
	@$(BIN)/python -m dev.chaos

error-rates: .venv/.has-test ## Simulate how often each pass rule errs; ARGS is a folder with outcomes/, evouna/ and llmbar/
	@$(BIN)/python -m dev.error_rates $(ARGS)

constraints: | $(BIN)/uv ## Pin new dependencies; ARGS=--upgrade moves every pin
	printf 'hatchling\nuv\n' | $(BIN)/uv pip compile --quiet pyproject.toml - --all-extras --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	@echo "Setting up .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# One stamp for each extra in pyproject.toml.
.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing tiergate[$*] into .venv"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt \
		--build-constraint constraints.txt --editable '.[$*]'
	@touch $@
