PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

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

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py
