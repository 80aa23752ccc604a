PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
BENCHMARKS := leapfrog survival configurations whole_run prediction convergence tabular descent laplace evidence curves curve_coverage forecast forecast_accuracy scale interfaces
export PATH := $(BIN):$(PATH)

.PHONY: demo study test lint docs bench $(BENCHMARKS:%=bench-%)

demo: $(INSTALLED)
	mkdir -p build/demo
	$(MAKE) --no-print-directory -C build/demo -f $(CURDIR)/examples/all_plots.mk
	$(BIN)/bnn forecast examples/data/cct.csv --x age --y dbh_mm --by plot --at 40,45 --plot build/demo/forecast.png
	@echo "The picture is build/demo/forecast.png"

study: $(INSTALLED)
	mkdir -p build/study
	$(MAKE) --no-print-directory -C build/study -f $(CURDIR)/examples/study/Makefile

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python docs/command_reference.py > docs/commands.md

# One at a time, even under -j, since they would slow each other.
bench: $(INSTALLED)
	for name in $(BENCHMARKS); do $(MAKE) --no-print-directory bench-$$name || exit; done

# An installed wheel has bytecode, so the timed checkout gets it too.
$(BENCHMARKS:%=bench-%): bench-%: $(INSTALLED)
	@$(BIN)/python -m compileall -q bnn_cli kernels
	$(BIN)/python examples/benchmarks/$*.py

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
