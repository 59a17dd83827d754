PYTHON ?= python3
# What `make setup` installs beside the base. The forecast comparison also needs `compare`.
EXTRAS ?= cluster,torch,dev
BIN := .venv/bin
# Without cached bytecode, every process that the tests start compiles its libraries again.
unexport PYTHONDONTWRITEBYTECODE
comma := ,
INSTALLED := .venv/installed-$(subst $(comma),-,$(EXTRAS))

.PHONY: bench bundle check-deploy constraints demo drill fixtures test setup lint stack schemas

# It needs no extra, which spares a first run the 3 GB of torch.
demo:
	$(MAKE) --no-print-directory setup EXTRAS=
	$(BIN)/firedamp demo

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

stack: setup
	infra/stack.sh $(SITES)

bench: setup
	BENCH_SEED=$(SEED) $(BIN)/python -m benchmarks $(BENCH)

check-deploy: setup
	CI=true $(BIN)/pytest tests/deploy -o python_files='test_*.py check_*.py'

drill: setup
	unshare --mount $(BIN)/python -m tests.drill $(DRILL)

fixtures: setup
	$(BIN)/python -m tests.stored.history

bundle: $(BIN)/uv
	infra/bundle/build.sh

schemas: setup
	$(BIN)/python -m tests.messages.documents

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
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
