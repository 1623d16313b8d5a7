PYTHON ?= $(shell command -v python3.11 || command -v python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DO_NOT_TRACK := true
export DVC_NO_ANALYTICS := 1

.PHONY: run test bench lint docs install weights lock

run: install
	.venv/bin/dvc repro report
	@.venv/bin/volclass summary

test: .venv/installed-dev weights
	.venv/bin/pytest --numprocesses 2 --dist loadfile

# ARGS can name parts and real inputs; see docs/performance.md.
bench: .venv/installed-dev
	.venv/bin/python -m benchmarks.speed $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# The manual, in dist/site/. A broken link or an undescribed parameter fails it.
docs: .venv/installed-dev
	.venv/bin/mkdocs build

install: .venv/installed

# Tests reach no network, so the one that needs these weights skips without them.
weights: .venv/installed-dev
	-.venv/bin/volclass weights

# Record the versions in .venv, after changing or upgrading a dependency there.
lock:
	.venv/bin/pip freeze --exclude volclass | sed 's/+.*//' > requirements.lock

.venv/bin/pip:
	$(PYTHON) -m venv .venv
	echo 'export MLFLOW_DISABLE_TELEMETRY=true' >> .venv/bin/activate

.venv/installed: pyproject.toml requirements.lock | .venv/bin/pip
	.venv/bin/pip install --constraint requirements.lock --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | .venv/bin/pip
	.venv/bin/pip install --constraint requirements.lock --editable '.[dev]'
	touch $@ .venv/installed
