# make run                  start groupcap on the generated sample
# make run VIDEOS=folder    the same on your own videos; also CAPTIONS=file, PORT=n, HOST=address
# make test                 run the tests; TESTS=... is passed to pytest
# make lint                 ruff, import-linter and mypy
# make docs                 regenerate the reference, and build the manual in site/

PYTHON ?= python3
BIN := .venv/bin
# Most of what is installed is never imported, and so it is compiled on first use if Python may.
PIP_OPTIONS := --quiet --disable-pip-version-check $(if $(PYTHONDONTWRITEBYTECODE),,--no-compile)

# The recipes read these from the environment, so that a path may hold spaces and quotes.
# A shell leaves the ~ of VIDEOS=~/clips alone, so it is expanded here.
export SERVE_VIDEOS := $(if $(filter ~/%,$(firstword $(value VIDEOS))),$(subst ~/,$(HOME)/,$(value VIDEOS)),$(value VIDEOS))
export SERVE_CAPTIONS := $(if $(filter ~/%,$(firstword $(value CAPTIONS))),$(subst ~/,$(HOME)/,$(value CAPTIONS)),$(value CAPTIONS))
# Some shells export HOST as the machine's name. Only one given to make opens the server up.
given = $(if $(filter command line,$(origin $(1))),$(2) $($(1)))

.PHONY: run test lint docs install

run: .venv/.installed
	@exec $(BIN)/groupcap serve $(call given,PORT,--port) $(call given,HOST,--host) \
		$(if $(value VIDEOS),--videos "$$SERVE_VIDEOS",--sample) \
		$(if $(value CAPTIONS),--captions "$$SERVE_CAPTIONS")

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: install
	$(BIN)/python -m scripts.reference
	$(BIN)/zensical build --strict --clean
	@echo "To read it, run: $(BIN)/python -m http.server --bind 127.0.0.1 --directory site 8001" >&2

install: .venv/.installed-dev

.venv/.installed: requirements.txt pyproject.toml
	@SYSTEM_VERSION_COMPAT=0 $(if $(wildcard $(BIN)/pip),$(BIN)/python,$(PYTHON)) scripts/check_platform.py
	@echo "Installing groupcap into .venv. The first time, this takes a few minutes." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install $(PIP_OPTIONS) -r requirements.txt
	@touch $@

.venv/.installed-dev: .venv/.installed
	@echo "Installing the tools for tests." >&2
	@$(BIN)/pip install $(PIP_OPTIONS) -e '.[dev]'
	@touch $@
