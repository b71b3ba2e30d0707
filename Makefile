PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: setup demo test quick lint speed lock

setup: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --no-deps --no-compile -r requirements.lock
	$(PIP) --no-deps --no-build-isolation -e .
	@# On all cores, unlike pip. Some packages ship templates that are not Python, so errors are expected.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv/lib || true
	touch $@

demo: setup
	$(BIN)/ilb run

test: setup
	$(BIN)/pytest -n 2 --dist loadfile -q

quick: setup
	$(BIN)/pytest -n 2 --dist loadfile -q -m "not slow"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.peers: .venv/.installed requirements-peers.lock
	$(PIP) --no-deps -r requirements-peers.lock
	touch $@

speed: .venv/.peers
	$(BIN)/python -m benchmarks.speed

# Needs uv. Its output names no download hosts, and plain pip installs it.
COMPILE := uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --quiet
lock:
	$(COMPILE) --extra dev --extra dask --extra launchers --extra sweepers --extra learners --extra pipeline -o requirements.lock
	$(COMPILE) --extra peers -c requirements.lock -o requirements-peers.lock
