PYTHON ?= python3
VENV := .venv
PY := $(VENV)/bin/python

export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(PY))

.PHONY: bench-wide demo test test-upstream lint bench build

demo: build
	$(PY) examples/demo.py

test: build
	env -u LINCLF_SIMD cargo test --locked
	LINCLF_SIMD=avx2 cargo test --locked
	LINCLF_SIMD=baseline cargo test --locked
	$(PY) -m pytest

# scikit-learn's own tests, with linclf's estimators swapped in.
test-upstream: build
	$(PY) tests/upstream/run.py -q

lint: build
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy --strict python/linclf
	$(PY) -m mypy.stubtest --mypy-config-file pyproject.toml linclf._linclf

bench: build $(VENV)/.group-bench
	$(PY) -m benches.compare $(if $(DATA),--data "$(DATA)")

bench-wide: build $(VENV)/.group-bench
	$(PY) -m benches.wide $(if $(DATA),--data "$(DATA)")

# Always runs: cargo knows best whether anything changed.
build: $(VENV)/.group-dev
	$(VENV)/bin/maturin develop --release --locked

$(PY):
	$(PYTHON) -m venv $(VENV)

# Dependency groups need pip 25.1.
$(VENV)/.group-%: pyproject.toml | $(PY)
	$(PY) -m pip install --quiet "pip>=25.1"
	$(PY) -m pip install --quiet --group $*
	touch $@
