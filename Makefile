PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint test-install test-docs test-firefox test-cluster test-arm64 test-windows test-gpu bench-setup image train-image infer-image cluster-trial pins

demo: $(VENV)/.train
	$(BIN)/python -m slrq_train.demo draw demo
	$(BIN)/slrq train demo/train --recipe quick --out demo/leaves.slrq --overwrite
	$(BIN)/slrq diagnose demo/leaves.slrq demo/trial --out demo/results.csv --report demo/review.html --overwrite
	$(BIN)/slrq suggest demo/leaves.slrq demo/trial --random --out demo/audit.csv --overwrite
	$(BIN)/python -m slrq_train.demo answer demo/audit.csv demo/truth.csv
	$(BIN)/slrq survey demo/results.csv --by '{date}/{plot}' --audit demo/audit.csv --design demo/design.csv \
	    --out demo/incidence.csv --report demo/survey.html --overwrite
	@echo "Open demo/survey.html and demo/review.html. The leaves are synthetic."

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry slrq train infer containers

test-install test-docs test-firefox test-cluster: test-%: $(VENV)/.dev
	$(BIN)/pytest -m $*

# Each builds its platform's Python in dist/ports, unless that is up to date.
test-arm64 test-windows: test-%: $(VENV)/.dev
	$(BIN)/pytest -m $* tests/ports

# For a real card. It needs no Qiskit.
test-gpu: $(VENV)/.gpu
	$(BIN)/pytest -m gpu tests/gpu
	$(BIN)/python bench/gpu.py $${SLRQ_TEST_DATA:+"$$SLRQ_TEST_DATA/apple"}

bench-setup: $(VENV)/.bench

image: train-image infer-image

train-image infer-image: %-image: $(VENV)/.cluster
	$(BIN)/python -m slrq_cluster.images $* dist/slrq-$*.sif

# Trains on DATA/train in one image and diagnoses DATA/test in the other, both through Slurm.
# DATA/test also serves, without its labels, as the unlabelled photos. RECIPE is optional.
# The images are built if they are missing; SLRQ_PROFILE names the site's profile.
cluster-trial: $(VENV)/.cluster | dist/slrq-train.sif dist/slrq-infer.sif
	@test -d "$$DATA/test" || { echo "Set DATA to a folder that holds train and test."; exit 2; }
	$(BIN)/slrq submit train "$$DATA/train" --shots 10 --unlabelled "$$DATA/test" $${RECIPE:+--recipe "$$RECIPE"} \
	    --out dist/trial.slrq --overwrite --wait
	$(BIN)/slrq submit diagnose dist/trial.slrq "$$DATA/test" --out dist/trial.csv --shards 2 --overwrite --wait
	$(BIN)/slrq evaluate dist/trial.slrq "$$DATA/test"

dist/slrq-%.sif:
	$(MAKE) $*-image

DEFINITIONS = containers/slrq_cluster/definitions
COMPILE = $(BIN)/uv pip compile --quiet --no-header --no-annotate --python-version $(PYTHON_VERSION) pyproject.toml

pins: $(VENV)/.cluster
	$(BIN)/pip install --quiet uv
	$(COMPILE) > $(DEFINITIONS)/infer.txt
	$(COMPILE) --extra train --extra gpu --extra ibm -c $(DEFINITIONS)/cuda12.txt > $(DEFINITIONS)/train.txt

# Each target installs only the extras that it needs.
EXTRAS_train = train
EXTRAS_cluster = cluster
EXTRAS_dev = train,cluster,aer,ibm,dev
EXTRAS_gpu = fit,test
EXTRAS_bench = train,aer,bench

is_fit = $(filter $(PYTHON_VERSION),$(shell $(1) -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null))
GET_PYTHON = load it (see `module avail python`) or install it (`uv python install $(PYTHON_VERSION)`), or pass PYTHON=its/path
STALE = $(VENV) has no working Python $(PYTHON_VERSION): delete it, and run make again

$(BIN)/python:
	$(if $(call is_fit,$(PYTHON)),,$(error slrq needs Python $(PYTHON_VERSION), and $(PYTHON) is not that: $(GET_PYTHON)))
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(addprefix $(VENV)/.,train cluster dev gpu bench): $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(if $(wildcard $(BIN)/python),$(if $(call is_fit,$(BIN)/python),,$(error $(STALE))))
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS_$*)]'
	@touch $@
