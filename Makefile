PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-windows lint bench

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[train,cluster,bench,dev]"
	$(BIN)/python -m compileall -q msimg_cli registry zoo
	touch $@

demo: .venv/installed
	$(BIN)/msimg demo --force

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest -q -n 2 --dist worksteal

# Needs Wine, binutils, micromamba and a package index. MSIMG_TEST_DATA must name the public data, for its Thermo file.
test-windows: .venv/installed build/windows/python.exe
	MSIMG_WINDOWS_PYTHON=build/windows/python.exe $(BIN)/pytest -q -rs tests/test_wine.py

build/windows/python.exe:
	micromamba create --yes --quiet --prefix $(CURDIR)/build/windows --platform win-64 -c conda-forge python=3.11

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py
