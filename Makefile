PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.gendist-installed

.PHONY: demo test test-slow lint docs bench

demo: $(INSTALLED)
	$(BIN)/python vignettes/abalone.py

test: $(INSTALLED)
	$(BIN)/python -m pytest

test-slow: $(INSTALLED)
	$(BIN)/python -m pytest -m slow

# SMALL=1 runs the vignettes at their small size. The manual opens at site/index.html.
docs: $(INSTALLED)
	$(BIN)/python tools/render_vignettes.py $(if $(SMALL),--small)
	$(BIN)/zensical build --clean --strict

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy gendist

# DATA names a folder of real tables, as docs/benchmarks.md describes. Without it only the simulations run.
bench: $(INSTALLED)
	test -x $(PEERS)/bin/python || $(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/bin/python
	for name in accuracy honesty; do $(BIN)/python -m benchmarks.$$name $(if $(DATA),--data $(DATA)) || exit; done
	for name in simulations small_tables breadth large paper high_dimension diagnostics; do \
		$(BIN)/python -m benchmarks.$$name || exit; \
	done
	$(if $(DATA),$(BIN)/python -m benchmarks.series --data $(DATA))
	$(if $(DATA),$(BIN)/python -m benchmarks.images --data $(DATA))

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
