# Each target sets up what it needs in .venv. All it takes is Python 3.11+ and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
KERNEL := $(wildcard $(addprefix urlnorm_df/kernel/*.,pyx pxd pxi h))

.PHONY: demo test lint bench

demo: .venv/.package
	@rm -rf build/demo && mkdir -p build/demo
	$(BIN)/urlnorm keys testdata/made_up_ad_log.csv -o build/demo/keys.csv
	@head -n 6 build/demo/keys.csv

test: .venv/.package .venv/.group-test
	$(BIN)/pytest $(ARGS)

lint: .venv/.package .venv/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(filter-out %.h,$(KERNEL))
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

bench: .venv/.package .venv/.group-bench
	$(BIN)/python -m benchmarks.speed $(FILES)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.package: pyproject.toml setup.py $(KERNEL) | $(BIN)/uv
	URLNORM_REQUIRE_KERNEL=1 $(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	@touch $@

.venv/.group-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group $*
	@touch $@
