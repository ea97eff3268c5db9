# `make demo` and `make test` install any missing dependencies into .venv.

PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(firstword $(foreach name,python$(PYTHON_VERSION) python3,$(shell command -v $(name))))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
HAS_JAVA := $(BIN)/python -c "from m3rec_jobs.spark.java import find_java_home; find_java_home()" 2>/dev/null
CONDA = $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: demo test test-scheduler test-cluster test-s3 lint java constraints

demo: .venv/installed java
	$(BIN)/m3rec demo

test: .venv/installed-dev java
	$(BIN)/pytest

# Tests a live Airflow scheduler on PostgreSQL. PostgreSQL's server programs must be installed.
test-scheduler: .venv/installed-dev java
	$(BIN)/pytest tests/integration/live_scheduler.py

# Tests a standalone Spark master with two workers.
test-cluster: .venv/installed-dev java
	$(BIN)/pytest tests/integration/live_cluster.py

# Tests logs and a warehouse on a local S3 server.
test-s3: .venv/installed-dev java
	$(INSTALL) '.[test-s3]'
	$(BIN)/pytest tests/integration/live_s3.py

lint: .venv/installed-dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version.startswith("$(PYTHON_VERSION).") or sys.exit("m3rec needs Python $(PYTHON_VERSION): make PYTHON=/path/to/python$(PYTHON_VERSION)")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

# Installs Java if it is missing: Debian's package when run as root, otherwise conda-forge's
# package into .venv/java, where find_java_home looks for it.
java: | $(if $(filter lint test%,$(MAKECMDGOALS)),.venv/installed-dev,.venv/installed)
	@if $(HAS_JAVA); then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update && { apt-get install --yes openjdk-17-jre-headless \
			|| apt-get install --yes openjdk-21-jre-headless; }; \
	elif [ -n "$(CONDA)" ]; then \
		$(CONDA) create --yes --prefix "$(CURDIR)/.venv/java" --override-channels --channel conda-forge openjdk=17; \
	else \
		echo "Spark needs Java 17 or later. Run this command, then run make again:" >&2; \
		if [ "$$(uname)" = Darwin ]; then echo "  brew install --cask temurin@17" >&2; \
		else echo "  sudo apt-get install openjdk-17-jre-headless" >&2; fi; \
		exit 1; \
	fi

# Pins the package versions that are installed in .venv.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
