PYTHON ?= python3
BIN := .venv/bin
DEMO := --db build/demo.db
TYPED := build/typed/threadtone
PACKAGES := $(filter-out api,$(patsubst %/__init__.py,%,$(wildcard */__init__.py)))

.PHONY: install demo test lint types

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[dev,postgres]"
	touch $@

demo: install
	@mkdir -p build && rm -f build/demo.db*
	$(BIN)/threadtone analyze --sample $(DEMO)
	$(BIN)/threadtone show kettle $(DEMO)
	$(BIN)/threadtone show earbuds $(DEMO)
	$(BIN)/threadtone sql "SELECT comment_id, about, target, expression, meant FROM opinion_facts WHERE thread_id = 'editor'" $(DEMO)

test: lint types
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy finds modules by path, so it is shown the folders as the wheel lays them out.
types: install
	@mkdir -p $(TYPED) && find $(TYPED) -type l ! -exec test -e {} \; -delete
	@for path in api/*.py $(PACKAGES); do ln -sfn ../../../$$path $(TYPED)/$${path#api/}; done
	MYPYPATH=$(dir $(TYPED)) $(BIN)/mypy --package threadtone
