PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
PIP := $(BIN)/pip$(PYTHON_VERSION)
RAY ?= 2.55.0
RAY_TESTS := $(patsubst %,tests/test_%.py,cluster embedded endings engines joining private_names signals)

.PHONY: sweep test test-ray test-namespaces test-slurm lint benchmark

sweep: .venv/.installed
	$(BIN)/python scripts/sweep.py $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

# The tests that start Ray, on another release of it: by default, the oldest that we support.
test-ray: .venv/.installed-dev
	$(PIP) install --quiet --no-deps --upgrade --target .venv/ray-$(RAY)/site-packages ray==$(RAY)
	PYTHONPATH=$(CURDIR)/.venv/ray-$(RAY)/site-packages $(BIN)/pytest --numprocesses 2 --dist loadgroup $(RAY_TESTS) $(ARGS)

test-slurm: .venv/.installed-dev
	$(BIN)/pytest -m slurm -s

test-namespaces: .venv/.installed-dev
	$(BIN)/pytest -m namespaces -s

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed .venv/peer/.installed
	$(BIN)/python scripts/benchmark.py --peer .venv/peer/bin/python $(ARGS)

$(PIP):
	@test ! -e .venv || test -e $(BIN)/python$(PYTHON_VERSION) || { echo ".venv is not for Python $(PYTHON_VERSION). Remove it, and run make again." >&2; exit 1; }
	@$(PYTHON) --version 2>&1 | grep -qF 'Python $(PYTHON_VERSION).' || { echo "rayagents needs Python $(PYTHON_VERSION), the newest that Ray runs on. Install it, or give its path as in: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(PIP)
	$(PIP) install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(PIP)
	$(PIP) install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed

# SMPyBandits has an environment of its own, so that its libraries do not become ours.
.venv/peer/.installed: | $(PIP)
	$(BIN)/python -m venv .venv/peer
	.venv/peer/bin/pip install --quiet SMPyBandits==0.9.7 tqdm
	@touch $@
