PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PEER := .venv-mlserver

.PHONY: serve test lint bench bench-scaling bench-accuracy bench-ablation bench-properties pins

# Options go in ARGS, as in: make serve ARGS="--port 9000"
serve: .venv/.valuer
	$(BIN)/valuer serve --log $(ARGS)

# The tests wait on many servers, so three run at once, and all share the compiled source.
test: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/biome ci --error-on-warnings

bench: .venv/.bench $(PEER)/.mlserver
	$(BIN)/python -m benchmarks.serving $(PEER)

bench-scaling: .venv/.bench
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.revaluing
	$(BIN)/python -m benchmarks.scaling

bench-accuracy: .venv/.bench
	$(BIN)/python -m benchmarks.later_sales
	$(BIN)/python -m benchmarks.vertical_equity
	$(BIN)/python -m benchmarks.small_tables
	$(BIN)/python -m benchmarks.common_sense
	$(BIN)/python -m benchmarks.districts
	$(BIN)/python -m benchmarks.california
	$(BIN)/python -m benchmarks.alerts
	$(BIN)/python -m benchmarks.replay

bench-ablation: .venv/.bench
	$(BIN)/python -m benchmarks.ablation $(ARGS)

# ARGS is the commit whose speed is compared; by default the last release.
bench-properties: .venv/.bench
	$(BIN)/python -m benchmarks.properties
	$(BIN)/python -m benchmarks.roll
	$(BIN)/python -m benchmarks.release $(or $(ARGS),8ef0ef9)

# Renews constraints.txt. Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Valuer needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/.valuer: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[$*]'
	touch $@ .venv/.valuer

# MLServer leaves these two open, and pip finds no pair that agrees.
$(PEER)/.mlserver:
	$(PYTHON) -m venv $(PEER)
	$(PEER)/bin/pip install --quiet mlserver==1.7.1 mlserver-sklearn==1.7.1 \
		opentelemetry-instrumentation-fastapi==0.60b1 opentelemetry-instrumentation-grpc==0.60b1
	touch $@
