PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint test-install

demo: $(VENV)/.train
	$(BIN)/python -m slrq_train.synthetic demo
	$(BIN)/slrq train demo/train --recipe quick --out demo/leaves.slrq --overwrite
	$(BIN)/slrq diagnose demo/leaves.slrq demo/field --out demo/results.csv --overwrite
	@cut -d, -f1-6 demo/results.csv | awk 'NR % 3 == 1'
	@echo "Every third row of demo/results.csv. The leaves are synthetic."

test: lint
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: $(VENV)/.dev
	$(BIN)/pytest -m install

# Each target installs only the extras that it needs.
EXTRAS_train = train
EXTRAS_cluster = cluster
EXTRAS_dev = train,cluster,aer,dev
EXTRAS_bench = train,aer,bench

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(addprefix $(VENV)/.,train cluster dev bench): $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS_$*)]'
	@touch $@
