# Every target sets up what it needs: Python packages in .venv, and programs and models in
# $TIERGATE_CACHE (default ~/.cache/tiergate).
PYTHON ?= python3
BIN := .venv/bin

.PHONY: help chaos bench test lint e2e demo crds constraints error-rates
.DELETE_ON_ERROR:

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 20

demo: .venv/.has-test $(if $(filter 1,$(LIVE)),.venv/.has-live) ## Watch the gate work; KEEP=1 stays up, LIVE=1 uses real models
	@KEEP="$(KEEP)" LIVE="$(LIVE)" $(BIN)/python -m dev.demo

test: .venv/.has-test ## Unit tests, and integration tests on a real control plane
	$(BIN)/pytest tests/unit tests/integration $(ARGS)

e2e: .venv/.has-test .venv/.has-browser ## The image and the chart on a real kubelet; needs Docker or root
	$(BIN)/pytest tests/e2e $(ARGS)

lint: .venv/.has-test .venv/.has-lint ## Style, types, import layers and the chart
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m dev.testbed.run_tool helm lint --strict charts/tiergate

bench: .venv/.has-test ## Measure speed and scale beside their references; ARGS=eval runs one part
	@$(BIN)/python -m dev.bench $(ARGS)

crds: .venv/.has-test ## Regenerate the files that come from the API models
	$(BIN)/python -m dev.generate

chaos: .venv/.has-test ## Random edits under kills, API server restarts and two leaders; takes SEED=, AGENTS=, KILLS=, RESTARTS=
	@$(BIN)/python -m dev.chaos

error-rates: .venv/.has-test ## Simulate how often each pass rule errs
	@$(BIN)/python -m dev.error_rates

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
