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

.PHONY: run bench chores test test-live test-calls test-engines promises soak fuzz kills lint lock \
	record reference

run: .venv/local.stamp
	@exec $(BIN)/troupe $(value ARGS)

test: .venv/dev.stamp
	@exec $(BIN)/python -m pytest -n 3 --dist worksteal --ignore tests/live $(value ARGS)

# Real Ollama and llama-server, and real MCP servers. The first run installs them with micromamba
# and npm.
test-live: .venv/dev.stamp
	@exec $(BIN)/python -m pytest tests/live --ignore tests/live/calls --ignore tests/live/engines \
		$(value ARGS)

# The starter model calls a tool over each protocol of llama-server. The first run downloads it.
test-calls: .venv/dev.stamp
	@exec $(BIN)/python -m pytest tests/live/calls $(value ARGS)

# Real MLflow and ClickHouse read the exports. The first run installs them apart, in 1.5 GB.
ENGINES ?= .venv/engines
test-engines: .venv/dev.stamp $(ENGINES)/stamp
	@TROUPE_TEST_ENGINES=$(abspath $(ENGINES)) exec $(BIN)/python -m pytest tests/live/engines $(value ARGS)

$(ENGINES)/stamp:
	@$(PYTHON) -m venv $(ENGINES) $(ASIDE)
	@$(ENGINES)/bin/python -m pip install --quiet --disable-pip-version-check mlflow chdb $(ASIDE)
	@touch $@

# The same scripts, files and WebSocket client, with the first release and with this checkout.
promises: .venv/dev.stamp .venv/release/bin/troupe
	@exec $(BIN)/python -m pytest tests/promises $(value ARGS)

# The simulator's seeds: ARGS='FIRST COUNT'. A count of 1 keeps that seed's session.
soak: .venv/dev.stamp
	@exec $(BIN)/python -m tests.simulation.simulate $(value ARGS)

# 200 kills of the real program, four for each seed: ARGS='FIRST COUNT'.
kills: .venv/dev.stamp
	@exec $(BIN)/python -m tests.crashes.kills $(value ARGS)

# Coverage-guided: ARGS='--seconds 60 yaml'. Only this needs atheris, which may need a compiler.
fuzz: .venv/dev.stamp
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check 'atheris~=3.0' $(ASIDE)
	@exec $(BIN)/python -m tests.fuzz.guided $(value ARGS)

# troupe beside llm, pi and aichat, which the first run installs: ARGS='launch --only troupe'.
bench: .venv/dev.stamp
	@exec $(BIN)/python -m bench $(value ARGS)

# A real model's score on small tasks: ARGS='--model PROVIDER/NAME edit --verbose'.
chores: .venv/local.stamp
	@exec $(BIN)/python -m bench.chores $(value ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/dev.stamp
	$(BIN)/python -m tests.docs.reference

record: .venv/dev.stamp
	$(BIN)/python -m tests.recordings.record

# Existing pins are kept; ARGS=--upgrade moves them. The stamp is no prerequisite here, because
# a lock that conflicts with pyproject.toml cannot be installed.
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
