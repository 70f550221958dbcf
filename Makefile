# Each target sets up what it needs in .venv; Python 3.11 or later is the only prerequisite.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
RELEASE := d5aa7aa
INPUTS := pyproject.toml requirements.lock

# Set-up must neither read the prompt that is piped to `make run` nor mix with its answer.
ASIDE := </dev/null >&2
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary \
	--constraint requirements.lock --editable

# A prompt may hold a dollar sign, which make would expand if it exported ARGS.
unexport ARGS

.PHONY: help run bench chores test test-live test-calls test-engines promises soak fuzz kills \
	lint lock record reference

# A comment that starts with `##` describes the target below it.
help:
	@awk '/^## / { about = substr($$0, 4) } \
		/^[a-z-]+:/ && about { sub(/:.*/, ""); printf "make %-13s %s\n", $$0, about; about = "" }' \
		$(MAKEFILE_LIST)

## Start troupe. ARGS='--model ollama/qwen3' passes flags.
run: .venv/local.stamp
	@exec $(BIN)/troupe $(value ARGS)

## Run the tests. ARGS=tests/docs picks some.
test: .venv/dev.stamp
	@exec $(BIN)/python -m pytest -n 3 --dist worksteal --ignore tests/live $(value ARGS)

## Test against real Ollama, llama-server and MCP servers. Needs micromamba and npm.
test-live: .venv/dev.stamp
	@exec $(BIN)/python -m pytest tests/live --ignore tests/live/calls --ignore tests/live/engines \
		$(value ARGS)

## Test the starter model's tool calls through llama-server. Downloads the model.
test-calls: .venv/dev.stamp
	@exec $(BIN)/python -m pytest tests/live/calls $(value ARGS)

## Have real MLflow and ClickHouse read the exports. Installs 1.5 GB.
ENGINES ?= .venv/engines
test-engines: .venv/dev.stamp $(ENGINES)/stamp
	@TROUPE_TEST_ENGINES=$(abspath $(ENGINES)) exec $(BIN)/python -m pytest tests/live/engines $(value ARGS)

$(ENGINES)/stamp:
	@$(PYTHON) -m venv $(ENGINES) $(ASIDE)
	@$(ENGINES)/bin/python -m pip install --quiet --disable-pip-version-check mlflow chdb $(ASIDE)
	@touch $@

## Run the same scripts, files and clients with the first release and with this checkout.
promises: .venv/dev.stamp .venv/release/bin/troupe
	@exec $(BIN)/python -m pytest tests/promises $(value ARGS)

# A count of 1 keeps that seed's session.
## Run the simulator. ARGS='FIRST COUNT' picks the seeds.
soak: .venv/dev.stamp
	@exec $(BIN)/python -m tests.simulation.simulate $(value ARGS)

## Kill and resume troupe 200 times, four for each seed. ARGS='FIRST COUNT'.
kills: .venv/dev.stamp
	@exec $(BIN)/python -m tests.crashes.kills $(value ARGS)

# Only this needs atheris, which may need a compiler.
## Fuzz the parsers, guided by coverage. ARGS='--seconds 60 yaml'.
fuzz: .venv/dev.stamp
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check 'atheris~=3.0' $(ASIDE)
	@exec $(BIN)/python -m tests.fuzz.guided $(value ARGS)

## Install llm, pi and aichat, and time troupe beside them. ARGS='launch --only troupe'.
bench: .venv/dev.stamp
	@exec $(BIN)/python -m bench $(value ARGS)

## Score a real model on small tasks. ARGS='--model PROVIDER/NAME edit --verbose'.
chores: .venv/local.stamp
	@exec $(BIN)/python -m bench.chores $(value ARGS)

## Run ruff, mypy and import-linter.
lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

## Generate the manual's reference tables from the code.
reference: .venv/dev.stamp
	$(BIN)/python -m tests.docs.reference

## Record the sessions in tests/recordings again.
record: .venv/dev.stamp
	$(BIN)/python -m tests.recordings.record

# The stamp is no prerequisite here, because a lock that conflicts with pyproject.toml cannot be
# installed.
## Update requirements.lock. Existing pins are kept unless ARGS=--upgrade.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --all-extras --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock $(value ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' $(ASIDE) || \
		{ echo "troupe needs Python 3.11 or later. Name one: make PYTHON=/path/to/python" >&2; exit 1; }
	@$(PYTHON) -m venv .venv $(ASIDE)

$(BIN)/uv: | $(BIN)/pip
	@$(BIN)/python -m pip install --quiet --constraint requirements.lock uv $(ASIDE)

.venv/release/bin/troupe: | $(BIN)/pip
	@echo "Installing the first release in .venv/release ..." >&2
	@$(BIN)/python -m venv .venv/release $(ASIDE)
	@git archive --output .venv/release/source.tar $(RELEASE)
	@git show $(RELEASE):requirements.lock > .venv/release/requirements.lock
	@.venv/release/bin/python -m pip install --quiet --disable-pip-version-check --prefer-binary \
		--constraint .venv/release/requirements.lock .venv/release/source.tar $(ASIDE)

.venv/local.stamp: $(INPUTS) | $(BIN)/pip
	@echo "Installing troupe in .venv ..." >&2
	@$(INSTALL) '.[local]' $(ASIDE)
	@touch $@

.venv/dev.stamp: $(INPUTS) | $(BIN)/pip
	@echo "Installing troupe and its development tools in .venv ..." >&2
	@$(INSTALL) '.[dev,local,parquet]' $(ASIDE)
	@touch $@ .venv/local.stamp
