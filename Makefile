# The first Python on PATH that volclass supports.
PYTHON ?= $(or $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2> /dev/null \
	&& echo $$python && break; done),$(error volclass needs Python 3.11 to 3.14))
VENV ?= .venv
BIN := $(VENV)/bin
GPU ?= $(shell command -v nvidia-smi)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
# Packages to leave out. XGBoost asks for NCCL, which only several GPUs can use.
WITHOUT ?= nvidia-nccl-cu12
# Otherwise the first use of each command waits for that.
COMPILE ?= --compile-bytecode

export PATH := $(abspath $(BIN)):$(PATH)
export DO_NOT_TRACK := true
export DVC_NO_ANALYTICS := 1

# The tests build model servers' environments from this cache, with no network.
UV := $(BIN)/uv --cache-dir $(VENV)/cache
INSTALL := $(UV) pip install --python $(BIN)/python --constraint requirements.lock \
	--find-links $(VENV)/wheels --excludes $(VENV)/without.txt $(COMPILE)
DOWNLOAD_CPU_TORCH = $(BIN)/pip download --quiet --no-deps --dest $(VENV)/wheels \
	$(shell grep -o '^torch==[0-9.]*' requirements.lock)+cpu
QUICK_TESTS := tests/core tests/labels tests/registry tests/pipeline/test_params.py \
	tests/project/test_ledger.py tests/project/test_sharing.py tests/project/test_updating.py \
	tests/pipeline/test_expectations.py tests/api/test_seismic.py tests/ash/test_features.py \
	tests/ash/test_preprocessing.py tests/seismic/test_preprocessing.py tests/survey/test_public_app.py

.PHONY: run test quick bench lint docs install weights lock

run: install
	$(BIN)/dvc repro report
	@$(BIN)/volclass summary

test: $(VENV)/installed-dev weights
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# These need neither torch nor a server.
quick: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK_TESTS)

# ARGS can name parts and real inputs; see docs/performance.md.
bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, in dist/site/. A broken link or an undescribed parameter fails it.
docs: $(VENV)/installed-dev
	$(BIN)/mkdocs build

install: $(VENV)/installed

# Tests reach no network, so the one that needs these weights skips without them.
weights: $(VENV)/installed-dev
	-$(BIN)/volclass weights

# For every supported Python and system. A version stays unless ARGS has `--upgrade-package NAME`.
lock: | $(BIN)/uv
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--no-header pyproject.toml --output-file requirements.lock $(ARGS)

$(BIN)/uv:
	test -e $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	echo 'export MLFLOW_DISABLE_TELEMETRY=true' >> $(BIN)/activate
	$(BIN)/pip install --quiet --constraint requirements.lock uv

# On Linux, PyPI's torch brings 3 GB of CUDA. The CPU build comes from wherever pip is set to look,
# or else from PyTorch's index. Failing both, PyPI's works too.
$(VENV)/without.txt: requirements.lock | $(BIN)/uv
	mkdir -p $(VENV)/wheels
ifeq ($(shell uname)$(GPU)$(filter torch,$(WITHOUT)),Linux)
	-$(DOWNLOAD_CPU_TORCH) 2> /dev/null || $(DOWNLOAD_CPU_TORCH) --index-url $(TORCH_INDEX)
endif
	printf '%s\n' $(WITHOUT) > $@

$(VENV)/installed: pyproject.toml $(VENV)/without.txt
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

# MLflow puts pip into a server's environment, so the cache must have that too.
$(VENV)/installed-dev: pyproject.toml $(VENV)/without.txt
	$(INSTALL) --editable '.[dev]' --reinstall-package pip
	$(BIN)/python -m compileall -q src
	touch $@ $(VENV)/installed
