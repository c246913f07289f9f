PYTHON ?= python3
BIN := .venv/bin
RAY ?= 2.52.0
RAY_TESTS := $(patsubst %,tests/test_%.py,cluster embedded endings engines joining private_names signals)

.PHONY: sweep test test-ray test-namespaces test-slurm lint benchmark

sweep: .venv/.installed
	$(BIN)/python scripts/sweep.py $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

# The tests that start Ray, on another release of it: by default, the oldest that we support.
test-ray: .venv/.installed-dev
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/ray-$(RAY)/site-packages ray==$(RAY)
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

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "rayagents needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed

# SMPyBandits needs older libraries than we do.
.venv/peer/.installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet SMPyBandits==0.9.7 'numpy<2' 'scipy<1.14' 'matplotlib<3.11' tqdm
	@touch $@
