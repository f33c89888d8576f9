PYTHON ?= python3
BIN := .venv/bin
LAYERS := cli domain engine execution experience projections reasoners server storage
# On Linux the default build of torch brings several GB of CUDA. The CPU build is looked for where pip
# looks (or at TORCH_INDEX), and then in PyTorch's CPU index, whose address uv knows.
TORCH := torch==2.13.0+cpu
TORCH_INDEX ?=

.PHONY: install dev demo quick test chaos lint tree docs bench remedies

# Compiled here, since PYTHONDONTWRITEBYTECODE would make every command compile the source anew.
install: .venv/installed
	@$(BIN)/python -m compileall -q api $(LAYERS)

dev: install .venv/dev-installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	[ "$$(uname)" != Linux ] || $(BIN)/pip show -q torch 2>/dev/null \
	  || $(BIN)/pip install -q --no-deps $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) '$(TORCH)' 2>/dev/null \
	  || { $(BIN)/pip install -q uv && $(BIN)/uv pip install -q -p .venv --no-deps --torch-backend cpu torch; } \
	  || echo "No CPU build of torch was found; installing the default one, which is several GB."
	$(BIN)/pip install -q -e .
	touch $@

.venv/%-installed: .venv/installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@

demo: install
	$(BIN)/python examples/demo/demo.py

quick: dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow and not real"

test: lint
	$(BIN)/pytest -n 4 --dist worksteal

chaos: dev
	CHAOS=long $(BIN)/pytest -q -s tests/workers/test_chaos.py

lint: dev tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

# mypy, import-linter and editors cannot follow the editable install, so they read this tree of links.
tree:
	@rm -rf build/tree && mkdir -p build/tree/toedac
	@for path in $(filter-out %__pycache__,$(wildcard api/*)) $(LAYERS); do ln -s ../../../$$path build/tree/toedac/; done

docs: install
	$(BIN)/python docs/generate.py

# ARGS can name remedies and topics, and --record keeps the output for the ordinary tests.
remedies: install
	cd benchmarks && ../$(BIN)/python -m remedies $(ARGS)

# ARGS can name measures, and --write puts the figures in docs/speed.md.
bench: install .venv/bench-installed
	cd benchmarks && ../$(BIN)/python -m speed $(ARGS)
