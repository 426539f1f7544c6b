PYTHON ?= python3
PIPELINE := .venv/bin/sql-agent-pipeline
INSTALL := .venv/bin/uv pip install --python .venv --compile-bytecode -c constraints.txt
WHEELS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sql-agent-pipeline/wheels

.PHONY: help install install-local test run demo ui
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

install: .venv/.installed ## Install into .venv, with the test tools

install-local: .venv/.installed-local ## Also install llama.cpp, which is compiled once

test: install ## Run the tests that need no model, browser or server
	.venv/bin/pytest -n 2 --dist worksteal

run: install-local ## Evaluate the smoke cases on a local model; ARGS="..." adds options
	$(PIPELINE) run --tag smoke $(ARGS)

demo: install ## Replay two recorded runs and show the blocked report
	$(PIPELINE) demo

ui: install ## Start the Dagster UI
	$(PIPELINE) ui $(ARGS)

.venv/bin/uv:
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -c constraints.txt uv

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) -e '.[test]'
	.venv/bin/python -m compileall -q sql_agent_pipeline
	@touch $@

# The compiled wheel is kept in the user's cache, so other clones skip the compile.
.venv/.installed-local: export CMAKE_ARGS += -DLLAVA_BUILD=OFF \
	"-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/llama-cpp.cmake"
.venv/.installed-local: export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
.venv/.installed-local: .venv/.installed
	@echo "Installing llama.cpp. The first time on a machine, this takes a few minutes." >&2
	mkdir -p "$(WHEELS)"
	.venv/bin/python -m pip wheel --no-deps --prefer-binary -c constraints.txt \
		--find-links "$(WHEELS)" --wheel-dir "$(WHEELS)" llama-cpp-python
	$(INSTALL) --find-links "$(WHEELS)" --only-binary llama-cpp-python -e '.[local]'
	@touch $@
