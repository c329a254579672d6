# Needs only Python 3.11 or newer. Each target installs what it uses into VENV.
#   make run [DIR=path] [ARGS="--tools"]   scan a sample, or another tree
#   make test [ARGS="tests/core"]          run the tests
#   make check                             style, types, layers, and archscan on itself

DIR ?= samples/harnesses/per-tool-copies
VENV ?= .venv
PYTHON ?= $(shell for name in python3 python python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)

BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# Through the environment, so that the shell takes any name as it is. Some shells leave `~` in `DIR=~/x` to us.
run: export TREE := $(if $(filter ~/%,$(firstword $(value DIR))),$(subst ~/,$(HOME)/,$(value DIR)),$(value DIR))

.PHONY: run test check clean

run: $(VENV)/.installed
	@$(BIN)/python -m archscan scan $(ARGS) -- "$$TREE"

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --quiet --numprocesses auto $(ARGS)

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/archscan lint .

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.created:
	@test -n "$(PYTHON)" || { echo "No Python 3.11 or newer on PATH. Name one: make PYTHON=/path/to/python" >&2; exit 2; }
	@echo "Creating $(VENV) (first run only)" >&2
	@$(PYTHON) -m venv $(VENV) >&2
	@touch $@

$(VENV)/.installed: pyproject.toml $(VENV)/.created
	@echo "Installing archscan and its dependencies" >&2
	@$(INSTALL) --editable . >&2
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(VENV)/.created
	@echo "Installing archscan and its development tools" >&2
	@$(INSTALL) --editable ".[dev]" >&2
	@touch $(VENV)/.installed $@
