PYTHON ?= python3
# What `make setup` installs beside the base. `torch` adds 5 GB, and `compare` the neural forecasters on top of that.
EXTRAS ?= cluster,dev
BIN := .venv/bin
# Without cached bytecode, every process that the tests start compiles its libraries again.
unexport PYTHONDONTWRITEBYTECODE
comma := ,
INSTALLED := .venv/installed-$(subst $(comma),-,$(EXTRAS))

.PHONY: bench bundle check-deploy constraints demo drill fixtures test setup lint stack schemas schemas-wheel

demo:
	$(MAKE) --no-print-directory setup EXTRAS=
	$(BIN)/firedamp demo

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

stack: setup
	infra/stack.sh $(SITES)

bench:
	$(MAKE) --no-print-directory setup EXTRAS=$(EXTRAS),torch
	infra/servers.sh install || echo "The benchmarks that need servers will not run."
	BENCH_SEED=$(SEED) $(BIN)/python -m benchmarks $(BENCH)

check-deploy: setup
	infra/servers.sh install
	infra/tools.sh install
	CI=true $(BIN)/pytest tests/deploy -o python_files='test_*.py check_*.py'

drill: setup
	infra/servers.sh install
	unshare --mount $(BIN)/python -m tests.drill $(DRILL)

fixtures: setup
	infra/servers.sh install
	$(BIN)/python -m tests.stored.history

bundle: $(BIN)/uv
	infra/bundle/build.sh

schemas: setup
	$(BIN)/python -m tests.messages.documents

schemas-wheel: $(BIN)/uv
	$(BIN)/uv build --quiet --wheel --python .venv --no-create-gitignore --out-dir dist infra/schemas-wheel

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --no-header --no-annotate --output-file constraints.txt pyproject.toml

setup: $(INSTALLED)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(INSTALLED): $(BIN)/uv pyproject.toml constraints.txt
	@echo "Installing Python packages in .venv, with the extras [$(EXTRAS)]. Nothing is installed on the system."
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
