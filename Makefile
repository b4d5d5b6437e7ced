PYTHON ?= python3
BIN := .venv/bin
DEMO := --db build/demo.db
TYPED := build/typed/threadtone
PACKAGES := $(filter-out api,$(patsubst %/__init__.py,%,$(wildcard */__init__.py)))

# The groups run side by side. A test that imports torch belongs in the first, where that is paid for already.
MODEL_TESTS := tests/models tests/learning tests/api tests/releases tests/cli/test_benchmark.py
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -rsfE --tb=short --durations=8 -p no:cacheprovider
STORAGE_TESTS := tests/storage tests/pipeline tests/sources
# The longest start first, so that the short ones keep both cores busy to the end.
CHECKS := test-models test-storage test-streams test-rest test-dags test-installs types
SYNC := $(if $(filter output-sync,$(.FEATURES)),--output-sync --no-print-directory)

.PHONY: install broker llama install-airflow airflow demo reproduce heads gpu test lint $(CHECKS)

install: .venv/installed

# The demo needs no extra. What has them all has what the demo needs.
.venv/installed: EXTRAS := [dev,judge,kafka,postgres,torch]
.venv/installed .venv/installed-plain: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@ .venv/installed-plain

# Apache Kafka, for the tests and the streaming benchmarks. Without Maven there is none, and those tests skip.
broker: $(if $(shell command -v mvn),build/kafka)

build/kafka: tests/streams/pom.xml
	rm -rf $@ $@.part
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$@.part"
	mv $@.part $@

# llama.cpp's server, for the test of a real judge. Without micromamba there is none, and that test skips.
llama: $(if $(shell command -v micromamba),build/llama/bin/llama-server)

build/llama/bin/llama-server:
	micromamba create --quiet --yes --prefix "$(CURDIR)/build/llama" --channel conda-forge 'llama.cpp=*=cpu*'

install-airflow: .airflow/venv/installed

# Airflow cannot share an environment with Faust. uv makes it one in seconds, where pip takes minutes.
.airflow/venv/installed: docker/airflow/requirements.txt | .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .airflow/venv
	$(BIN)/uv pip install --quiet --python .airflow/venv --requirements $<
	touch $@

airflow: install install-airflow
	AIRFLOW_HOME="$(CURDIR)/.airflow" AIRFLOW__CORE__DAGS_FOLDER="$(CURDIR)/dags" \
	AIRFLOW_VAR_THREADTONE_PROGRAM="$(CURDIR)/$(BIN)/threadtone" \
	AIRFLOW_VAR_THREADTONE_FOLDER="$${AIRFLOW_VAR_THREADTONE_FOLDER:-$(CURDIR)}" \
	exec .airflow/venv/bin/python docker/airflow/serve.py

demo: .venv/installed-plain
	@mkdir -p build && rm -f build/demo.db*
	$(BIN)/threadtone analyze --sample $(DEMO)
	$(BIN)/threadtone show kettle $(DEMO)
	$(BIN)/threadtone show earbuds $(DEMO)
	$(BIN)/threadtone sql "SELECT comment_id, about, target, expression, meant FROM opinion_facts WHERE thread_id = 'editor'" $(DEMO)
	@printf '\nTo open the dashboard, run this and go to http://127.0.0.1:8050/\n\n    %s\n' '$(BIN)/threadtone dashboard $(DEMO)'

# ROW may hold shell patterns. docs/papers.md lists the rows, and the flags that ARGS can hold.
reproduce: install
	set -f; $(BIN)/python benchmarks/reproduce.py $(ROW) $(ARGS)

# After a change to the heads' torch modules, this writes their graph for the int8 engine anew.
heads: install
	$(BIN)/python -m threadtone.models.runtime.heads_export

# FILES names a feed. The last line times a worker from Kafka to PostgreSQL, whose server must be installed.
gpu: install broker
	$(PYTEST) tests/models -k gpu
	$(BIN)/python benchmarks/gpu.py $(FILES)
	$(BIN)/python benchmarks/doors.py --feed gpu $(FILES) --device cuda --postgres --sizes 100000 --doors pipe worker

# A group whose programs were still being fetched would lose its turn.
test: lint broker llama install-airflow
	$(BIN)/python tests/servers.py $(MAKE) --keep-going --jobs 4 $(SYNC) $(CHECKS)

test-models: install
	$(PYTEST) $(MODEL_TESTS)

test-storage: install broker
	$(PYTEST) $(STORAGE_TESTS)

test-dags: install install-airflow
	$(PYTEST) tests/dags

test-streams: install broker
	$(PYTEST) tests/streams

test-installs: install
	$(PYTEST) tests/installs

test-rest: install llama
	$(PYTEST) $(addprefix --ignore=,$(MODEL_TESTS) $(STORAGE_TESTS) tests/dags tests/streams tests/installs)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy finds modules by path, so it is shown the folders as the wheel lays them out.
types: install
	@mkdir -p $(TYPED) && find $(TYPED) -type l ! -exec test -e {} \; -delete
	@for path in api/*.py $(PACKAGES); do ln -sfn ../../../$$path $(TYPED)/$${path#api/}; done
	MYPYPATH=$(dir $(TYPED)) $(BIN)/mypy --package threadtone
