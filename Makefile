# Each target sets up what it needs in .venv. All it takes is Python 3.11+ and a C compiler.
PYTHON ?= python3
SECONDS_TO_FUZZ ?= 1200
BIN := .venv/bin
ON_EVERY_CORE := --numprocesses auto --dist worksteal
SANITIZED_STEPS := hosts_and_parts pinned_keys resolve routes standard_2 web_2 web_3
KERNEL := $(shell find urlnorm_df/kernel -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test lint bench sanitize fuzz

demo: .venv/.package
	@rm -rf build/demo && mkdir -p build/demo
	$(BIN)/urlnorm keys testdata/made_up_ad_log.csv -o build/demo/keys.csv
	@head -n 6 build/demo/keys.csv

test: .venv/.package .venv/.group-$(if $(filter --thorough,$(ARGS)),slow-test .venv/.azurite,test)
	$(BIN)/pytest $(ON_EVERY_CORE) $(ARGS)

lint: .venv/.package .venv/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(filter-out %.h,$(KERNEL))
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

bench: .venv/.package .venv/.group-bench
	$(BIN)/python -m benchmarks.speed $(FILES)

sanitize: .venv/.package .venv/.group-fuzz
	fuzz/sanitized -m pytest -q $(ON_EVERY_CORE) --thorough tests/kernel/test_safety.py \
		tests/rules/test_hosts.py tests/rules/test_generated.py::test_each_of_many_hosts_finds_its_rules
	fuzz/sanitized -m pytest -q $(ON_EVERY_CORE) \
		$(addprefix tests/definition/test_,$(addsuffix .py,$(SANITIZED_STEPS))) \
		tests/sites/test_matching.py tests/sites/test_published_lists.py \
		tests/rules/test_generated.py tests/rules/test_shapes_and_captures.py \
		tests/rules/test_edits_and_repeats.py tests/arrow/test_reading_results.py
	fuzz/sanitized -m fuzz.differential -seed=1 -runs=15000 -verbosity=0

fuzz: .venv/.package .venv/.group-fuzz
	fuzz/sanitized -m fuzz.differential -max_total_time=$(SECONDS_TO_FUZZ)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.package: pyproject.toml setup.py $(KERNEL) | $(BIN)/uv
	URLNORM_REQUIRE_KERNEL=1 $(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	@touch $@

# Azure's emulator, which the slow tests start.
.venv/.azurite: | $(BIN)/uv
	npm install --prefix .venv/azurite --loglevel error --no-audit --no-fund azurite@3.35.0
	@touch $@

.venv/.group-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group $*
	@touch $@
